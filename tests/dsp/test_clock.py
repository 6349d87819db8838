"""Separate recorders: their offset and drift are found and undone."""

import numpy as np
import pytest
from core_helpers import snr
from room_helpers import heard, on_another_clock, room_noise, scene, speaker, talk

from lmsenh import load
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import Channels, one_channel
from lmsenh.dsp.channels.clock import Clock
from lmsenh.dsp.samples import resample


@pytest.fixture(scope="module")
def noisy():
    return scene(speaker(1, seconds=8), snr=10)[0]


@pytest.mark.parametrize(("ppm", "offset"), [(100, 0), (-30, 0.36), (1000, -1.2), (0, 0.07), (50, 4)])
def test_a_clock_is_found(noisy, ppm, offset):
    """The error of the offset includes the sound's 0.3 ms across the array. 4 ppm are half a sample in these 8 s."""
    clocks = Channels(on_another_clock(noisy, ppm, offset)).clocks
    assert set(clocks) == {2, 3}
    for clock in clocks.values():
        assert clock.drift == pytest.approx(ppm * 1e-6, abs=4e-6)
        assert clock.offset == pytest.approx(offset, abs=5e-4)


@pytest.mark.parametrize("rate", [8000, 48000])
def test_a_clock_reads_the_channel_at_its_own_times(rate):
    def tone(times):
        return np.sin(2 * np.pi * 1000 * times).astype(np.float32)

    times = np.arange(rate) / rate
    read = Clock(-0.25, 1e-4)(tone(np.arange(3 * rate) / rate), rate, start=rate, samples=rate)
    assert snr(tone(1 - 0.25 + 1.0001 * times)[200:-200], read[200:-200]) > 60


def test_speakers_who_take_turns_are_no_drift():
    is_first = np.arange(6 * RATE) < 3 * RATE
    turns = heard(speaker(1, seconds=6) * is_first, 0.1) + heard(speaker(2, seconds=6) * ~is_first, 3.2)
    assert not Channels(turns + room_noise(len(turns), 1e-4)).clocks


def test_the_echo_of_a_call_moves_neither_side():
    sides = np.stack([np.pad(speaker(1), (0, 3 * RATE)), np.pad(speaker(2), (3 * RATE, 0))], axis=1)
    assert not Channels(sides + 0.1 * np.roll(sides[:, ::-1], 4000, axis=0)).clocks


def test_a_room_keeps_the_recorder_that_started_late(noisy):
    channels = Channels(on_another_clock(noisy, 100, -1), one_room=True).synchronised()
    array, audio = channels.array(channels.groups[0]), channels.audio
    assert array.working_channels == (0, 1, 2, 3)
    assert np.array_equal(audio[:, :2], noisy[:, :2])
    assert not Channels(audio).clocks


def test_a_combination_has_no_echo():
    speech = speaker(1, seconds=6)
    assert snr(speech, one_channel(on_another_clock(np.stack([speech] * 4, axis=1), 100, 0.2))[: 6 * RATE]) > 15


@pytest.mark.parametrize(("offset", "rate"), [(0.36, RATE), (-5, 22050)])
def test_every_chunk_of_a_long_recording_is_on_one_clock(offset, rate):
    """The mean of four copies in independent noise gains 6 dB, and that of the first recorder's two gains 3."""
    speech = speaker(1, seconds=32)
    noisy = speech[:, None] + np.random.default_rng(0).normal(0, 0.02, (len(speech), 4)).astype(np.float32)
    recorded = resample(on_another_clock(noisy, 100, offset), RATE, rate)
    output = resample(load("delay-and-sum").enhance(recorded, rate), rate, RATE, len(speech))
    clean, before, after = (resample(each, RATE, 8000).reshape(16, -1) for each in (speech, noisy[:, 0], output))
    gains = [snr(one, three) - snr(one, two) for one, two, three in zip(clean, before, after, strict=True)]
    assert min(gains) > 2
    assert min(gains[3:-1]) > 4.5


@pytest.mark.parametrize("offset", [-9.5, 15])
def test_recorders_far_apart_double_no_word(offset):
    """The last chunk is too short to show such an offset."""
    speech = talk(53)
    output = load("delay-and-sum").enhance(on_another_clock(np.stack([speech] * 3, axis=1), 100, offset))
    parts = (np.split(resample(each, RATE, 2000), 10) for each in (speech, output))  # a sample's delay is no error
    assert min(map(snr, *parts)) > 10


def test_a_window_that_shows_no_clock_keeps_a_recorder_s_but_no_echo_s():
    apart = np.stack([speaker(1), speaker(2)], axis=1)
    assert Channels(apart, earlier_clocks={1: Clock(0.2, 1e-4)}).clocks == {1: Clock(0.2, 1e-4)}
    assert not Channels(apart, earlier_clocks={1: Clock(0.2)}).clocks


def test_the_same_channels_keep_their_own_clocks(noisy):
    recorded = on_another_clock(noisy, 100, 0.5)[:, 1:3]
    assert snr(recorded, load("delay-and-sum").enhance(recorded, output_channels="same")) > 3
