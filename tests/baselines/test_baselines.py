from dataclasses import fields

import numpy as np
import pytest
from scipy import linalg, signal, special

from lmsenh.baselines import noise
from lmsenh.baselines.klt import Klt
from lmsenh.baselines.logmmse import LogMmse
from lmsenh.baselines.mband import MultiBand
from lmsenh.baselines.settings import SpectralSettings
from lmsenh.baselines.wiener import Wiener
from lmsenh.dsp import RATE
from lmsenh.dsp.stft import Stft, power
from lmsenh.method import NoSettings

STFT = Stft(512, 256, 512)
every_method = pytest.mark.parametrize("method", [LogMmse, Wiener, Klt, MultiBand])


def made(method, **settings):
    return method({}, {}, NoSettings(), method.enhance_settings(**settings))


def enhance(method, audio, **settings):
    return made(method, **settings).enhance(np.float32(audio).reshape(len(audio), -1)).audio


def syllables(seconds=3):
    """Harmonic bursts of 0.25 s with pauses between them. The first is at its peak at sample 0."""
    time = np.arange(seconds * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(5 * time)) / RATE
    return 0.1 * np.maximum(np.cos(4 * np.pi * time), 0) * sum(np.sin(k * phase) / k for k in range(1, 12))


def hiss(samples, level=0.015):
    return level * np.random.default_rng(0).normal(size=samples)


def snr(clean, audio):
    return 10 * np.log10((clean**2).sum() / ((clean - audio) ** 2).sum())


@pytest.fixture(scope="module")
def spectra():
    """Twenty frames' powers at SNRs from -20 to 30 dB, and their coloured noise."""
    rng = np.random.default_rng(1)
    noises = np.exp(np.cumsum(rng.normal(0, 0.2, (20, STFT.bins)), axis=1))
    speech = np.geomspace(0.01, 1000, 20)[:, None] * np.exp(np.cumsum(rng.normal(0, 0.3, noises.shape), axis=1))
    return (noises + speech) * rng.exponential(size=noises.shape), noises


@pytest.mark.parametrize("method", [LogMmse, Wiener])
def test_decision_directed_gains_follow_the_equations(method, spectra):
    powers, noises = spectra
    expected = np.empty_like(powers)
    for band in range(STFT.bins):
        previous = max(powers[0, band] / noises[0, band] - 1, 0)
        for frame in range(len(powers)):
            gamma = powers[frame, band] / noises[frame, band]
            xi = max(0.98 * previous + 0.02 * max(gamma - 1, 0), 10 ** (-25 / 10))
            gain = xi / (1 + xi)
            if method is LogMmse:
                gain = min(gain * np.exp(special.exp1(gain * gamma) / 2), 1)
            expected[frame, band], previous = gain, gain**2 * gamma
    np.testing.assert_allclose(made(method).gains(powers, noises), expected, rtol=1e-3)


def test_multi_band_gains_follow_the_equations(spectra):
    powers, noises = spectra
    gains = made(MultiBand).gains(powers, noises)
    for frame in range(1, len(powers) - 1):
        before, now, after = np.sqrt(powers[frame - 1 : frame + 2])
        smoothed = (before / 4 + now / 2 + after / 4) ** 2
        for kilohertz in range(8):
            band = slice(32 * kilohertz, 32 * (kilohertz + 1) if kilohertz < 7 else None)
            decibels = 10 * np.log10(smoothed[band].sum() / noises[frame, band].sum())
            alpha = 4.75 if decibels < -5 else 1 if decibels > 20 else 4 - 3 / 20 * decibels
            delta = 1 if kilohertz < 1 else 2.5 if kilohertz < 6 else 1.5
            left = np.maximum(smoothed[band] - alpha * delta * noises[frame, band], 0.01 * smoothed[band])
            np.testing.assert_allclose(gains[frame, band] ** 2, left / smoothed[band])


