"""Delay-and-sum and WPE."""

import numpy as np
from core_helpers import snr, voice
from room_helpers import EARLY, heard

from lmsenh import load


def test_delay_and_sum_aligns_the_speaker_and_averages_the_noise():
    rng = np.random.default_rng(0)
    speech = voice(2) + rng.normal(0, 0.05, 32000) * np.sin(5 * np.arange(32000) / 16000) ** 4
    noisy = np.stack([np.roll(speech, delay) for delay in (0, 3, -7, 20)], axis=1) + rng.normal(0, 0.01, (32000, 4))
    assert snr(speech, load("delay-and-sum").enhance(noisy)) > snr(speech, noisy[:, 0]) + 5.5


def test_wpe_removes_late_reverberation():
    rng = np.random.default_rng(0)
    bursts = rng.normal(0, 0.03, 64000) * np.sin(np.arange(64000) / 1000) ** 8
    live, early = (heard(bursts, 0.5, taps, channels=3, reverberation_time=0.5) for taps in (None, EARLY))
    pauses = np.abs(np.sin((np.arange(64000) - 400) / 1000)) < 0.3
    output = load("wpe").enhance(live)
    assert output[pauses].std() < 0.6 * live[pauses, 0].std()
    assert np.corrcoef(early[:, 0], output)[0, 1] > 0.8
