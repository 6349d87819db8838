"""Choosing the part of a large corpus that a model keeps."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.lms.corpus.features import HOP
from lmsenh.method import Arrays

_ROUNDS = 100  # each adds an equal share of the frames


def selected(shards: Sequence[Arrays], frames: float, length: int) -> list[Arrays]:
    """The labelled shards' most varied excerpts, each as a shard of one utterance named `<key>@<start in seconds>`."""
    starts = np.cumsum(np.concatenate([[0], *(shard["lengths"] for shard in shards)]))
    offsets = np.cumsum([0, *(len(shard["labels"]) for shard in shards)])
    keys = [key for shard in shards for key in shard["keys"].tolist()]
    labels, parts = np.concatenate([shard["labels"] for shard in shards]), list[Arrays]()
    for first, end in most_varied(excerpts(starts, length), labels, frames):
        utterance, number = (np.searchsorted(edges, first, "right") - 1 for edges in (starts, offsets))
        shard, low, high = shards[number], first - offsets[number], end - offsets[number]
        parts.append(
            {
                "keys": np.array([f"{keys[utterance]}@{(first - starts[utterance]) * HOP / RATE:g}"]),
                "lengths": np.array([end - first]),
                "labels": labels[first:end],
                "features": shard["features"][low:high],
                "audio": shard["audio"][low * HOP : high * HOP],
            }
        )
    return parts


def excerpts(starts: np.ndarray, length: int) -> np.ndarray:
    """(excerpts, 2) first and end positions: each utterance in as many equal parts of `length` or more as fit."""
    cuts = (np.linspace(start, end, max((end - start) // length, 1) + 1, dtype=int) for start, end in pairwise(starts))
    return np.array([span for part in cuts for span in pairwise(part)])


def most_varied(spans: np.ndarray, labels: np.ndarray, frames: float) -> np.ndarray:
    """The `spans`, in order, that hold the most different sounds in up to `frames` frames; at least one.

    A greedy search maximises the sum over the Gaussians of the square root of their frame counts. So a common sound,
    such as a pause, counts for less each time it is taken.
    """
    from scipy.sparse import csr_array  # imported late: enhancing does without scipy

    lengths = spans[:, 1] - spans[:, 0]
    counts = csr_array((np.ones(len(labels)), labels.astype(np.int64), np.append(spans[:, 0], len(labels))))
    counts.sum_duplicates()
    held, taken = np.zeros(counts.shape[1]), np.zeros(len(spans), bool)
    for share in np.arange(1, _ROUNDS + 1) / _ROUNDS:
        before = held[counts.indices]
        gains = np.add.reduceat(np.sqrt(before + counts.data) - np.sqrt(before), counts.indptr[:-1]) / lengths
        order = np.argsort(-gains, kind="stable")
        order = order[~taken[order]]
        room = share * frames - lengths[taken].sum() if taken.any() else max(share * frames, lengths[order[0]])
        new = order[np.cumsum(lengths[order]) <= room]
        taken[new] = True
        held += counts[new].sum(axis=0)
    return spans[taken]
