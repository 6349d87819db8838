"""Events, learnt noise shapes and late reverberation."""

from dataclasses import replace

import lms_helpers
import numpy as np
import pytest
from core_helpers import voice
from pystoi import stoi
from scipy import signal

from lmsenh.dsp import RATE
from lmsenh.lms.corpus import noise_shapes
from lmsenh.lms.corpus.features import band_to_bin
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.default.events import Events
from lmsenh.lms.default.reverberation import decayed
from lmsenh.lms.method import EnhanceSettings
from lmsenh.method import Recording

SETTINGS = EnhanceSettings()
NONE = np.empty((0, 81), np.float32)


def snr(clean, audio):
    return 10 * np.log10(np.sum(clean**2.0) / np.sum((audio - clean) ** 2.0))


def melody(samples, seed=0):
    """Struck notes of a few pitches above a talker's, three a second."""
    time = np.arange(RATE // 3) / RATE
    pitches = np.random.default_rng(seed).choice([523, 659, 880], -(-samples // len(time)))
    notes = np.sin(2 * np.pi * np.multiply.outer(np.outer(pitches, time), [1, 2, 3])) @ [1, 0.6, 0.4]
    return (notes * np.exp(-6 * time) * (1 - np.exp(-300 * time))).ravel()[:samples].astype(np.float32)


def enhanced(method, audio):
    return method.enhance(np.float32(audio[:, None])).audio


@pytest.mark.parametrize("seed", range(3))
def test_the_tail_is_the_sum_of_the_decayed_past(seed):
    rng = np.random.default_rng(seed)
    power, decay, delay = rng.exponential(size=(30, 5)).astype("f"), rng.uniform(0.3, 0.95), int(rng.integers(1, 9))
    wanted = [(1 - decay) * sum((decay**d * power[t - d] for d in range(delay, t + 1)), np.zeros(5)) for t in range(30)]
    np.testing.assert_allclose(decayed(power, np.float32(decay), delay), wanted, rtol=1e-4, atol=1e-12)


def test_an_update_is_that_of_nmf_under_the_kl_divergence():
    observed, speech, noise = np.random.default_rng(0).exponential(size=(3, 20, 81)).astype("f")
    settings = replace(SETTINGS, event_steps=1, event_width=0.1, event_margin=1.0, event_shapes=3)
    before = Events.start(observed, speech, noise, noise[:2], settings)
    after, shapes, activations = before.refit(speech, noise), before.shapes, before.activations
    ratio = before.observed / (before.speech + before.steady + activations @ shapes)
    wanted = shapes * np.einsum("tk,tf->kf", activations, ratio) / activations.sum(axis=0)[:, None]
    np.testing.assert_allclose(after.shapes[:3], wanted[:3] / wanted[:3].sum(axis=1, keepdims=True), rtol=1e-4)
    np.testing.assert_array_equal(after.shapes[3:], shapes[3:])
    np.testing.assert_allclose(after.activations, activations * np.einsum("tf,kf->tk", ratio, shapes), rtol=1e-4)
    regions = band_to_bin(settings.speech_gain_regions, 81)
    gains = (ratio * before.speech) @ regions.T / (before.speech @ regions.T)
    gains = (gains + settings.speech_gain_prior) / (1 + settings.speech_gain_prior)
    np.testing.assert_allclose(after.speech, gains @ regions * before.speech, rtol=1e-4)


@pytest.mark.parametrize("sounds_in_pauses", [True, False])
def test_a_shape_is_noise_only_if_it_sounds_in_pauses(sounds_in_pauses):
    rng, frames = np.random.default_rng(0), np.arange(400)[:, None]
    talks = frames % 100 < 60
    speech, noise = np.float32(talks * rng.uniform(0.5, 2, (400, 81))) + 1e-6, np.full((400, 81), 1e-4, "f")
    extra = np.float32(100 * (np.arange(81) % 20 == 7) * (frames % 14 < 7) * (talks | sounds_in_pauses))
    events = Events.start(speech + noise + extra, speech, noise, NONE, SETTINGS).refit(speech, noise)
    found = [one.power()[extra > 0].mean() / 100 for one in (events, events.confirmed())]
    assert found[0] > 0.3 and (found[1] > 0.3 if sounds_in_pauses else found[1] < 0.001)


def test_music_is_removed_and_not_spared(real_lms, dev_speech):
    music = melody(len(dev_speech))
    noisy = dev_speech + music * dev_speech.std() / music.std()
    found, without = real_lms().enhance(noisy[:, None]), enhanced(real_lms(events=False), noisy)
    assert found.details["noise_confidence"] == 1
    assert snr(dev_speech, found.audio) > max(snr(dev_speech, without) + 3, 8)


def test_late_reverberation_is_removed_and_dry_speech_is_left(real_lms, dev_speech):
    time = np.arange(RATE // 2) / RATE
    response = np.random.default_rng(0).normal(0, 0.04, len(time)) * 10 ** (-3 * time / 0.6) + (time == 0)
    wet, early = (signal.fftconvolve(dev_speech, part)[: len(dev_speech)] for part in (response, response[:800]))
    on, off = real_lms(), real_lms(reverberation=False)
    assert stoi(early, enhanced(on, wet), RATE) > stoi(early, enhanced(off, wet), RATE) + 0.01
    np.testing.assert_array_equal(enhanced(on, dev_speech), enhanced(off, dev_speech))


def test_noise_recordings_add_their_shapes_to_a_model_and_change_nothing_else():
    speech = [Recording("u", "s", voice(1.0).astype("f")[:, None])]
    noise = [Recording("n", "n", melody(3 * RATE)[:, None], is_noise=True)]
    settings = TrainSettings(gaussians=2, noise_shapes=6)
    plain, learnt = lms_helpers.train(settings, speech)[0], lms_helpers.train(settings, speech, noise)[0]
    peaks = learnt.pop("noise_shapes").argmax(axis=1) * RATE / noise_shapes.STFT.size
    assert all(np.abs(peaks - pitch).min() < 25 for pitch in (523, 659, 880))
    assert learnt.keys() == plain.keys() and all(np.array_equal(learnt[name], plain[name]) for name in plain)


@pytest.mark.parametrize("frame_ms", [40, 32])
def test_learnt_shapes_help_with_their_noise_and_do_no_harm_with_another(real_lms, dev_speech, frame_ms):
    """The utterance has fewer shapes of its own than the melody has notes."""
    plain, learnt = (real_lms(filter_frame_ms=frame_ms, event_shapes=2) for _ in range(2))
    shapes = noise_shapes.fit_shapes([noise_shapes.log_spectra(melody(5 * RATE, seed=1))], 16)
    learnt.corpus = replace(learnt.corpus, noise_shapes=shapes)
    for noise, least_gain in (melody(len(dev_speech)), 0.1), (np.random.default_rng(0).normal(size=3 * RATE), -0.2):
        noisy = dev_speech + noise * dev_speech.std() / noise.std()
        assert snr(dev_speech, enhanced(learnt, noisy)) > snr(dev_speech, enhanced(plain, noisy)) + least_gain
