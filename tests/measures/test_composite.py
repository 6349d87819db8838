"""CSIG, CBAK and COVL against their equations, one frame at a time."""

import numpy as np
import pytest
from core_helpers import voice
from recipe_helpers import hiss
from scipy.linalg import solve_toeplitz, toeplitz

from lmsenh.measures import composite
from lmsenh.measures.pesq import wide_band_quality

CLEAN = voice(2) + 0.003 * hiss(seed=1)


def plain_llr(frames):
    correlations = [np.correlate(one, one, "full")[479:496] for one in frames]
    clean, other = (np.r_[1, -solve_toeplitz(one[:-1], one[1:])] for one in correlations)
    return np.log(other @ toeplitz(correlations[0]) @ other / (clean @ toeplitz(correlations[0]) @ clean))


def plain_wss(frames):
    slopes, weights = [], np.zeros(24)
    for frame in frames:
        levels = 10 * np.log10(np.abs(np.fft.rfft(frame, 1024)) ** 2 @ composite._BANDS)
        slopes.append(slope := np.diff(levels))
        for band in range(24):
            at, way = band, 1 if slope[band] > 0 else -1
            while 0 <= at < 24 and way * slope[at] > 0:
                at += way
            weights[band] += 20 / (20 + levels.max() - levels[band]) / (1 + levels[at - way] - levels[band])
    return weights @ (slopes[0] - slopes[1]) ** 2 / weights.sum()


def test_the_ratings_are_the_regressions_on_the_plain_distances():
    noisy, distances = CLEAN + 0.05 * hiss(), []
    for start in range(0, len(CLEAN) - 599, 120):
        clean, other = frames = [one[start : start + 480] * np.hanning(482)[1:-1] for one in (CLEAN, noisy)]
        snr = 10 * np.log10(clean @ clean / np.sum((clean - other) ** 2))
        distances.append([plain_llr(frames), plain_wss(frames), np.clip(snr, -10, 35)])
    llr, wss, snr = np.transpose(distances)
    llr, wss = (np.sort(one)[: round(0.95 * len(one))].mean() for one in (llr, wss))
    pesq = wide_band_quality(CLEAN, noisy)
    expected = {
        "CSIG": 3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss,
        "CBAK": 1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * snr.mean(),
        "COVL": 1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss,
    }
    assert composite.ratings(CLEAN, noisy) == pytest.approx(expected, abs=1e-4)


def test_the_bands_end_where_klatt_s_do_and_clean_speech_with_digital_silence_gets_the_top_mark():
    assert composite.CENTRES[[0, 7, 24]] == pytest.approx([50, 540, 3597.63], abs=0.01)
    padded = np.pad(CLEAN, 8000)
    assert set(composite.ratings(padded, padded).values()) == {5}
