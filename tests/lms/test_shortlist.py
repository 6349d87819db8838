"""The ranking of the paper's shortlist against plain numpy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.fft import dct

from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.paper import shortlist
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.scan import STEP

SETTINGS = PaperSettings(candidates=3, paper_scan_steps=5)
BANDS, WINDOW, FRAMES = 27, 20, 30
TAPER = np.sin(np.pi * (np.arange(WINDOW) + 0.5) / WINDOW) ** 2


@pytest.fixture(params=range(3))
def scene(request):
    """A corpus, a guess at its frames from 100 in weak noise, and pools whose fifth entry is the right one."""
    rng = np.random.default_rng(request.param)
    features = rng.normal(0, 2, (400, BANDS)).astype(np.float16)
    noise, channel = rng.uniform(0.01, 0.1, (2, FRAMES, BANDS)), rng.uniform(-1, 1, BANDS)
    y = np.log(np.exp(features[100 : 100 + FRAMES] + channel) + noise[0] * rng.uniform(0.5, 2, noise.shape[1:]))
    pool = rng.integers(150, 380, (-(-FRAMES // STEP), 30))
    pool[:, 4] = 100 + STEP * np.arange(len(pool))
    return (
        Corpus(None, None, None, np.array([0, 140, 400]), np.zeros(400), features, None),
        shortlist.Guess.of(y, channel, noise),
        pool,
    )


def plain_distance(y, noise, speech):
    errors = y - np.log(np.exp(speech.astype(float)) + noise)
    cepstra, taper = dct(errors, norm="ortho")[:, :13] * np.sqrt(np.minimum(np.arange(1, 14), 8)), TAPER[: len(y)]
    cepstra[:, 0] -= SETTINGS.paper_gain_tolerance * np.average(cepstra[:, 0], weights=taper)
    slopes = sum(
        taper[t] * np.sum((cepstra[t + 1 : t + 3].sum(axis=0) - cepstra[t - 2 : t].sum(axis=0)) ** 2)
        for t in range(2, len(y) - 2)
    )
    return taper @ np.sum(cepstra**2, axis=1) + SETTINGS.paper_slope_weight * slopes


def test_distances_are_those_of_tapered_cepstra_and_their_slopes(scene):
    corpus, guess, pool = scene
    fast = shortlist.distances(guess, corpus, pool[:, :6], SETTINGS)
    for w, i in np.ndindex(fast.shape):
        y, noise = guess.y[w * STEP :][:WINDOW], guess.noise[0, w * STEP :][:WINDOW]
        expected = plain_distance(y, noise, corpus.features[pool[w, i] :][: len(y)])
        assert fast[w, i] == pytest.approx(expected, rel=1e-3, abs=0.01)


def test_the_consensus_is_the_weighted_mean_of_the_segments_over_each_frame(scene):
    corpus, _, pool = scene
    found = np.random.default_rng(0).uniform(10, 12, pool.shape)
    weights = np.exp(-SETTINGS.paper_vote_sharpness * found / found.min(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    for t, mean in enumerate(shortlist.consensus(corpus, pool, found, SETTINGS)):
        offsets = t - STEP * np.arange(len(pool))
        over = (offsets >= 0) & (offsets < WINDOW)
        frames = corpus.features[pool[over] + offsets[over, None]].reshape(-1, BANDS).astype(float)
        expected = np.average(frames, axis=0, weights=(weights[over] * TAPER[offsets[over], None]).ravel())
        np.testing.assert_allclose(mean, expected, atol=1e-3)


def test_the_vote_counts_only_where_the_noise_masks_the_speech():
    y, vote = np.full((1, 2), 1.0), np.zeros((1, 2))
    noise = np.array([[[1e-6, 1e6]]] * 2)
    np.testing.assert_allclose(shortlist.unmasked(shortlist.Guess(y, noise), vote).y, [[1, 0]], atol=1e-4)


@pytest.mark.parametrize("voters", [0, 1, 24])
def test_the_true_segment_heads_the_shortlist(scene, voters):
    corpus, guess, pool = scene
    guess = shortlist.Guess(guess.y[:24], guess.noise[:, :24])
    listed = shortlist.shortlists(guess, corpus, pool[:6], replace(SETTINGS, paper_voters=voters, paper_beam=1e6))
    assert listed.positions[:, 0].tolist() == pool[:6, 4].tolist()
    assert all(len(set(row)) == 3 for row in listed.positions) and listed.frames.min() >= WINDOW


def test_a_neighbours_match_is_continued_and_its_distant_rivals_are_dropped(scene):
    corpus, guess, pool = scene
    guess, lacking = shortlist.Guess(guess.y[:24], guess.noise[:, :24]), pool[:6].copy()
    lacking[2:5, 4] = 200
    listed = shortlist.shortlists(guess, corpus, lacking, SETTINGS)
    assert listed.positions[:, 0].tolist() == pool[:6, 4].tolist() and not listed.frames[:, 1:].any()


def test_no_continuation_leaves_its_utterance():
    corpus = Corpus(None, None, None, np.array([0, 140, 400]), None, None, None)
    found = shortlist.continuations(corpus, np.array([120, 141, 300]), replace(SETTINGS, paper_continuation_steps=1))
    assert found.tolist() == [[120, 120, 120], [141, 141, 296], [145, 300, 300]]


@pytest.mark.parametrize("joint", [16, 24, 32, 64])
def test_a_segment_stays_on_the_shortlist_for_as_long_as_it_matches(joint):
    """The input is corpus frames from 100, and from the joint on those from 300."""
    rng, settings = np.random.default_rng(joint), PaperSettings(candidates=2, paper_voters=0)
    features, t = rng.normal(0, 2, (400, BANDS)).astype(np.float16), np.arange(80)
    y = features[np.where(t < joint, 100, 300) + t] + rng.normal(0, 0.1, (80, BANDS))
    guess = shortlist.Guess(y.astype(np.float32), np.zeros((2, *y.shape), np.float32))
    corpus = Corpus(None, None, None, np.array([0, 400]), np.zeros(400), features, None)
    listed = shortlist.shortlists(guess, corpus, t[::STEP, None] + [100, 300], settings)
    assert listed.positions[0, 0] == 100
    # The last window that it keeps has the joint in its second half.
    assert listed.frames[0, 0] == min(joint + STEP, settings.paper_longest_frames + STEP)
