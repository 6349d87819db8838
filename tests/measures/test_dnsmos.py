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


@pytest.mark.parametrize(
    ("seconds", "starts"),
    [
        (9.01, [0]),
        (10.99, [0]),
        (11, [0, 1]),
        (2.2 * 8, range(7)),
        (33.9, range(7)),
        (36, [*range(7), 24, 25, 26]),
        (133.5, [*range(7), *range(24, 119), 123]),
    ],
)
def test_the_windows_are_those_of_microsoft_s_script(seconds, starts):
    assert window_starts(round(seconds * 16000)) == [16000 * start for start in starts]
