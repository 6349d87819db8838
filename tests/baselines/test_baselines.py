from dataclasses import fields

import numpy as np
import plain_baselines as plain
import pytest
from scipy import signal

from lmsenh.baselines.jacobi import eigh_of_product
from lmsenh.baselines.klt import Klt
from lmsenh.baselines.logmmse import LogMmse
from lmsenh.baselines.mband import MultiBand
from lmsenh.baselines.noise import find_pause
from lmsenh.baselines.settings import BaselineSettings
from lmsenh.baselines.wiener import Wiener
from lmsenh.dsp import RATE
from lmsenh.method import NoSettings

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
def after_a_pause():
    """A peak of 1, and 0.3 s of coloured noise before the first syllable, so that the noise is updated too."""
    audio = np.pad(syllables(1), (4800, 0)) + signal.lfilter([1], [1, -0.5], hiss(20800, 0.005))
    return audio / np.abs(audio).max()


@pytest.mark.parametrize(
    ("method", "equations"),
    [(Wiener, plain.wiener), (LogMmse, plain.logmmse), (MultiBand, plain.multi_band), (Klt, plain.klt)],
)
def test_the_output_follows_the_equations(method, equations, after_a_pause):
    expected = equations(after_a_pause)
    assert snr(expected, enhance(method, after_a_pause)) > 60
    assert snr(expected, enhance(method, after_a_pause, track_noise=False)) < 55


@pytest.mark.parametrize(("count", "size", "scale"), [(1, 1, 1), (19, 2, 1e-12), (35, 32, 1e12)])
def test_jacobi_rotations_find_eigenvalues_that_span_80_db(count, size, scale):
    rng = np.random.default_rng(0)
    roots = scale * rng.normal(size=(count, size, size)) * np.geomspace(1, 1e-4, size)
    roots[0] = np.eye(size)
    values, vectors = eigh_of_product(roots)
    np.testing.assert_allclose(np.sort(values)[:, ::-1], np.linalg.svd(roots)[1] ** 2, rtol=1e-3)
    np.testing.assert_allclose(vectors.mT @ vectors - np.eye(size), 0, atol=1e-4)
    errors = vectors * values[:, None] @ vectors.mT - roots @ roots.mT
    assert (np.abs(errors).max(axis=(1, 2)) < 1e-5 * values.max(axis=1)).all()


def test_an_opening_pause_is_the_first_noise_estimate(after_a_pause):
    assert np.array_equal(find_pause(after_a_pause, BaselineSettings()), after_a_pause[:1920])


@pytest.mark.parametrize("fade", [1, np.minimum(np.arange(3 * RATE) / 3000, 1) ** 8], ids=["speech", "fade-in"])
def test_another_pause_is_taken_if_the_opening_is_none(fade):
    pause = find_pause(fade * (syllables() + hiss(3 * RATE)), BaselineSettings())
    assert pause.std() == pytest.approx(0.015, rel=0.1)


@every_method
def test_the_noise_is_followed_as_it_drifts(method):
    rising = hiss(8 * RATE) * np.geomspace(1, 2, 8 * RATE)
    tracked, fixed = (enhance(method, rising, track_noise=track)[-RATE:].std() for track in (True, False))
    assert tracked < 0.9 * fixed


@every_method
@pytest.mark.parametrize("offset", [0, 1e-3])
def test_digital_silence_does_not_become_the_noise(method, offset):
    clean = syllables(1)
    noisy = clean + hiss(RATE)
    enhanced = enhance(method, np.tile(np.pad(noisy, (2 * RATE, 0)), 2) + offset) - offset
    assert snr(clean, enhanced[-RATE:]) > snr(clean, noisy) + 4
    assert np.abs(enhanced[: 2 * RATE]).max() < 1e-9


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
    default = enhance(method, noisy)
    for field in fields(method.enhance_settings):
        value = not field.default if field.type is bool else field.type(abs(field.default) / 2)
        value = 100 if field.name == "pause_margin_db" else value  # takes the opening, which is speech here
        assert not np.array_equal(enhance(method, noisy, **{field.name: value}), default), field.name
