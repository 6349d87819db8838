"""Smoothing across bands, bins or pitches, as a product with a matrix."""

from functools import cache

import numpy as np


@cache
def neighbours(count: int, width: float) -> np.ndarray:
    """(count, count) Gaussian weights of height 1 and standard deviation `width`."""
    return np.exp(-0.5 * ((np.arange(count)[:, None] - np.arange(count)) / width) ** 2).clip(1e-12).astype(np.float32)


def smoothed(values: np.ndarray, width: float) -> np.ndarray:
    """The mean under those weights, along the last axis."""
    weights = neighbours(values.shape[-1], width)
    return values @ weights / weights.sum(axis=0)


def upsampled(values: np.ndarray, stride: int, frames: int) -> np.ndarray:
    """(frames, n): linear interpolation of `values`, which are given for every `stride`th frame."""
    steps = np.diff(values, axis=0, append=values[-1:])[:, None] * np.arange(stride, dtype=np.float32)[:, None] / stride
    return (values[:, None] + steps).reshape(-1, values.shape[1])[:frames]
