import numpy as np
import pytest
from numba import njit

from lmsenh.dsp import intrinsics as simd
from lmsenh.dsp.intrinsics import from_half, greater_lanes, maximum, store, vectors_of

FLOAT_LANES, SHORT_LANES = 16, 32
(load, fill), (load_shorts, _) = vectors_of(FLOAT_LANES), vectors_of(SHORT_LANES)

compiled = njit(fastmath=True, error_model="numpy")  # as `kernel`, without a cache that could hide an edit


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
    x = np.array([-1e30, -1000, -88, -42, 42, 88, 1000, 1e30] * 2, np.float32)
    for result in exp(x):
        np.testing.assert_allclose(result, 2.0 ** (60 * np.sign(x)), rtol=1e-5)


def test_log_is_numpys_also_close_to_one():
    x = np.concatenate([np.geomspace(1.2e-38, 3e38, 40000), np.linspace(0.5, 2, 40000), 1 + np.arange(-8, 8) * 2**-23])
    x = x.astype(np.float32)
    for result in both_forms(simd.log)(x):
        np.testing.assert_allclose(result, np.log(x.astype(float)), rtol=2e-5)


def test_the_rough_forms_are_within_three_percent():
    x = np.linspace(-41, 41, 80000, dtype=np.float32)
    np.testing.assert_allclose(np.log(both_forms(simd.rough_exp)(x)), [x, x], atol=0.031)
    np.testing.assert_allclose(both_forms(simd.rough_log)(np.exp(x)), [x, x], atol=0.031)
    np.testing.assert_allclose(np.log2(both_forms(simd.rough_exp)(1e30 * np.sign(x))), [60 * np.sign(x)] * 2, atol=0.05)


def test_lanes_are_summed_alone_and_four_vectors_at_a_time():
    @compiled
    def add(x, out):
        store(out, 0, simd.lane_sums(load(x, 0), load(x, 16), load(x, 32), load(x, 48)))
        out[4] = simd.lane_sum(load(x, 48))

    x, out = np.random.default_rng(0).standard_normal((4, FLOAT_LANES), np.float32), np.empty(5, np.float32)
    add(x, out)
    np.testing.assert_allclose(out, x.sum(axis=1)[[0, 1, 2, 3, 3]], atol=1e-5)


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


def test_short_vectors_wrap_round_and_compare_with_signs():
    @compiled
    def combine(both, out):
        left, right = load_shorts(both, 0), load_shorts(both, SHORT_LANES)
        store(out, 0, simd.shifted(left) + right - maximum(left, right))
        return greater_lanes(left, right), simd.lowest_bit(greater_lanes(left, right))

    out = np.empty(SHORT_LANES, np.int16)
    for seed in range(20):
        left, right = both = np.random.default_rng(seed).integers(-32768, 32767, (2, SHORT_LANES), np.int16)
        assert combine(both, out) == ((left > right) @ 2 ** np.arange(SHORT_LANES), np.argmax(left > right))
        np.testing.assert_array_equal(out, np.insert(left[:-1], 0, 0) + right - np.maximum(left, right))


def test_float_vectors_mix_with_scalars_at_any_alignment():
    @compiled
    def combine(x, out):
        left, right = load(x, 1), load(x, 3)
        store(out, 1, maximum((2 - left) * right / (right + 5), fill(-0.5)) - 1 / left)

    x, out = np.random.default_rng(0).standard_normal(32, np.float32), np.zeros(FLOAT_LANES + 2, np.float32)
    combine(x, out)
    left, right = x[1 : 1 + FLOAT_LANES], x[3 : 3 + FLOAT_LANES]
    expected = np.maximum((2 - left) * right / (right + 5), -0.5) - 1 / left
    np.testing.assert_allclose(out, np.pad(expected, 1), rtol=1e-5)
