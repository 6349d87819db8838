"""The result of either search: the matches, the channel and the noise."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pass:
    """One iteration's result. The input is modelled as corpus speech times e^channel, plus noise."""

    positions: np.ndarray  # (frames,) the corpus position at which each frame's segment starts
    lengths: np.ndarray  # (frames,) that segment's length; 0 where none starts
    channel: np.ndarray  # (bands,) log gain, the speech's overall gain included
    noise_mean: np.ndarray  # (frames, bands) of the log power
    noise_variance: np.ndarray  # (frames, bands)

    def best_frames(self) -> np.ndarray:
        """Section 4.2: for each frame, the corpus frame from the segment with the longest context on both sides."""
        frames = np.arange(len(self.lengths))[:, None]
        left = np.arange(self.lengths.max())
        start = np.maximum(frames - left, 0)
        right = self.lengths[start] - 1 - left
        context = np.where((frames >= left) & (right >= 0), np.minimum(left, right) * 1000 + left + right, -1)
        offset = context.argmax(axis=1)
        return self.positions[frames[:, 0] - offset] + offset


@dataclass(frozen=True)
class Explanation:
    passes: list[Pass]
    speech_mean: np.ndarray  # (frames, bands): the matches' prior for the log power of the speech in the input
    speech_variance: np.ndarray  # (frames, bands)
    changing_noise: np.ndarray | None = None  # (frames, the filter's bins): power that adds to the last pass's noise
