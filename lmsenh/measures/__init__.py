"""The interface of a measure of a system's output. registry.py lists the signal measures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import TypeVar

import numpy as np

TINY = 1e-20  # keeps the logarithm of silence finite
_BLOCK = 256  # rows: few enough to stay in the processor's cache

T = TypeVar("T")


@dataclass(frozen=True)
class Measure:
    """`score(reference, audio)` takes (samples,) arrays of one length at RATE, of which the reference is not silent.

    It gives None if the reference cannot be scored. A system that loses the speech gets the lowest score, not None.
    A measure that needs no reference has `rate(audio)` instead.
    """

    title: str
    heading: str  # of a column
    digits: int
    higher_is_better: bool
    score: Callable[[np.ndarray, np.ndarray], float | None] | None = None  # None where a recogniser gives the figure
    rate: Callable[[np.ndarray], float | None] | None = None
    needs: tuple[str, ...] = ()  # the optional modules that it imports when it is computed
    by_sample: bool = False  # it compares waveforms, so a few missing samples would decide it


def scores(
    measures: Mapping[str, Measure], reference: np.ndarray, audio: np.ndarray, present: slice = slice(None)
) -> dict[str, float | None]:
    """Each measure's score by name. None, for unscored, if the reference is silent or the score is not finite.

    Measures `by_sample` take only the stretch that is `present`. The others keep the whole reference, since its ends
    can move them: 20 ms less changes an utterance's STOI by up to 0.06.
    """

    def taken(one: Measure) -> float | None:
        if one.rate:
            return one.rate(audio)
        clean, other = (reference[present], audio[present]) if one.by_sample else (reference, audio)
        return one.score(clean, other) if one.score and np.ptp(clean) else None

    values = {name: taken(one) for name, one in measures.items()}
    return {name: float(value) if value is not None and np.isfinite(value) else None for name, value in values.items()}


def shared(analyse: Callable[..., T]) -> Callable[..., T]:
    """Cache a function of (samples,) arrays that several measures call in turn with the same samples."""

    @lru_cache(maxsize=1)
    def of_bytes(*signals: bytes) -> T:
        return analyse(*map(np.frombuffer, signals))

    return wraps(analyse)(lambda *signals: of_bytes(*(one.astype(np.float64).tobytes() for one in signals)))


def in_blocks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Apply a row-wise function in blocks, to bound the memory."""
    starts = range(0, len(arrays[0]), _BLOCK)
    return np.concatenate([function(*(one[start : start + _BLOCK] for one in arrays)) for start in starts])
