"""The record of a search: segment lengths and estimates for each iteration, and the segments that were used."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.silence import nearest_rows
from lmsenh.lms.corpus.features import HOP, FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.explanation import Pass

_TRACKED_HERTZ = 1622  # the band of the paper's Figure 2
_DECIBELS = 10 / np.log(10)


def describe(
    passes: list[Pass],
    positions: np.ndarray,
    corpus: Corpus,
    keys: Sequence[str],
    front: FrontEnd,
    live: np.ndarray,
    level: float,
) -> dict[str, Any]:
    """`live` marks the input's searched frames, `positions` their best matches, and `level` is its RMS."""
    band = int(np.abs(front.edges[1:-1] - _TRACKED_HERTZ).argmin())
    nearest = nearest_rows(live)
    iterations = []
    for found in passes:
        lengths = found.lengths[found.lengths > 0]
        noise = found.noise_mean[:, band] + found.noise_variance[:, band] / 2 + 2 * np.log(level)
        iterations.append(
            {
                "mean_length": round(float(lengths.mean()), 2),
                "length_counts": np.bincount(lengths).tolist(),
                "channel_db": _decibels(found.channel),
                "noise_db": _decibels(noise[nearest]),
            }
        )
    return {
        "band_hertz": np.rint(front.edges[band : band + 3]).tolist(),
        "iterations": iterations,
        "matches": _matches(positions, np.flatnonzero(live), corpus, keys),
    }


def cropped_details(details: dict[str, Any], first: int, samples: int) -> dict[str, Any]:
    """The details, with the noise and the matches cropped to the samples from `first` on, and their times shifted."""
    start, seconds, frames = first / RATE, samples / RATE, slice(first // HOP, (first + samples) // HOP + 1)
    matches = [
        match
        | {
            "start": round(max(match["start"] - start, 0), 2),
            "end": round(min(match["end"] - start, seconds), 2),
            "corpus_start": round(match["corpus_start"] + max(start - match["start"], 0), 2),
        }
        for match in details["matches"]
        if match["end"] > start and match["start"] < start + seconds
    ]
    iterations = [each | {"noise_db": each["noise_db"][frames]} for each in details["iterations"]]
    return details | {"iterations": iterations, "matches": matches}


def _decibels(log_power: np.ndarray) -> list[float]:
    return np.round(log_power.astype(float) * _DECIBELS, 1).tolist()


def _matches(positions: np.ndarray, frames: np.ndarray, corpus: Corpus, keys: Sequence[str]) -> list[dict[str, Any]]:
    utterances = corpus.utterance(positions)
    breaks = (np.diff(positions) != 1) | (np.diff(frames) != 1) | (np.diff(utterances) != 0)
    cuts = [0, *(np.flatnonzero(breaks) + 1), len(frames)]
    return [
        {
            "start": int(frames[first]) * HOP / RATE,
            "end": int(frames[stop - 1] + 1) * HOP / RATE,
            "corpus_key": keys[utterances[first]],
            "corpus_start": int(positions[first] - corpus.starts[utterances[first]]) * HOP / RATE,
        }
        for first, stop in pairwise(cuts)
    ]
