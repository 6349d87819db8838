"""Tiny models of generated signals, kept in tests/stored/ with their output, which later releases must reproduce.

`python tests/stored_models.py METHOD...` trains and stores a model where this format version has none, and writes the
expected output anew. METHOD.LABEL is a further model of a method, for a new form within one format version.
Renew an output only when a method's sound is meant to change. Never retrain a released model.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from core_helpers import lmsenh, read, voice, write

from lmsenh import load
from lmsenh.io.model import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")
NOISY = STORED / "noisy.wav"


def two_channels(speech, noise, seed):
    """The speaker reaches the second channel two samples late; each channel has noise of its own."""
    heard = np.stack([speech, np.roll(speech, 2)], axis=1)
    return heard + np.random.default_rng(seed).normal(0, noise, heard.shape)


def stored_output(model):
    """LMS is given the channels' mean, so that its expected output does not depend on how channels are combined."""
    audio = read(NOISY)
    settings = {"location": False} if model.name.startswith("lms.") else {}
    return load(model, **settings).enhance(audio.mean(axis=1) if model.name == "lms" else audio)


def train(method, model):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index in range(4):
            write(
                folder / f"speech/s{index % 2}/{index}.wav",
                two_channels(voice(1.3, pitch=134 + 4 * index), 1e-4, index),
            )
        write(folder / "noise/hiss.wav", two_channels(np.zeros(32000), 0.01, 4))
        options = ["--set", "gaussians=16" if method == "lms" else "gaussians=4", "--noise", folder / "noise"]
        assert lmsenh("train", method, folder / "speech", folder / "model", *options) == 0
        shutil.copytree(folder / "model", model, ignore=shutil.ignore_patterns(".*", "log"))


if __name__ == "__main__":
    if not NOISY.exists():
        write(NOISY, two_channels(voice(1.3), 0.01, 5))
    for name in sys.argv[1:]:
        model = STORED / f"v{FORMAT_VERSION}" / name
        if not model.exists():
            train(name.partition(".")[0], model)
        for model in STORED.glob(f"v*/{name}"):
            write(model.with_name(f"{name}.wav"), stored_output(model))
