"""The location models and beamformers, on spectra drawn from known covariances."""

from dataclasses import replace

import numpy as np
import pytest

from lmsenh.dolphin import location
from lmsenh.dolphin.adaptation import learnt, share_from
from lmsenh.dolphin.features import STFT, delay_and_sum, delays
from lmsenh.dolphin.settings import DolphinSettings
from lmsenh.dsp.spatial import beamform, overall

SETTINGS = DolphinSettings()


def gaussian(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


def from_direction(rng, delays, frames=60, diffuse=0.05):
    response = delay_and_sum(np.array(delays)).conj() * len(delays)
    return gaussian(rng, frames, 1, STFT.bins) * response + diffuse * gaussian(rng, frames, len(delays), STFT.bins)


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_odds_against_the_plain_density(channels):
    rng = np.random.default_rng(0)
    spectra = gaussian(rng, 7, channels, 9)
    speech, noise = (overall(gaussian(rng, 12, channels, 9)) for _ in range(2))

    def log_density(covariances):
        unit = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
        form = np.einsum("tmk,kmn,tnk->tk", unit.conj(), np.linalg.inv(covariances), unit).real
        return -np.log(np.linalg.det(covariances).real) - channels * np.log(form)

    plain = log_density(speech + 0.01 * noise) - log_density(noise)
    np.testing.assert_allclose(location.log_odds(spectra, speech, noise, SETTINGS), plain, atol=1e-3)
    assert np.isfinite(location.log_odds(0 * spectra, speech, noise, SETTINGS)).all()


def test_delays_are_found_and_undone():
    spectra = from_direction(np.random.default_rng(0), [-7, 0, 12], diffuse=0)
    found = delays(overall(spectra))
    assert found.tolist() == [-7, 0, 12]
    np.testing.assert_allclose(beamform(spectra, delay_and_sum(found)), spectra[:, 1], atol=1e-4)


@pytest.fixture(scope="module")
def taking_turns():
    rng = np.random.default_rng(0)
    speech, noise = from_direction(rng, [0, 0]), from_direction(rng, [3, -3])
    talking = rng.uniform(size=(60, STFT.bins)) < 0.5
    return np.where(talking[:, None], speech, noise), talking, overall(speech), overall(noise)


def test_the_noise_is_learnt_from_the_mixture(taking_turns):
    mixture, talking, speech, noise = taking_turns
    found = location.learn_noise(mixture, speech, overall(mixture), np.full(talking.shape, 0.3, "f4"), SETTINGS)
    assert np.abs(found - noise).mean() < 0.5 * np.abs(overall(mixture) - noise).mean()
    assert np.mean((location.log_odds(mixture, speech, found, SETTINGS) > 0) == talking) > 0.85


def test_the_share_of_speech_from_a_location(taking_turns):
    mixture, talking, speech, _ = taking_turns
    elsewhere = overall(from_direction(np.random.default_rng(1), [-9, 9]))
    for dominance in (np.where(talking, 0.8, 0.1), np.full(talking.shape, 0.8)):  # the noise may pass for speech
        here, there = (share_from(mixture, each, dominance.astype("f4"), SETTINGS) for each in (speech, elsewhere))
        assert there < 0.05 and here > 0.2


def test_both_locations_are_learnt_from_a_rough_dominance(taking_turns):
    mixture, talking, *_ = taking_turns
    beam = learnt(mixture, np.where(talking, 0.7, 0.3).astype("f4"), replace(SETTINGS, location_passes=8))
    assert np.mean((beam.bin_odds > 0) == talking) > 0.9
    output = np.abs(beamform(mixture, beam.weights)) ** 2
    assert output[talking].mean() == pytest.approx(2, rel=0.1)
    assert np.median(output[~talking]) < 0.1
