"""Finding the array in a recording's channels."""

import numpy as np
import pytest
from core_helpers import voice
from room_helpers import heard, room_noise, scene, with_fault

from lmsenh.dsp.channels import Channels
from lmsenh.dsp.samples import resample


def find(audio, **choices):
    channels = Channels(audio, **choices).synchronised()
    assert len(channels.groups) == 1
    return channels.array(channels.groups[0])


@pytest.fixture(scope="module")
def noisy():
    return scene(voice(3), snr=12)[0]


@pytest.mark.parametrize("fault", ["dead", "hiss", "crackle", "clipped", "dropout"])
@pytest.mark.parametrize(("index", "expected"), [(0, (1, 2, 3)), (2, (0, 1, 3))])
def test_a_broken_channel_is_left_out(noisy, fault, index, expected):
    assert find(with_fault(noisy, fault, index)).working_channels == expected
    assert find(with_fault(noisy, fault, index)[:, :3]).working_channels == expected[:2]


@pytest.mark.parametrize(
    ("fault", "index", "expected"),
    [("inverted", 0, (0, 1, 2, 3)), ("late", 1, (0, 1, 2, 3)), ("quiet", 0, (1, 0, 2, 3)), ("copy", 2, (0, 1, 3))],
)
def test_other_odd_channels_are_used_once(noisy, fault, index, expected):
    assert find(with_fault(noisy, fault, index)).working_channels == expected


def test_clipping_is_seen_after_resampling(noisy):
    clipped = with_fault(resample(noisy, 16000, 48000), "clipped", 0)
    assert find(resample(clipped, 48000, 16000)).working_channels == (1, 2, 3)


def test_a_long_delay_is_undone():
    noisy = scene(np.random.default_rng(0).normal(0, 0.1, 48000) * np.sin(np.arange(48000) / 3000) ** 4, snr=12)[0]
    late = with_fault(noisy, "very late", 2)
    shifts = [np.abs(np.roll(find(late)(late)[:, 2], n) - noisy[:, 2])[600:-600].max() for n in range(-6, 7)]
    assert min(shifts) == 0


def test_the_reference_is_the_user_s_or_stays_the_same(noisy):
    assert find(noisy, reference=2).working_channels == find(noisy, earlier=2).working_channels == (2, 0, 1, 3)
    assert find(with_fault(noisy, "clipped", 2), earlier=2).working_channels == (0, 1, 3)
    assert find(with_fault(noisy, "clipped", 2), reference=2).working_channels == (2, 0, 1, 3)
    assert find(with_fault(noisy, "dead", 2), reference=2).working_channels == (2,)
    assert find(with_fault(noisy, "clipped", 0)[:, :2]).working_channels == (1,)


@pytest.mark.parametrize("gains", [[1, 1], [1, -0.2, 0.5], [0, 1], [0, 0]])
def test_copies_are_no_array(noisy, gains):
    assert find(noisy[:, :1] * np.float32(gains)) is None


@pytest.mark.parametrize("crosstalk", [0, 0.03, 0.15])
def test_two_speakers_with_a_channel_each_are_no_array(crosstalk):
    is_first = np.arange(48000) < 30000
    sides = np.stack([voice(3) * is_first, 0.5 * voice(3, pitch=200) * ~is_first], axis=1)
    assert Channels(sides + crosstalk * sides[:, ::-1] + room_noise(48000, 1e-4)[:, :2]).groups == [(0,), (1,)]


def test_microphones_far_apart_in_a_live_room_are_one():
    room = {"width": 2.0, "reverberation_time": 0.5, "distance": 1.9}
    assert len(find(heard(voice(3), 0.8, **room) + room_noise(48000, 0.01, **room)).working_channels) == 4
