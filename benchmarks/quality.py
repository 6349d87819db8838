"""A method's mean quality on a data directory that has clean references."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lmsenh.asr.features import with_dynamics
from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.errors import InputError
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import DataDir, read_data
from lmsenh.measures.cepstral_distortion import cepstral_distortion
from lmsenh.measures.pesq import perceptual_quality
from lmsenh.measures.stoi import intelligibility
from lmsenh.method import Enhanced, Method

HEADINGS = "Wide-band PESQ | STOI | Cep. dist. dB | Feature error"


@dataclass(frozen=True)
class Quality:
    pesq: float
    stoi: float
    distortion: float
    features: float  # the squared error of the 39 features that a recogniser reads, over their variance
    cpu: float  # seconds that the method took

    def __str__(self) -> str:
        return f"{self.pesq:.2f} | {self.stoi:.3f} | {self.distortion:.2f} | {self.features:.3f}"


def drawn(path: Path, count: int) -> DataDir:
    """At most `count` random utterances, the same each time."""
    data = read_data(path)
    if "spk1.scp" not in data.tables:
        raise InputError(f"{path}: has no spk1.scp, the list of clean references")
    keys = [utterance.key for utterance in data.utterances]
    return data.subset(keys[index] for index in np.random.default_rng(0).permutation(len(keys))[:count])


def quality(method: Method | None, data: DataDir) -> Quality:
    """The signal measures of an enhancer's output, or of the input if the enhancer is None."""
    rows, cpu = [], 0.0
    for utterance in data.utterances:
        noisy = read_audio(utterance.source, RATE)[0].mean(axis=1)
        clean = read_audio(data.source(utterance.key, "spk1.scp"), RATE)[0].mean(axis=1)
        with threadpool_limits(1):
            start = time.process_time()
            found = method.enhance(noisy[:, None]) if method else Enhanced(noisy)
            cpu += time.process_time() - start
        wanted = with_dynamics(kaldi_mfcc.mfcc(clean))
        features = with_dynamics(kaldi_mfcc.mfcc(found.audio) if found.features is None else found.features)
        error = np.mean((features - wanted) ** 2 / wanted.var(axis=0))
        pair = clean, found.audio
        rows.append((perceptual_quality(*pair, "wb"), intelligibility(*pair), cepstral_distortion(*pair), error))
    pesq, stoi, distortion, error = np.nanmean(np.array(rows, float), axis=0)
    return Quality(pesq, stoi, distortion, error, cpu)
