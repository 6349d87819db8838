"""Training LMS in this process, without jobs or files; and channels for its input."""

import numpy as np
from scipy import signal

from lmsenh.dsp import RATE
from lmsenh.lms.corpus.training import LmsTrainer
from lmsenh.method import Trained


def train(settings, *parts):
    """The model's arrays, and all that training left. Each part is one shard's recordings."""
    trainer = LmsTrainer(settings)
    shards, state = [trainer.extract(part) for part in parts], {}
    while not isinstance(state, Trained):
        fitted = [trainer.fit(part, state, shards) for part in trainer.parts(state, shards)]
        state = trainer.update(state, shards, fitted or [trainer.accumulate(state, shard) for shard in shards])
    arrays = {name: np.concatenate(part) if isinstance(part, list) else part for name, part in state.arrays.items()}
    return arrays, state


def band_pass(audio, low, high, order=None):
    """A Butterworth filter of that order, or else one that leaves nothing outside its band."""
    if order:
        return signal.sosfilt(signal.butter(order, (low, high), "band", fs=RATE, output="sos"), audio).astype("f")
    edges = [edge for edge in (low, high) if 0 < edge < RATE / 2]
    taps = signal.firwin(801, edges, window=("kaiser", 12), pass_zero=low == 0, fs=RATE)
    return signal.fftconvolve(audio, taps, "same").astype("f")
