"""What spares the methods an import of scipy gives scipy's results."""

import numpy as np
import pytest
import scipy

from lmsenh.dsp import fft
from lmsenh.dsp.polyphase import resampled
from lmsenh.dsp.running import opening, running_max, running_min


@pytest.mark.parametrize("count", [0, 1, 5, 40])
@pytest.mark.parametrize("size", [1, 2, 3, 8, 13, 100])
def test_running_extremes(count, size):
    values = np.random.default_rng(size).normal(size=(count, 3))
    assert np.array_equal(running_max(values, size), scipy.ndimage.maximum_filter1d(values, size, axis=0))
    assert np.array_equal(running_min(values > 0, size), scipy.ndimage.minimum_filter1d(values > 0, size, axis=0))
    assert np.array_equal(opening(values, size), scipy.ndimage.grey_opening(values, (size, 1), mode="nearest"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [None, 16, 45])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_rfft(dtype, size, axis):
    values = np.random.default_rng(0).normal(size=(20, 30, 9)).astype(dtype)
    found, expected = fft.rfft(values, size, axis), scipy.fft.rfft(values, size, axis)
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(dtype).eps)


def test_fast_size():
    for least in [*range(300), 44101, 480_001]:
        assert fft.fast_size(least) == scipy.fft.next_fast_len(least, real=True)


@pytest.mark.parametrize(("up", "down", "taps"), [(5, 8, 581), (1, 16, 321), (3, 2, 31)])
@pytest.mark.parametrize("length", [1, 50, 1001])
def test_polyphase_resampling(up, down, taps, length):
    audio = np.random.default_rng(0).standard_normal(length)
    lowpass = scipy.signal.firwin(taps, 1 / max(up, down), window=("kaiser", 5))
    expected = scipy.signal.resample_poly(audio, up, down, window=lowpass)
    np.testing.assert_allclose(resampled(audio, up, down, taps, 5), expected, atol=1e-12)
