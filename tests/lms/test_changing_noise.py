"""Events, learnt noise shapes and late reverberation."""

from dataclasses import replace

import lms_helpers
import numpy as np
import pytest
import soundfile
from core_helpers import voice
from pystoi import stoi
from scipy import signal

from lmsenh.dsp import RATE
from lmsenh.lms.corpus import noise_shapes
from lmsenh.lms.corpus.features import band_to_bin
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.default.terms import events
from lmsenh.lms.default.terms.reverberation import decayed
from lmsenh.method import Recording

NONE = np.empty((0, 81), np.float32)


def snr(clean, audio):
    return 10 * np.log10(np.sum(clean**2.0) / np.sum((audio - clean) ** 2.0))


def melody(samples, seed=0):
    """Struck notes of a few pitches above a speaker's, three a second."""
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


def test_an_update_is_that_of_nmf_under_the_kl_divergence(monkeypatch):
    monkeypatch.setattr(events, "_STEPS", 1)
    observed, speech, noise = np.random.default_rng(0).exponential(size=(3, 20, 81)).astype("f")
    before, own = events.Factors.start(observed, speech + noise, noise[:2]), events._SHAPES
    speech, noise = before.compressed(speech), before.compressed(noise)
    (after, loudness), shapes, activations = before.fitted(speech, noise, 0), before.shapes, before.activations
    ratio = before.observed / (speech + noise + activations @ shapes)
    wanted = shapes * np.einsum("tk,tf->kf", activations, ratio) / activations.sum(axis=0)[:, None]
    np.testing.assert_allclose(after.shapes[:own], wanted[:own] / wanted[:own].sum(axis=1, keepdims=True), rtol=1e-4)
    np.testing.assert_array_equal(after.shapes[own:], shapes[own:])
    np.testing.assert_allclose(after.activations, activations * np.einsum("tf,kf->tk", ratio, shapes), rtol=1e-4)
    regions = band_to_bin(events._REGIONS, 81)
    gains = ((ratio * speech) @ regions.T / (speech @ regions.T) + events._GAIN_PRIOR) / (1 + events._GAIN_PRIOR)
    np.testing.assert_allclose(loudness, (gains @ regions * speech).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("sounds_in_pauses", [True, False])
def test_a_shape_is_noise_only_if_it_sounds_in_pauses(sounds_in_pauses):
    rng, frames = np.random.default_rng(0), np.arange(400)[:, None]
    talks = frames % 100 < 60
    speech, noise = np.float32(talks * rng.uniform(0.5, 2, (400, 81))) + 1e-6, np.full((400, 81), 1e-4, "f")
    extra = np.float32(100 * (np.arange(81) % 20 == 7) * (frames % 14 < 7) * (talks | sounds_in_pauses))
    factors = events.Factors.start(speech + noise + extra, speech + noise, NONE)
    factors = factors.fitted(factors.compressed(speech), factors.compressed(2 * noise), 0)[0]
    found = [
        (factors.activations * kept @ factors.shapes)[extra > 0].mean() / factors.compressed(extra)[extra > 0].mean()
        for kept in (1, factors.independence(np.float32(~talks[:, 0])))
    ]
    assert found[0] > 0.5 and (found[1] > 0.5 if sounds_in_pauses else found[1] < 0.001)


def claps(samples, decay_ms):
    """Bursts of noise with a peak of 1, every 0.75 s from 0.4 s on."""
    burst = signal.lfilter(
        *signal.butter(1, (700, 4000), "band", fs=RATE), np.random.default_rng(0).normal(size=samples)
    )
    burst *= np.exp(-((np.arange(samples) - 6400) % 12000) / (decay_ms * RATE / 1000)) * (np.arange(samples) >= 6400)
    return burst / np.abs(burst).max()


@pytest.mark.parametrize("decay_ms", [5, 30])
def test_claps_in_a_pause_fall_by_6_db_and_the_speech_stays(real_lms, dev_sentences, decay_ms):
    first, second = dev_sentences["1867"], dev_sentences["4640"]
    pause = slice(len(first), len(first) + 3 * RATE)
    audio = np.concatenate([first, 0.4 * claps(3 * RATE, decay_ms), second])
    audio += np.random.default_rng(1).normal(0, 3e-4, len(audio))
    output = enhanced(real_lms(), audio)
    assert audio[pause].var() > 4 * output[pause].var()
    assert snr(np.delete(audio, pause), np.delete(output, pause)) > 15


def test_music_is_removed_and_not_spared(real_lms, dev_speech):
    """Against the background alone. Without the events, the reverberation would take the notes' decay."""
    music = melody(len(dev_speech))
    noisy = dev_speech + music * dev_speech.std() / music.std()
    found, without = real_lms().enhance(noisy[:, None]), enhanced(real_lms(events=False, reverberation=False), noisy)
    assert found.details["noise_confidence"] == 1
    assert snr(dev_speech, found.audio) > max(snr(dev_speech, without) + 3, 8)


def test_the_events_take_music_that_the_background_leaves(real_lms, dev_sentences):
    on, off, gains = real_lms(), real_lms(events=False), []
    for seed, speech in enumerate(dev_sentences.values()):
        music = melody(len(speech), seed)
        noisy = speech + music * speech.std() / music.std()
        gains.append(snr(speech, enhanced(on, noisy)) - snr(speech, enhanced(off, noisy)))
    assert np.mean(gains) > 3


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


def test_learnt_shapes_help_with_their_noise_and_do_no_harm_with_another(real_lms, dev_speech, monkeypatch):
    """The utterance has fewer shapes of its own than the melody has notes."""
    monkeypatch.setattr(events, "_SHAPES", 2)
    plain, learnt = real_lms(), real_lms()
    shapes = noise_shapes.fit_shapes([noise_shapes.log_spectra(melody(5 * RATE, seed=1))], 16)
    learnt.corpus = replace(learnt.corpus, noise_shapes=shapes)
    for noise, least_gain in (melody(len(dev_speech)), 0.3), (np.random.default_rng(0).normal(size=3 * RATE), -0.2):
        noisy = dev_speech + noise * dev_speech.std() / noise.std()
        assert snr(dev_speech, enhanced(learnt, noisy)) > snr(dev_speech, enhanced(plain, noisy)) + least_gain


@pytest.mark.parametrize("key", ["3664-178355-0000", "3526-176653-0005"])
def test_short_syllables_and_first_sibilants_are_no_impulses_or_events(real_lms, test_data, key):
    speaker, chapter, _ = key.split("-")
    speech = soundfile.read(test_data / f"LibriSpeech/train-clean-5/{speaker}/{chapter}/{key}.flac", 8 * RATE)[0]
    without = enhanced(real_lms(events=False, impulses=False), speech)
    assert snr(without, enhanced(real_lms(), speech)) > 20
