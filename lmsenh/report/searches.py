"""What LMS recorded of its searches, gathered from a system's details.jsonl."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power
from lmsenh.io.kaldi.tables import read_lines

_STFT = Stft(length=320, hop=160, size=512)


@dataclass(frozen=True)
class Match:
    start: float  # seconds into the utterance
    end: float
    corpus_key: str
    corpus_start: float


@dataclass(frozen=True)
class Searches:
    lengths: np.ndarray  # (iterations, lengths): how many frames' longest match had each length
    first_chunks: dict[str, dict[str, Any]]  # key -> the details of the utterance's first chunk

    def matches(self, key: str, seconds: float) -> list[Match]:
        matches = (Match(**match) for match in self.first_chunks.get(key, {}).get("matches", []))
        return [match for match in matches if match.start < seconds]


@dataclass(frozen=True)
class NoiseTrack:
    hertz: float
    times: np.ndarray
    true_db: np.ndarray
    estimates: dict[str, tuple[np.ndarray, np.ndarray]]  # system -> times and dB


def read_searches(path: Path, counted: Collection[str], kept: Collection[str]) -> Searches | None:
    """Add up the segment lengths of the utterances `counted`, and keep the details of those `kept`.

    None for a method that searches nothing.
    """
    chunks, first_chunks = [], {}
    for _, line in read_lines(path) if path.exists() else ():
        chunk = json.loads(line)
        if "matches" not in chunk["details"]:
            continue
        if chunk["key"] in counted:
            chunks.append([iteration["length_counts"] for iteration in chunk["details"]["iterations"]])
        if chunk["key"] in kept and chunk["start"] == 0:
            first_chunks[chunk["key"]] = chunk["details"]
    if not chunks:
        return None
    totals = [
        [sum(counts) for counts in zip_longest(*(chunk[min(number, len(chunk) - 1)] for chunk in chunks), fillvalue=0)]
        for number in range(max(map(len, chunks)))
    ]
    return Searches(np.array(list(zip_longest(*totals, fillvalue=0))).T, first_chunks)


def band_density(noise: np.ndarray, corners: Sequence[float]) -> np.ndarray:
    """(samples,) -> (frames,): the power spectral density in dB under a triangle with these corners in Hz."""
    weights = np.interp(np.linspace(0, RATE / 2, _STFT.bins), corners, [0, 1, 0])
    return 10 * np.log10(power(_STFT.analyse(noise)) @ weights / weights.sum() / (_STFT.window**2).sum() + 1e-12)


def noise_track(key: str, noise: np.ndarray, searches: dict[str, Searches]) -> NoiseTrack | None:
    """An utterance's true noise beside each system's last estimate, in the band that the first system recorded."""
    found = {system: search.first_chunks[key] for system, search in searches.items() if key in search.first_chunks}
    if not found:
        return None
    corners = next(iter(found.values()))["band_hertz"]
    true_db = band_density(noise, corners)
    times = np.arange(len(true_db)) * _STFT.hop / RATE
    levels = {
        system: np.array(details["iterations"][-1]["noise_db"][: len(times)]) for system, details in found.items()
    }
    return NoiseTrack(corners[1], times, true_db, {system: (times[: len(db)], db) for system, db in levels.items()})
