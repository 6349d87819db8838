import numpy as np
import pytest
from numba import njit

from lmsenh.dsp import simd
from lmsenh.dsp.simd import FLOAT_LANES, SHORT_LANES, any_greater, fill, from_half, load, maximum, store

compiled = njit(fastmath=True, error_model="numpy")  # as `kernel`, without a cache that could hide an edit of simd.py


def both_forms(function):
    """x -> (2, len(x)): the function's results in vectors, and one value at a time."""

    @compiled
    def apply(x, vectors, scalars):
        for i in range(0, len(x), FLOAT_LANES):
            store(vectors, i, function(load(x, i)))
        for i in range(len(x)):
            scalars[i] = function(x[i])

    def results(x):
        out = np.empty((2, len(x)), np.float32)
        apply(x, *out)
        return out

    return results


@pytest.fixture(scope="module")
def exp():
    return both_forms(simd.exp)


def test_exp_is_numpys(exp):
    x = np.linspace(-41, 41, 80000, dtype=np.float32)
    for result in exp(x):
        np.testing.assert_allclose(result, np.exp(x.astype(float)), rtol=1e-5)


def test_exp_holds_extreme_arguments_at_its_limits(exp):
    x = np.array([-1e30, -1000, -88, -42, 42, 88, 1000, 1e30], np.float32)
    for result in exp(x):
        np.testing.assert_allclose(result, 2.0 ** (60 * np.sign(x)), rtol=1e-5)


def test_log_is_numpys_also_close_to_one():
    x = np.concatenate([np.geomspace(1.2e-38, 3e38, 40000), np.linspace(0.5, 2, 40000), 1 + np.arange(-8, 8) * 2**-23])
    x = x.astype(np.float32)
    for result in both_forms(simd.log)(x):
        np.testing.assert_allclose(result, np.log(x.astype(float)), rtol=2e-5)


def test_from_half_reads_every_finite_float16():
    @compiled
    def widen(bits, out):
        for i in range(len(bits)):
            out[i] = from_half(bits[i])

    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    out = np.empty(len(halves), np.float32)
    widen(halves.view(np.uint16), out)
    normal = np.abs(halves) >= np.finfo(np.float16).smallest_normal
    np.testing.assert_array_equal(out[normal], halves[normal])
    np.testing.assert_allclose(out, halves, rtol=0, atol=6e-5)


def test_short_vectors_add_with_saturation_and_compare_with_signs():
    @compiled
    def combine(left, right, sums, larger):
        store(sums, 0, load(left, 0) + load(right, 0))
        store(larger, 0, maximum(load(left, 0), load(right, 0)))
        return any_greater(load(left, 0), load(right, 0))

    rng = np.random.default_rng(0)
    sums, larger = np.empty((2, SHORT_LANES), np.int16)
    for lane in range(SHORT_LANES):
        left, right = np.sort(rng.integers(-32768, 32767, (2, SHORT_LANES), np.int16), axis=0)
        assert not combine(left, right, sums, larger) and not combine(left, left, sums, larger)
        left[lane] = right[lane] + 1
        assert combine(left, right, sums, larger)
        np.testing.assert_array_equal(sums, np.clip(left.astype(int) + right, -32768, 32767))
        np.testing.assert_array_equal(larger, np.maximum(left, right))


def test_float_vectors_mix_with_scalars_at_any_alignment():
    @compiled
    def combine(x, out):
        left, right = load(x, 1), load(x, 3)
        store(out, 1, maximum((2 - left) * right / (right + 5), fill(-0.5)) - 1 / left)

    x, out = np.random.default_rng(0).standard_normal(16, np.float32), np.zeros(FLOAT_LANES + 2, np.float32)
    combine(x, out)
    left, right = x[1 : 1 + FLOAT_LANES], x[3 : 3 + FLOAT_LANES]
    expected = np.maximum((2 - left) * right / (right + 5), -0.5) - 1 / left
    np.testing.assert_allclose(out, np.pad(expected, 1), rtol=1e-5)
