"""The location models and beamformers, on spectra drawn from known covariances."""

import numpy as np
import pytest

from lmsenh.dolphin import location
from lmsenh.dolphin.covariances import covariance, delays, overall
from lmsenh.dolphin.features import STFT, beamform, delay_and_sum
from lmsenh.dolphin.settings import DolphinSettings

SETTINGS = DolphinSettings()


def gaussian(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


def from_direction(rng, delays, frames=60, diffuse=0.05):
    response = delay_and_sum(np.array(delays)).conj() * len(delays)
    return gaussian(rng, frames, 1, STFT.bins) * response + diffuse * gaussian(rng, frames, len(delays), STFT.bins)


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_covariance_and_odds_against_the_plain_density(channels):
    rng = np.random.default_rng(0)
    spectra, weights = gaussian(rng, 7, channels, 9), rng.uniform(size=(7, 9)).astype(np.float32)
    plain = np.einsum("tk,tmk,tnk->kmn", weights, spectra, spectra.conj())
    np.testing.assert_allclose(covariance(spectra, weights), plain, atol=1e-4)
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


def test_minimum_variance_keeps_the_talker_and_cancels_the_noise():
    rng = np.random.default_rng(0)
    speech, noise = from_direction(rng, [0, 2, 4], diffuse=0), from_direction(rng, [5, 0, -5])
    reference = delay_and_sum(np.array([0, 2, 4]))
    weights = location.minimum_variance(overall(speech), overall(noise), reference, 4)
    np.testing.assert_allclose(beamform(speech, weights), beamform(speech, reference), atol=0.02)
    assert beamform(noise, weights).var() < 0.25 * beamform(noise, reference).var()


@pytest.fixture(scope="module")
def taking_turns():
    rng = np.random.default_rng(0)
    speech, noise = from_direction(rng, [0, 0]), from_direction(rng, [3, -3])
    talking = rng.uniform(size=(60, STFT.bins)) < 0.5
    return np.where(talking[:, None], speech, noise), talking, overall(speech), overall(noise)


def test_the_noise_is_learnt_from_the_mixture(taking_turns):
    mixture, talking, speech, noise = taking_turns
    learnt = location.learn_noise(mixture, speech, overall(mixture), np.full(talking.shape, 0.3, "f4"), SETTINGS)
    assert np.abs(learnt - noise).mean() < 0.5 * np.abs(overall(mixture) - noise).mean()
    assert np.mean((location.log_odds(mixture, speech, learnt, SETTINGS) > 0) == talking) > 0.85


def test_a_talker_is_looked_for_only_after_moving(taking_turns):
    mixture, talking, speech, noise = taking_turns
    dominance = np.where(talking, 0.8, 0.1).astype(np.float32)
    assert location.moved_talker(mixture, speech, noise, dominance, SETTINGS) is None
    elsewhere = overall(from_direction(np.random.default_rng(1), [-2, 2]))
    assert np.ptp(delays(location.moved_talker(mixture, elsewhere, noise, dominance, SETTINGS))) == 0
