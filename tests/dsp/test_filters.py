"""The quick filters and statistics, against scipy's and numpy's."""

import numpy as np
import pytest
from scipy import ndimage, special

from lmsenh.dsp import quick
from lmsenh.dsp.filters import filtered, gaussian_smoothed


def drawn(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(rng.integers(1, 14, rng.integers(1, 4)), np.float32)
    return rng, values, int(rng.integers(values.ndim))


@pytest.mark.parametrize("seed", range(12))
def test_filters_match_scipys_even_where_they_reach_past_both_ends(seed):
    rng, values, axis = drawn(seed)
    taps, widths = rng.normal(size=2 * rng.integers(9) + 1), rng.choice([0, 0.6, 2.5], values.ndim)
    for mirrored, mode in (True, "reflect"), (False, "constant"):
        wanted = ndimage.correlate1d(values, taps, axis, mode=mode)
        np.testing.assert_allclose(filtered(values, taps, axis, mirrored), wanted, atol=1e-5)
    np.testing.assert_allclose(
        gaussian_smoothed(values, widths, 3), ndimage.gaussian_filter(values, widths, truncate=3), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_quantile_and_the_logistic_function_match_their_namesakes(seed):
    rng, values, axis = drawn(seed)
    for shares in rng.uniform(), [0, rng.uniform(), 1]:
        found, wanted = quick.quantile(values, shares, axis), np.quantile(values, shares, axis)
        assert np.shape(found) == np.shape(wanted)
        np.testing.assert_allclose(found, wanted, atol=1e-6)
    np.testing.assert_allclose(quick.expit(100 * values), special.expit(100 * values), rtol=1e-5, atol=1e-17)
