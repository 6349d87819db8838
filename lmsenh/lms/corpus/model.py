"""A trained corpus, as the searches see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp.gmm import Gmm
from lmsenh.lms.corpus.features import HOP
from lmsenh.method import Arrays

AUDIO_SCALE = 1024
"""The RMS of the stored 16-bit audio."""

SHORTEST = 32
"""Frames in the shortest utterance that enters a corpus: one window of the scan must fit."""

_GMM_PARTS = ("weights", "means", "variances")


def gmm_arrays(gmm: Gmm, prefix: str = "") -> Arrays:
    return {prefix + part: getattr(gmm, part) for part in _GMM_PARTS}


def stored_gmm(arrays: Arrays, prefix: str = "") -> Gmm:
    return Gmm(*(np.array(arrays[prefix + part]) for part in _GMM_PARTS))


@dataclass(frozen=True)
class Corpus:
    """All utterances end to end, each at power 1. A position is an index into these frames."""

    gmm: Gmm
    coarse: Gmm  # a small GMM of the same frames, for the first estimates of noise and channel
    power: np.ndarray  # (bands,) mean power
    starts: np.ndarray  # (utterances + 1,) the first position of each, then the end
    labels: np.ndarray  # (frames,) uint16: the Gaussian sequences
    features: np.ndarray  # (frames, bands) float16
    audio: np.ndarray | None  # (frames * HOP,) int16; None unless trained with store_audio
    noise_shapes: np.ndarray | None = None  # (shapes, bins) powers; None unless trained with noise recordings
    first_band: int = 0  # of the features, at which the GMMs and `power` start when only some bands are searched

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Corpus":
        power, starts, labels, features = (arrays[name] for name in ("power", "starts", "labels", "features"))
        optional = arrays.get("audio"), arrays.get("noise_shapes")
        return cls(stored_gmm(arrays), stored_gmm(arrays, "coarse_"), power, starts, labels, features, *optional)

    @cached_property
    def frame_variance(self) -> np.ndarray:
        """(bands,) the mean variance of a Gaussian: how far a frame lies from frames like it."""
        return self.gmm.weights @ self.gmm.variances

    def utterance(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, positions, side="right") - 1

    def samples(self, positions: np.ndarray, before: int, length: int) -> np.ndarray:
        """(..., length) audio from `before` samples ahead of each position, with zeros outside its utterance."""
        assert self.audio is not None
        index = positions[..., None] * HOP - before + np.arange(length)
        utterance = self.utterance(positions)[..., None]
        inside = (index >= self.starts[utterance] * HOP) & (index < self.starts[utterance + 1] * HOP)
        return self.audio[index * inside] * inside / np.float32(AUDIO_SCALE)