def test_subspace_gains_are_the_estimator_applied_to_every_signal_vector(spectra):
    order, impulse = 32, np.eye(STFT.size)[100]
    for gains, *frame in zip(made(Klt).gains(*spectra), *spectra, strict=True):
        noisy, background = (linalg.toeplitz(np.fft.irfft(part)[:order]) for part in frame)
        values, vectors = linalg.eigh(noisy - background, background)
        values = np.maximum(values, 0)
        mu = 4.2 - np.clip(10 * np.log10(values.mean() + 1e-9), -5, 20) / 6.25
        estimator = np.linalg.inv(vectors.T) @ np.diag(values / (values + mu)) @ vectors.T
        response = np.zeros(STFT.size)
        for start in range(STFT.size - order):
            response[start : start + order] += estimator @ impulse[start : start + order] / order
        np.testing.assert_allclose(gains, np.fft.rfft(response) / np.fft.rfft(impulse), atol=1e-5)


def tracked_decibels(audio):
    """The tracked noise of each frame, against that of `hiss`."""
    tracked = noise.track(power(STFT.analyse(audio)).astype(float) + 1e-20, SpectralSettings())
    return 10 * np.log10(np.median(tracked, axis=1) / (0.015**2 * (STFT.window**2).sum()))


def test_the_tracker_finds_the_noise_under_speech():
    assert np.abs(tracked_decibels(syllables() + hiss(3 * RATE))).max() < 3


def test_the_tracker_follows_a_rise_and_a_fall():
    decibels = tracked_decibels(hiss(12 * RATE) * np.repeat([1, 10, 1], 4 * RATE))
    np.testing.assert_allclose(decibels[[240, 490, 740]], [0, 20, 0], atol=3)


@pytest.mark.parametrize("offset", [0, 1e-3])
def test_digital_silence_does_not_become_the_noise(offset):
    sound, silence = syllables() + hiss(3 * RATE), np.zeros(2 * RATE)
    assert np.abs(tracked_decibels(np.concatenate([silence, sound, silence, sound]) + offset)).max() < 3


@every_method
def test_noise_falls_and_the_first_syllable_stays(method):
    clean = syllables()
    noisy = clean + hiss(len(clean))
    enhanced = enhance(method, noisy)
    assert snr(clean, enhanced) > snr(clean, noisy) + 5
    assert snr(clean[:1600], enhanced[:1600]) > snr(clean[:1600], noisy[:1600])


@every_method
@pytest.mark.parametrize("gain", [1e-6, 0.01, 100])
def test_the_level_does_not_matter(method, gain):
    noisy = syllables(1) + hiss(RATE)
    assert snr(enhance(method, noisy), enhance(method, gain * noisy) / gain) > 70


@every_method
@pytest.mark.parametrize(
    "audio",
    [
        np.zeros(4000),
        np.ones(4000),
        hiss(1),
        hiss(100),
        np.eye(1, 4000, 2000)[0],
        np.sin(np.arange(8000) * np.pi / 8),
        np.pad(hiss(4000), 4000),
        signal.resample(hiss(4000), 16000),
    ],
    ids=["silence", "constant", "one sample", "100 samples", "click", "tone", "silent ends", "narrow band"],
)
def test_odd_signals_keep_their_length_and_do_not_grow(method, audio):
    enhanced = enhance(method, audio, spared_seconds=0)
    assert enhanced.shape == audio.shape and enhanced.dtype == np.float32
    assert (enhanced**2).sum() <= 1.01 * (audio**2).sum()


@every_method
def test_every_setting_changes_the_output(method):
    noisy = syllables(1)[:9000] + hiss(9000)
    plain = enhance(method, noisy)
    for field in fields(method.enhance_settings):
        value = not field.default if field.type is bool else field.type(abs(field.default) / 2)
        assert not np.array_equal(enhance(method, noisy, **{field.name: value}), plain), field.name
