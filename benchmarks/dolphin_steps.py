"""What one-channel DOLPHIN's MAP steps achieve from each start, with the trained error variances and with wider ones.

All else is `--preset paper`. The start "truth" is the clean speech and the noise themselves, which no user has. The
objective is equation 9 a frame; it compares only between rows with the same factor on the variances, and not
with the start "hmm", whose Markov chain also sharpens the prior.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from quality import drawn

import lmsenh
from lmsenh.dolphin import method
from lmsenh.dolphin.estimation import Estimate, log_objective, map_step
from lmsenh.dolphin.features import STFT, Frames, Observation
from lmsenh.dolphin.gain_method import Beam
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.start import Start
from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio
from lmsenh.measures.cepstral_distortion import cepstral_distortion
from lmsenh.measures.segmental_snr import segmental_snr
from lmsenh.runtime.program import positive, run_main

Mixture = tuple[str, np.ndarray, np.ndarray]  # the speaker, the mean of the channels, and the reference
STARTS = ("paper", "conventional", "hmm", "truth")
SCALES = (1, 6)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a DOLPHIN model, trained with --noise")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory of noisy speech, with spk1.scp")
    parser.add_argument("--utterances", type=positive, default=48, help="drawn from DATA")


def bands(audio: np.ndarray) -> np.ndarray:
    return Observation.of(STFT.analyse(1000 * audio)).bands  # far above the floor on the power


def scores(model: str, mixtures: list[Mixture], start: str, **settings: Any) -> np.ndarray:
    """The means of segmental SNR, cepstral distortion, and the objective after the last step."""
    chosen = "paper" if start == "truth" else start
    enhancer = lmsenh.load(model, "paper", location=False, noise_lift=0, start=chosen, **settings).method
    rows = []
    last: list[Any] = []  # the arguments of `log_objective`

    def step(observed: np.ndarray, speech: Estimate, noise: Estimate, odds: np.ndarray) -> tuple[Estimate, Estimate]:
        last[:] = observed, *map_step(observed, speech, noise, odds), odds
        return last[1], last[2]

    def truth(beam: Beam, model: Model, found: Start, _: object) -> Start:
        live = Frames.of(noisy[:, None]).live
        both, speech, noise = (bands(each)[live] for each in (noisy, clean, noisy - clean))
        shift = beam.observed.bands - both
        return replace(found, speech=speech + shift, noise=noise + shift, weights=model.speech.weights)

    with patch.multiple(method, map_step=step, _paper_start=truth if start == "truth" else method._paper_start):
        for speaker, noisy, clean in mixtures:
            output = enhancer.enhance(noisy[:, None], speaker).audio
            objective = log_objective(*last) / len(last[0]) if last else np.nan
            rows.append((segmental_snr(clean, output), cepstral_distortion(clean, output), objective))
    return np.mean(np.array(rows, float), axis=0)


def run(args: argparse.Namespace) -> int:
    data = drawn(args.data, args.utterances)
    mixtures = []
    for one in data.utterances:
        noisy, clean = (
            read_audio(each, RATE)[0].mean(axis=1) for each in (one.source, data.source(one.key, "spk1.scp"))
        )
        mixtures.append((one.speaker, noisy, clean))
    print("Segmental SNR / cepstral distortion in dB, and the objective\n")
    print("| Start | No steps |", " | ".join(f"15 steps, variances times {scale}" for scale in SCALES), "|")
    print("|---" * (2 + len(SCALES)) + "|")
    for start in STARTS:
        cells = ["{:.1f} / {:.2f}".format(*scores(args.model, mixtures, start, steps=0))]
        for scale in SCALES:
            cells.append(
                "{:.1f} / {:.2f} ({:.1f})".format(*scores(args.model, mixtures, start, error_variance_scale=scale))
            )
        print(f"| {start} |", " | ".join(cells), "|", flush=True)
    trained = scores(args.model, mixtures, "conventional", noise="gmm")
    print("\nThe preset with the trained MFCC-GMM for the noise: {:.1f} / {:.2f}".format(*trained))
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
