"""The scan of the whole corpus that gives each window of the input its shortlist.

A corpus frame enters only through its Gaussian's index, so one table of log-likelihoods, frames by Gaussians,
holds every term, and a segment's score is a sum along a diagonal. The table is held in 16-bit integers, with one
vector lane for each block of STEP input frames: a corpus position then costs STEP vector additions for 32 blocks.
The sums run on along the diagonals, from lane to lane, and a window's score is the difference of two of them.
They may wrap round, which leaves that difference exact.
"""

import numpy as np

from lmsenh.dsp.kernels import aligned, inline, kernel
from lmsenh.dsp.simd import greater_lanes, item, lowest_bit, maximum, shifted, store, vectors_of

LANES = 32
load, _ = vectors_of(LANES)

STEP = 4
"""Frames from one window's start to the next. The kernels' memory layout is built on it."""

_UNITS_PER_NAT = 16  # of the table
_SCORE_FLOOR = -1000  # a frame's lowest score in those units, so that a window of 32 frames fits 16 bits
_GROUP = 16  # corpus positions, at least, whose best scores are compared with the shortlists' worst at once
_LOWEST = -32768
_ROW = 2 * LANES  # of the ring of recent sums: a vector of zeros, and then the sums


def quantise(table: np.ndarray) -> np.ndarray:
    """(frames, Gaussians) log-likelihoods -> int16, relative to each frame's best Gaussian."""
    units = table - table.max(axis=1, keepdims=True)
    units *= _UNITS_PER_NAT
    return units.clip(_SCORE_FLOOR, 0, out=units).astype(np.int16)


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
    usable = LANES - blocks + 1  # the first lanes lack the blocks that would start their windows
    table = np.pad(table, [(0, STEP * LANES), (0, 0)])
    lanes, group = aligned((table.shape[1], STEP, LANES), np.int16), _GROUP + -_GROUP % spacing
    ring = aligned((1 << (group + length - 1).bit_length(), _ROW), np.int16)
    positions = np.full((windows + LANES, count), -1, np.int64)
    scores = np.full(positions.shape, _LOWEST, np.int16)
    for first in range(0, windows, usable):
        part = slice(first, min(first + usable, windows))
        lanes[:], ring[:] = table[first * STEP : (first + LANES) * STEP].reshape(LANES, STEP, -1).T, 0
        worst = np.full(LANES, -_LOWEST - 1, np.int16)
        worst[blocks - 1 :][: part.stop - first] = _LOWEST
        _scan(lanes, labels, starts, blocks, spacing, group, ring, worst, scores[part], positions[part])
    return positions[:windows]


def half_rate_shortlist(
    table: np.ndarray, labels: np.ndarray, starts: np.ndarray, length: int, count: int, spacing: int
) -> np.ndarray:
    """Nearly `shortlist`, for a quarter of its work: every other corpus frame meets the mean of two input frames.

    A window of that scan spans two of the input's, so `length` is an odd multiple of STEP. Each match then stands for
    two neighbouring positions, of which the better one is kept.
    """
    windows, frames = -(-len(table) // STEP), np.arange(length)
    table = np.pad(table, [(0, length + len(table) % 2), (0, 0)])
    halved = (table[:-length:2] + table[1:-length:2]) // 2
    found = 2 * filled(shortlist(halved, labels[::2], (starts + 1) // 2, (length + STEP) // 2, count, spacing // 2))
    found, firsts = found.repeat(2, axis=0)[:windows], STEP * np.arange(windows)[:, None]
    following = np.searchsorted(starts, found, side="right")
    pairs = (found + firsts % (2 * STEP) - [[[0]], [[1]]]).clip(starts[following - 1], starts[following] - length)
    scores = table[(firsts + frames)[:, None], labels[pairs[..., None] + frames]].sum(axis=3)
    return np.where(scores[0] >= scores[1], *pairs)


def filled(positions: np.ndarray) -> np.ndarray:
    """A shortlist without the places that a small corpus leaves empty, which are equally many in every row."""
    return np.ascontiguousarray(np.sort(positions, axis=1)[:, (positions[0] < 0).sum() :])


@kernel
def _scan(
    table: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray,
    blocks: int,
    spacing: int,
    group: int,
    ring: np.ndarray,
    worst: np.ndarray,
    scores: np.ndarray,
    positions: np.ndarray,
) -> None:
    """A lane scores the window that ends in its block. Each window's `scores` are a min-heap, whose top is `worst`."""
    length, mask, stride = blocks * STEP, ring.size - 1, labels.strides[0] // labels.itemsize
    one = two = three = four = load(ring, 0)  # the sums that end with so many frames of each block
    for utterance in range(len(starts) - 1):
        first, end = item(starts, utterance), item(starts, utterance + 1)
        low, high = first, first + length - 1  # no window ends in these frames
        while low < end:
            best = load(worst, 0)
            for frame in range(low, min(high, end)):
                row = item(labels, frame * stride) * STEP * LANES
                one, two, three, four = (
                    shifted(four) + load(table, row),
                    one + load(table, row + LANES),
                    two + load(table, row + 2 * LANES),
                    three + load(table, row + 3 * LANES),
                )
                best = maximum(best, four - load(ring, ((frame - length) * _ROW & mask) + LANES - blocks))
                store(ring, (frame * _ROW & mask) + LANES, four)
            better = greater_lanes(best, load(worst, 0)) * (low > first)
            while better:
                lane = lowest_bit(better)
                better &= better - 1
                for run in range(low, min(high, end), spacing):
                    score, last = _LOWEST, run
                    for frame in range(run, min(run + spacing, end)):
                        before = item(ring, ((frame - length) * _ROW & mask) + LANES + lane - blocks)
                        found = int(np.int16(item(ring, (frame * _ROW & mask) + LANES + lane) - before))
                        last, score = frame if found > score else last, max(found, score)
                    if score > item(worst, lane):
                        worst[lane] = _replace_worst(scores, positions, lane - blocks + 1, score, last - length + 1)
            low, high = high, high + group


@inline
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
