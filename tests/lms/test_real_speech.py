"""LMS on a few minutes of real speech."""

import itertools

import numpy as np
import pytest
import soxr
from pystoi import stoi
from scipy import signal

import lmsenh
from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.features import HOP


@pytest.fixture(scope="module")
def scene(real_lms, dev_speech):
    """A loader of the model, clean speech, and that speech in white noise at 5 dB."""
    noise = np.random.default_rng(0).standard_normal(len(dev_speech), np.float32) * dev_speech.std() * 0.56
    return real_lms, dev_speech, (dev_speech + noise)[:, None]


def test_the_default_brings_audio_and_features_closer_to_the_clean_speech(scene):
    load, clean, noisy = scene
    result, wanted = load().enhance(noisy), kaldi_mfcc.mfcc(clean)
    assert np.var(result.audio - clean) < 0.4 * np.var(noisy[:, 0] - clean)
    assert stoi(clean, result.audio, RATE) > stoi(clean, noisy[:, 0], RATE)
    assert (
        np.var(result.features - wanted, axis=0).sum()
        < 0.8 * np.var(kaldi_mfcc.mfcc(noisy[:, 0]) - wanted, axis=0).sum()
    )


def test_clean_speech_passes_nearly_unchanged(scene):
    load, clean, _ = scene
    assert stoi(clean, load().enhance(clean[:, None]).audio, RATE) > 0.99


@pytest.mark.parametrize(
    ("search", "output"),
    list(itertools.product(["windows", "longest"], ["posterior", "wiener", "corpus", "corpus-phase"])),
)
def test_every_search_and_output_follows_the_speech(scene, search, output):
    load, clean, noisy = scene
    result = load(search=search, output=output, features="corpus", candidates=4, iterations=1).enhance(noisy)
    loudness = [np.sqrt(np.square(audio).reshape(-1, 1600).mean(axis=1)) for audio in (clean, result.audio)]
    assert np.corrcoef(loudness)[0, 1] > 0.7
    assert result.deltas.shape == (len(kaldi_mfcc.frames(clean)), 26)
    assert [match["start"] for match in result.details["matches"][1:]] == [
        match["end"] for match in result.details["matches"][:-1]
    ]


def test_without_a_channel_all_bands_share_one_gain(scene):
    load, _, noisy = scene
    assert len(set(load(channel=False).enhance(noisy).details["iterations"][-1]["channel_db"])) == 1


@pytest.mark.parametrize("iterations", [2, 20])
def test_the_band_above_a_telephone_line_is_filled_on_request_where_the_speech_had_it(scene, iterations):
    load, clean, _ = scene
    method = load(iterations=iterations, fill_empty_bands=True)
    narrow = soxr.resample(soxr.resample(clean, RATE, 8000), 8000, RATE)
    wanted, left, filled = (
        10 * np.log10(power(Stft(512, 160, 512).analyse(audio))[:, 150:220].mean(axis=1))
        for audio in (clean, narrow, method.enhance(narrow[:, None]).audio)
    )
    assert np.mean(wanted - left) > 30
    assert 0 < np.mean(wanted - filled) < 18
    assert np.corrcoef(wanted, filled)[0, 1] > 0.6


def test_a_corpus_utterance_is_found_and_each_iteration_is_nearer_its_channel(real_lms):
    """That holds of eq. 9 as printed. Weighted by SNR, every iteration is nearer than the best of those."""
    method = real_lms(search="longest", candidates=4, iterations=4, paper_weight_by_snr=False)
    corpus, front, rng = method.corpus, method.front, np.random.default_rng(0)
    response = signal.butter(1, (500, 3000), "band", fs=RATE)
    speech = signal.lfilter(*response, corpus.samples(np.array(0), 0, 400 * HOP))
    noise = signal.lfilter([1], [1, -0.7], rng.standard_normal(len(speech)))
    noise *= 10**-0.5 * speech.std() / noise.std()
    channel = np.log(front.bank @ np.abs(signal.freqz(*response, front.stft.bins, include_nyquist=True)[1]) ** 2)
    y, true_noise = (
        front.log_mel(front.density(front.stft.analyse(np.float32(x))))[:400] for x in (speech + noise, noise)
    )

    passes = method.paper_search.explain(y).passes
    is_heard = np.exp(y).mean(axis=1) > 3 * np.exp(true_noise).mean()
    assert np.mean((passes[-1].best_frames() == np.arange(400))[is_heard]) > 0.95
    channel_errors = [np.std(found.channel - channel) for found in passes]
    noise_errors = [np.sqrt(np.mean((found.noise_mean - true_noise.mean(axis=0)) ** 2)) for found in passes]
    assert (np.diff(channel_errors) < 0).all()
    assert max(noise_errors) < 0.6  # 2.6 dB. Eq. 18 only adds, so a noise that starts right ends a little high

    weighted = real_lms(search="longest", candidates=4, iterations=4).paper_search.explain(y).passes
    assert np.mean((weighted[-1].best_frames() == np.arange(400))[is_heard]) > 0.95
    assert max(np.std(found.channel - channel) for found in weighted) < min(channel_errors)


def test_the_preset_for_neural_recognisers_leaves_most_of_one_channel_as_it_is(scene):
    noisy = scene[2][:, 0]
    full, gentle = (lmsenh.load("lms", preset).enhance(noisy) - noisy for preset in ("default", "neural"))
    assert 0.3 < gentle.std() / full.std() < 0.5 and np.corrcoef(full, gentle)[0, 1] > 0.99
