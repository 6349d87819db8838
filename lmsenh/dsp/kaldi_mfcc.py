"""The recipes' features: those of Kaldi's `compute-mfcc-feats --use-energy=false --dither=0` and `add-deltas`."""

import numpy as np

from lmsenh.dsp.kaldi_features import KaldiFeatures

MFCC = KaldiFeatures(use_energy=False, dither=0)
LENGTH, HOP, SIZE, CEPSTRA = MFCC.length, MFCC.hop, MFCC.size, MFCC.num_ceps
_DELTA = np.arange(-2, 3) / 10
DELTA_FILTERS = np.stack([np.pad(_DELTA, 2), np.convolve(_DELTA, _DELTA)]).astype(np.float32)  # (2, 9 frames)

frames = MFCC.frames


def mfcc(audio: np.ndarray) -> np.ndarray:
    """(samples,) on the scale ±1 -> (frames, CEPSTRA)."""
    return MFCC.of_frames(frames(audio))


def deltas(features: np.ndarray) -> np.ndarray:
    """(frames, n) -> (frames, 2n): first and second differences, with the end frames repeated."""
    context = np.clip(np.arange(len(features))[:, None] + np.arange(-4, 5), 0, len(features) - 1)
    return (DELTA_FILTERS @ features[context]).reshape(len(features), 2 * features.shape[1])
