"""What makes CHiME-1's protocol like the challenge: its SNR, its events, and GRID's sentences as it holds them."""

import numpy as np
import pytest

from lmsenh.dsp import RATE
from lmsenh.protocols.chime import AMBIENT_SNR, Chime
from lmsenh.protocols.room import Room
from lmsenh.recipe.grid import as_isolated

TIME = np.arange(2 * RATE) / RATE
HISS = np.random.default_rng(0).normal(size=20 * RATE)


def tone(hertz):
    return np.sin(2 * np.pi * hertz * TIME)


def added(protocol, key):
    speech = tone(500)[:, None]
    return protocol.mixture(key, speech, protocol.conditions()[0])[:, 0] - protocol.reference(speech)


def decibels(audio):
    """Against the speaker."""
    return 10 * np.log10(np.mean(audio**2, axis=-1) / 0.03**2)


@pytest.mark.parametrize("snr", [-6, 3])
@pytest.mark.parametrize("key", "abc")
def test_a_low_snr_is_an_event_in_a_room_that_stays_as_quiet(snr, key):
    room = Room(np.ones((1, 2)), np.ones((3, 1, 2)))
    noise = added(Chime([snr], {"hiss": HISS}, room=room), key)
    assert decibels(noise) == pytest.approx(-snr, abs=0.1)
    assert decibels(noise.reshape(-1, RATE // 20)).min() == pytest.approx(-AMBIENT_SNR, abs=1)


def test_above_the_ambient_snr_the_noise_is_steady():
    noise = added(Chime([30], {"hiss": HISS}, room=Room(np.ones((1, 2)), np.ones((3, 1, 2)))), "a")
    np.testing.assert_allclose(decibels(noise.reshape(-1, RATE // 10)), -30, atol=0.6)


def test_rumble_does_not_count_towards_the_snr():
    protocol = Chime([0], {}, recorded_noise=lambda *_: (tone(1000) + 3 * tone(40))[:, None])
    assert decibels(added(protocol, "a")) == pytest.approx(10, abs=0.01)


def test_a_sentence_loses_its_bass_and_its_pauses():
    words = np.pad((tone(100) + tone(1000))[:RATE], RATE // 2)
    kept = as_isolated(words + 1e-3 * HISS[: len(words)])
    assert 1.1 <= len(kept) / RATE <= 1.2
    spectrum = np.abs(np.fft.rfft(kept, 2 * RATE))
    assert 20 * np.log10(spectrum[200] / spectrum[2000]) == pytest.approx(-19, abs=1)
