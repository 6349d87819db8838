"""Reading the noise for mixing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio.files import duration, read_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import Utterance
from lmsenh.protocols.signals import excerpt

# The stretch of a noise that a set may use. Those of train, dev and test do not overlap.
PARTS = {"all": (0, 1), "train": (0, 0.5), "dev": (0.5, 0.75), "test": (0.75, 1)}


def open_noise(source: Source, part: str = "all") -> np.ndarray:
    """(samples,): a part of one type of noise, memory-mapped."""
    try:
        rate, noise = scipy.io.wavfile.read(source.location, mmap=True)
    except (OSError, ValueError):
        rate = 0
    if rate != RATE or noise.ndim != 1 or source != Source(source.location):
        raise InputError(f"{source.location}: not a noise as local/noise.py writes it")
    start, end = (int(share * len(noise)) for share in PARTS[part])
    noise = noise[start:end]
    if not any((stretch != noise[:1]).any() for stretch in (noise[:RATE], noise)):  # the first second usually decides
        where = f" from {start / RATE:.1f} to {end / RATE:.1f} s, the part for {part}" if part != "all" else ""
        raise InputError(f"{source.location}: the noise is silent{where}")
    return noise


def recorded_noise(recordings: Sequence[Utterance], length: int, rng: np.random.Generator) -> np.ndarray:
    """(length, channels) of noise that was recorded in the speaker's room. Only that much of a recording is read."""
    source = recordings[int(rng.integers(len(recordings)))].source
    if (slack := duration(source) - length / RATE) > 0:
        start = source.start + rng.uniform(0, slack)
        source = replace(source, start=start, end=start + length / RATE)
    return excerpt(f"{source.location} at {source.start:.1f} s", read_audio(source, RATE)[0], length, rng)
