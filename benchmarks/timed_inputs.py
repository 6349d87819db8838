"""Inputs of any size for calls.py: real speech, cut at random, in real noise at 10 dB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio, write_blocks
from lmsenh.io.kaldi.datadir import Utterance, write_data

_MAX_UTTERANCES = 100  # of the speech and of the noise, which are held in memory
_BLOCK_SECONDS = 6
_SPEAKERS = 20
_SPEECH_LEVEL, _NOISE_LEVEL, _SENSOR_LEVEL = 0.03, 0.01, 0.001  # RMS
_WORDS = "one two three four five six seven eight nine zero".split()  # noqa: SIM905


@dataclass(frozen=True)
class Size:
    files: int
    seconds: float  # of each
    channels: int = 1

    def __str__(self) -> str:
        length = f"{self.seconds:g} s" if self.seconds < 60 else f"{self.seconds / 60:g} min"
        return f"{self.files} x {length}" + f" x {self.channels} channels" * (self.channels > 1)


def write_input(folder: Path, size: Size, speech: Sequence[Utterance], noise: Sequence[Utterance]) -> None:
    """The data directories `clean` and `noisy`. Their transcripts are random words."""
    sources = _joined(speech) * _SPEECH_LEVEL, _joined(noise) * _NOISE_LEVEL
    speakers = {f"s{index % _SPEAKERS:02}-{index:05}": f"s{index % _SPEAKERS:02}" for index in range(size.files)}
    paths: dict[str, dict[str, Path]] = {"clean": {}, "noisy": {}}
    for seed, key in enumerate(speakers):
        for name, channels in (("clean", 1), ("noisy", size.channels)):
            paths[name][key] = folder / f"{name}_wav/{key}.wav"
            blocks = (noisy if name == "noisy" else clean for clean, noisy in _blocks(size, *sources, seed))
            write_blocks(paths[name][key], blocks, RATE, channels)
    rng = np.random.default_rng(0)
    tables = {"utt2spk": speakers, "text": {key: " ".join(rng.choice(_WORDS, 6)) for key in speakers}}
    write_data(folder / "clean", {**tables, "wav.scp": paths["clean"]})
    write_data(folder / "noisy", {**tables, "wav.scp": paths["noisy"], "spk1.scp": paths["clean"]})


def _joined(utterances: Sequence[Utterance]) -> np.ndarray:
    parts = (read_audio(one.source, RATE)[0][: 30 * RATE, 0] for one in utterances[:_MAX_UTTERANCES])
    return np.concatenate([part / part.std() for part in parts])


def _blocks(size: Size, speech: np.ndarray, noise: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The first microphone's speech, and the mixture at a line of microphones with the two sources on either side."""
    rng, samples, delays = np.random.default_rng(seed), round(size.seconds * RATE), np.arange(size.channels)
    speech_start, noise_start = rng.integers([len(speech), len(noise)])
    for first in range(0, samples, _BLOCK_SECONDS * RATE):
        times = np.arange(first, min(first + _BLOCK_SECONDS * RATE, samples))[:, None]
        heard = speech[(speech_start + times - delays) % len(speech)]
        sensors = _SENSOR_LEVEL * rng.standard_normal(heard.shape, np.float32)
        yield heard[:, :1], heard + noise[(noise_start + times + 2 * delays) % len(noise)] + sensors
