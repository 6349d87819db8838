"""Combining channels cancels nothing, and loses no speaker and no level."""

import numpy as np
import pytest
from core_helpers import snr, voice
from room_helpers import speaker
from scipy.signal import lfilter

from lmsenh.dsp.channels import one_channel


def hiss(channels, level):
    return np.random.default_rng(0).normal(0, level, (48000, channels)).astype(np.float32)


ONE, TWO = speaker(1), speaker(2)


@pytest.mark.parametrize(
    "gains", [[1], [1, 1], [1, -1], [0, 1], [1, 0.5], [-0.01, 1], [0, 0, 1, 0, 0, 0], [1, -1, 1, -1], [1, 0, -0.3]]
)
@pytest.mark.parametrize("scale", [1e-20, 1, 1e6])
def test_copies_give_the_loudest(gains, scale):
    assert snr(ONE, one_channel(ONE[:, None] * np.float32(gains) * np.float32(scale)) / scale) > 60


@pytest.mark.parametrize(("rate", "delay", "sign"), [(16000, 2, 1), (16000, -9, -1), (48000, 25, 1), (8000, 300, 1)])
def test_a_delay_is_undone(rate, delay, sign):
    speech = speaker(1, rate)
    assert snr(speech[400:-400], one_channel(np.stack([speech, sign * np.roll(speech, delay)], 1), rate)[400:-400]) > 60


@pytest.mark.parametrize(("delay", "sign"), [(0, 1), (0, -1), (20, 1)])
def test_noise_of_each_channel_is_averaged(delay, sign):
    noisy = np.stack([ONE, sign * np.roll(ONE, delay)], axis=1) + hiss(2, 0.05)
    assert snr(ONE, one_channel(noisy)) > 2.5


def test_channels_of_steady_noise_are_left_out():
    noisy = hiss(6, 0.01)
    noisy[:, 2] += ONE
    np.testing.assert_array_equal(one_channel(noisy), noisy[:, 2])


@pytest.mark.parametrize(("second", "crosstalk"), [(1, 0), (0.05, 0), (1, 0.1), (1, 0.3)])
def test_two_speakers_keep_their_levels(second, crosstalk):
    call = np.stack([ONE + crosstalk * TWO, second * TWO + crosstalk * ONE], axis=1) + hiss(2, 0.0005)
    levels = np.linalg.lstsq(np.stack([ONE, second * TWO], axis=1), one_channel(call))[0]
    np.testing.assert_allclose(levels, 1, atol=0.1)


def test_a_noisy_speaker_is_not_taken_for_steady_noise():
    noisy = np.stack([voice(3) + hiss(1, 0.02)[:, 0], TWO], axis=1)
    assert snr(noisy.sum(axis=1), one_channel(noisy)) > 20


def test_a_steady_noise_from_one_side_does_not_set_the_delay():
    side = lfilter([1], [1, -0.8], hiss(1, 0.03)[:, 0])
    noisy = np.stack([ONE + side, ONE + np.roll(side, 8)], axis=1)
    assert snr(noisy.mean(axis=1), one_channel(noisy)) > 60


@pytest.mark.parametrize("samples", [1, 2, 100])
def test_a_few_samples_and_silence(samples):
    piece = ONE[1000 : 1000 + samples]
    assert one_channel(np.stack([piece, piece], axis=1)) == pytest.approx(piece)
    assert one_channel(np.stack([0 * piece, piece], axis=1)) == pytest.approx(piece)
    assert not one_channel(np.zeros((samples, 3), np.float32)).any()
