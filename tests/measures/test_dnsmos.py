"""DNSMOS through the table of measures."""

import numpy as np
import pytest
from core_helpers import read

from lmsenh.measures import scores
from lmsenh.measures.dnsmos import WINDOW, window_starts
from lmsenh.measures.registry import REFERENCE_FREE, signal_measures


def test_noise_lowers_the_ratings_of_real_speech(test_data):
    clean = np.resize(read(sorted((test_data / "LibriSpeech").rglob("*.flac"))[0]), WINDOW)
    noisy = clean + np.random.default_rng(0).normal(0, clean.std(), WINDOW)
    good, bad = (scores(signal_measures(REFERENCE_FREE), audio, audio) for audio in (clean, noisy))
    assert good["dnsmos"] > 2.7 > 2.2 > bad["dnsmos"] >= 0.9
    assert good["dnsmos_bak"] - bad["dnsmos_bak"] > good["dnsmos_sig"] - bad["dnsmos_sig"] > 0


@pytest.mark.parametrize(("seconds", "count"), [(9.01, 1), (10.9, 1), (11, 2), (16.9, 7), (17, 7), (600, 67)])
def test_windows_lie_within_the_audio_and_cover_a_long_one(seconds, count):
    samples = round(seconds * 16000)
    starts = window_starts(samples)
    assert len(starts) == count and samples - 2 * 16000 < starts[-1] + WINDOW <= samples
    assert np.diff([0, *starts]).max() <= WINDOW
