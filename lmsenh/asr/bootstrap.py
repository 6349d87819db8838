"""Bootstrap intervals for figures made of counts (Bisani and Ney, 2004)."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000
_BLOCK = 50  # resamples


def interval(counts: ArrayLike, statistic: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of column sums. It is deterministic.

    `counts` is (units, columns), and whole rows are drawn with replacement. Put what is not independent in one row:
    all noise conditions of one sentence, or the errors of two systems on it. `statistic` maps (draws, columns) sums
    to (draws,) values. Draws on which it is not finite are left out; if that is all of them, the interval is NaN.
    """
    table = np.asarray(counts, dtype=np.float32)
    sums = np.concatenate([block.astype(np.float32) @ table for block in _draws(len(table))])
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(sums.astype(float))
    finite = values[np.isfinite(values)]
    if not finite.size:
        return np.nan, np.nan
    low, high = np.percentile(finite, [2.5, 97.5])
    return float(low), float(high)


def percent_interval(parts: ArrayLike, wholes: ArrayLike) -> tuple[float, float]:
    """The interval of 100 sum(parts) / sum(wholes): errors and words, or right keywords and keywords, by unit."""
    return interval(np.column_stack([parts, wholes]), lambda sums: 100 * sums[:, 0] / sums[:, 1])


@lru_cache(maxsize=4)
def _draws(units: int) -> list[np.ndarray]:
    """(RESAMPLES, units) in blocks: how often each unit is drawn."""
    rng, chances = np.random.default_rng(0), np.full(units, 1 / units)
    return [rng.multinomial(units, chances, _BLOCK).astype(np.uint8) for _ in range(RESAMPLES // _BLOCK)]
