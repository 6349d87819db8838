"""Small signals, data directories and calls of the command for the tests of reading, writing and jobs."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from lmsenh.cli import main

ROOT = Path(__file__).resolve().parents[1]


@cache
def voice(seconds=1.0, rate=16000, pitch=140):
    """Syllables below 3 kHz in weak noise of the same band: the same signal at every rate."""
    rng = np.random.default_rng(0)
    time = np.arange(round(seconds * rate)) / rate
    harmonics = sum(np.sin(2 * np.pi * pitch * number * time) / number for number in range(1, 20))
    hiss = sum(np.sin(2 * np.pi * hertz * time + hertz) for hertz in rng.uniform(100, 3000, 100))
    return (0.1 * harmonics * np.sin(5 * time) ** 4 + 0.0007 * hiss).astype(np.float32)


def write(path, audio, rate=16000, subtype=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate, subtype, **options)
    return path


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / (np.sum((reference - estimate) ** 2) + 1e-30))


def write_tables(folder, **tables):
    """`wav_scp` stands for wav.scp."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / name.replace("_scp", ".scp")).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def table(path):
    return dict([*line.split(" ", 1), ""][:2] for line in path.read_text(encoding="utf-8").splitlines())


def contents(folder, pattern="*.wav"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob(pattern))}


def lmsenh(*words):
    """Run the command in this process, with one job unless told otherwise, and return its status."""
    words = list(map(str, words))
    return main(words + ["--jobs", "1"] * (words[0] in ("train", "enhance") and "--jobs" not in words))
