"""Statistics that follow the speaker: each block of frames pools the blocks with the same speaker position.

A speaker who stays gets the statistics of the whole input. One who moves, or several who take turns, get their own.
"""

from dataclasses import dataclass

import numpy as np

from lmsenh.dsp import spatial
from lmsenh.dsp.stft import total_power

_BLOCK_SECONDS = 0.5  # within a block, the speaker is taken not to move
_POSITION_BLOCKS = 0.7  # standard deviation, in blocks, of the window that measures the speaker's position
_SAME_POSITION_QUANTILE = 0.9  # of a block's similarities to the others, which counts as 1
_OTHER_POSITION, _SAME_POSITION = 0.4, 0.7  # similarities of two blocks
_OTHER_POSITION_WEIGHT = 0.03  # of a block in the statistics of another position


@dataclass(frozen=True)
class Track:
    blocks: np.ndarray  # (blocks, frames): 1 where a frame is in a block
    weights: np.ndarray  # (frames, blocks): each block's weight in a frame's statistics

    @classmethod
    def stationary(cls, frames: int) -> "Track":
        return cls(np.ones((1, frames), np.float32), np.ones((frames, 1), np.float32))

    @classmethod
    def of(cls, white: np.ndarray, share: np.ndarray, seconds: float) -> "Track":
        """From spectra in which the noise is spatially white, and the speech's (frames, bins) share of them."""
        count = min(round(seconds / _BLOCK_SECONDS), len(white))
        if count < 3:
            return cls.stationary(len(white))
        times = (np.arange(len(white)) + 0.5) * count / len(white)
        blocks = (times.astype(int) == np.arange(count)[:, None]).astype(np.float32)
        same = (_similarity(white, share, blocks) - _OTHER_POSITION) / (_SAME_POSITION - _OTHER_POSITION)
        same = np.clip(same + np.diag(np.full(count, np.inf)), _OTHER_POSITION_WEIGHT, 1)
        fading = np.maximum(1 - np.abs(times[:, None] - 0.5 - np.arange(count)), 0)
        return cls(blocks, (fading @ same).astype(np.float32))

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """(frames, bins) float32 or complex64 values -> each frame's weighted sum of them, of the same shape."""
        return (self.weights @ (self.blocks @ np.ascontiguousarray(values).view(np.float32))).view(values.dtype)


def _similarity(white: np.ndarray, share: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(blocks, blocks): the mean of |z^H z'|^2 - 1 / channels over the directions of two blocks' speech in a bin.

    A row is taken over a block's neighbours too, and relative to the blocks that are most like it. A block is never
    compared with itself.
    """
    channels, count = white.shape[1], len(blocks)
    weights, amounts = share / (total_power(white) + np.float32(1e-20)), blocks @ share
    scatters = np.array([spatial.packed_covariance(white[frames], weights[frames]) for frames in blocks > 0], "f")
    np.einsum("bmmk->mbk", scatters)[:] -= amounts / channels
    scatters *= np.sqrt(2 - np.eye(channels, dtype=np.float32))[..., None]  # a packed element stands for two
    flat, others = scatters.reshape(count, -1), 1 - np.eye(count)
    near = np.exp(-0.5 * ((np.arange(count) - np.arange(count)[:, None]) / _POSITION_BLOCKS) ** 2)
    similarity = near @ (flat @ flat.T * others) / (near @ (amounts @ amounts.T * others) + 1e-20)
    return similarity / np.maximum(np.quantile(similarity, _SAME_POSITION_QUANTILE, axis=1, keepdims=True), 1e-6)
