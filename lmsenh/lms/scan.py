"""The scan of the whole corpus that gives each window of the input its shortlist.

A corpus frame enters only through its Gaussian's index, so one table of log-likelihoods, frames by Gaussians,
holds every term, and a segment's score is a sum along a diagonal. The table is held in 16-bit integers, with one
vector lane for each block of STEP input frames: a corpus position then costs STEP vector additions for 32 blocks,
and a window's score is the sum of a few neighbouring blocks.
"""

import numpy as np

from lmsenh.dsp.simd import SHORT_LANES as LANES
from lmsenh.dsp.simd import any_greater, kernel, load, maximum, store

STEP = 4
"""Frames from one window's start to the next. The kernels' memory layout is built on it."""

_UNITS_PER_NAT = 16  # of the table
_SCORE_FLOOR = -1000  # a frame's lowest score in those units, so that a window of 32 frames fits 16 bits
_CHUNK = 256  # corpus positions summed at a time: their block sums stay in the first-level cache


def quantise(table: np.ndarray) -> np.ndarray:
    """(frames, Gaussians) log-likelihoods -> int16, relative to each frame's best Gaussian."""
    return np.maximum((table - table.max(axis=1, keepdims=True)) * _UNITS_PER_NAT, _SCORE_FLOOR).astype(np.int16)


def shortlist(
    table: np.ndarray, labels: np.ndarray, starts: np.ndarray, length: int, count: int, spacing: int = 1
) -> np.ndarray:
    """The corpus positions of the `count` best segments for each window, in no order; -1 where there are fewer.

    `table` is (frames, Gaussians) from `quantise`, `labels` the corpus's Gaussian sequence, and `starts` the first
    frame of each corpus utterance, then the end. Window w covers `length` frames from w * STEP; frames past the
    table's end score 0. No segment crosses the end of an utterance. Of each run of `spacing` positions only the
    best competes, which keeps near copies of one match from filling the list. `length` is a multiple of STEP up
    to 32.
    """
    blocks = length // STEP
    windows = -(-len(table) // STEP)
    usable = LANES - blocks + 1  # the last lanes lack the blocks that would complete their windows
    table = np.pad(table, [(0, STEP * LANES), (0, 0)])
    buffer = np.empty(table.shape[1] * STEP * LANES + LANES, np.int16)
    aligned = buffer[-buffer.ctypes.data % 64 // 2 :][: len(buffer) - LANES]  # one vector, one cache line
    positions = np.full((windows + LANES, count), -1, np.int64)
    for first in range(0, windows, usable):
        part = table[first * STEP : (first + LANES) * STEP].reshape(LANES, STEP, -1)
        aligned.reshape(-1, STEP, LANES)[:] = part.transpose(2, 1, 0)
        _scan(aligned, labels, starts, blocks, spacing, positions[first : min(first + usable, windows)])
    return positions[:windows]


def filled(positions: np.ndarray) -> np.ndarray:
    """A shortlist without the places that a small corpus leaves empty, which are equally many in every row."""
    return np.ascontiguousarray(np.sort(positions, axis=1)[:, (positions[0] < 0).sum() :])


@kernel
def _scan(
    table: np.ndarray, labels: np.ndarray, starts: np.ndarray, blocks: int, spacing: int, positions: np.ndarray
) -> None:
    length = blocks * STEP
    scores = np.full(positions.shape, -32768, np.int16)  # a min-heap for each window, in step with `positions`
    thresholds = np.full(LANES, 32767, np.int16)  # the score to beat
    thresholds[: len(positions)] = -32768
    sums = np.zeros((_CHUNK + length + 1) * LANES, np.int16)
    for utterance in range(len(starts) - 1):
        end = starts[utterance + 1] - length + 1
        for base in range(starts[utterance], end, _CHUNK):
            size = min(_CHUNK, end - base)
            rows = labels[base : base + size + length - 1]
            for i in range(size + length - STEP):
                total = load(table, np.intp(rows[np.uintp(i)]) * STEP * LANES)
                for j in range(1, STEP):
                    total = total + load(table, (np.intp(rows[np.uintp(i + j)]) * STEP + j) * LANES)
                store(sums, i * LANES, total)
            for run in range(0, size, spacing):
                stop = min(run + spacing, size)
                best = load(thresholds, 0)
                for i in range(run, stop):
                    total = load(sums, i * LANES)
                    for block in range(1, blocks):
                        total = total + load(sums, (i + block * STEP) * LANES + block)
                    store(sums, i * LANES, total)
                    best = maximum(best, total)
                if any_greater(best, load(thresholds, 0)):
                    store(sums, (_CHUNK + length) * LANES, best)
                    for lane in range(len(positions)):
                        score = sums[(_CHUNK + length) * LANES + lane]
                        if score > thresholds[lane]:
                            i = run
                            while sums[i * LANES + lane] != score:
                                i += 1
                            thresholds[lane] = _replace_worst(scores, positions, lane, score, base + i)


@kernel
def _replace_worst(scores: np.ndarray, positions: np.ndarray, lane: int, score: int, position: int) -> int:
    """Put a match in place of a heap's worst, and return the new worst score."""
    size, node = scores.shape[1], 0
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size and scores[lane, child + 1] < scores[lane, child]:
            child += 1
        if scores[lane, child] >= score:
            break
        scores[lane, node], positions[lane, node] = scores[lane, child], positions[lane, child]
        node = child
    scores[lane, node], positions[lane, node] = score, position
    return scores[lane, 0]
