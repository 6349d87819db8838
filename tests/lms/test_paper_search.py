"""The fast likelihoods and search against plain_lms, on corpora drawn from small random GMMs."""

import numpy as np
import plain_lms as plain
import pytest

from lmsenh.dsp.gmm import Gmm, powers
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.paper.iteration import smooth_channel, smooth_in_time
from lmsenh.lms.paper.likelihood import Levels, match_likelihoods, mismatch_likelihoods
from lmsenh.lms.paper.lognormal import density_weights, to_linear, to_log
from lmsenh.lms.paper.longest import (
    Compensation,
    LinearCorpus,
    Shortlists,
    band_mismatch,
    band_mixtures,
    frame_mismatch,
    longest_matches,
)
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.paper.shortlist import Guess, frame_likelihoods, pools
from lmsenh.lms.scan import STEP

PAPER = PaperSettings(candidates=4, paper_pool=4, paper_longest_frames=40, paper_scan_steps=6)
LONGEST = PAPER.paper_longest_frames
BANDS = 11  # not a whole number of vectors
GRIDS = [(11, 15), (4, 3), (11, 1), (1, 4)]


def gaussians(rng, *shape, level=0.0, spread=1.5, variance=0.5):
    """(2, *shape, BANDS): means and variances."""
    size = (*shape, BANDS)
    return np.stack([rng.normal(level, spread, size), variance * rng.uniform(0.3, 1, size)])


def draw(rng, gaussian):
    return rng.normal(gaussian[0], np.sqrt(gaussian[1]))


def corpus_of(gmm, labels, starts):
    """The GMM's weights are the labels' frequencies, which is eq. 5's uniform prior over corpus frames."""
    gmm = Gmm(np.bincount(labels) / len(labels), *gmm)
    return Corpus(gmm, gmm, None, np.array(starts), labels.astype(np.uint16), None, None)


def compensation(rng, frames, is_first):
    if is_first:
        return Compensation(np.zeros(BANDS), np.zeros((2, frames, BANDS), np.float32))
    return Compensation(rng.uniform(-1, 0, BANDS), to_linear(*gaussians(rng, frames, level=-3, spread=0.5)))


def plain_corpus(gmm, labels, model):
    """(2, positions, frames, BANDS): each corpus frame's Gaussian, compensated for each input frame."""
    return np.array(plain.compensated(gmm[:, labels, None], model.channel, model.noise.astype(float)))


def noisy(rng, speech, shift, noise):
    return np.logaddexp(draw(rng, speech) + shift, draw(rng, np.broadcast_to(noise[:, None], speech.shape))).astype("f")


def unlimited(positions):
    return Shortlists(positions, np.full(positions.shape, 1000))


def test_the_log_normal_approximation_follows_eq_11_to_16():
    rng = np.random.default_rng(0)
    speech, noise, y = gaussians(rng, 13), gaussians(rng), rng.normal(0, 2, (5, BANDS))
    np.testing.assert_allclose(to_linear(*speech), plain.linear(speech), rtol=1e-6)
    np.testing.assert_allclose(to_log(to_linear(*speech)), speech, atol=1e-5)
    weights = density_weights(np.ascontiguousarray(to_linear(*speech).swapaxes(1, 2)), to_linear(*noise))
    expected = plain.log_density(y[:, None], plain.compensated(speech, 0, plain.linear(noise))).sum(axis=2)
    np.testing.assert_allclose(powers(y) @ weights, expected, rtol=1e-4)


@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_match_likelihoods_are_eq_3(grid):
    rng = np.random.default_rng(grid)
    speech, noises = gaussians(rng, 5, 6), gaussians(rng, 2, spread=0.5)
    y = noisy(rng, speech[:, 0], rng.uniform(-6, -1, BANDS), noises[:, 1] - [[2], [0]])
    fast = match_likelihoods(np.tile(y, (5, 1, 1)), to_linear(*speech), to_linear(*noises), Levels(*grid, 2), 3, 4)
    assert fast.shape == (5, 3, 4, 2, grid[0])
    for candidate, t, n, kind in np.ndindex(fast.shape[:4]):
        fit = plain.match(y[t : t + n + 1], speech[:, candidate, t : t + n + 1], [noises[:, kind]], grid)
        by_gain = fast[candidate, t, n, kind]
        assert by_gain.max() == pytest.approx(fit.likelihood, rel=1e-4, abs=2e-3)
        assert by_gain[round(fit.g / plain.STEP)] == pytest.approx(by_gain.max(), abs=2e-3)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_mismatch_likelihoods_are_eq_5_for_up_to_six_gaussians(grid, is_first):
    rng = np.random.default_rng(grid)
    gmm, noises, model = gaussians(rng, 6), gaussians(rng, 2, spread=0.5), compensation(rng, 5, is_first)
    labels = np.array([0, 0, 0, 1, 2, 2, 3, 4, 5])
    y = noisy(rng, gmm[:, rng.choice(labels, 5)], rng.uniform(-2, 0, BANDS), noises[:, 0] - [[2], [0]])
    linear = LinearCorpus.of(corpus_of(gmm, labels, [0, 9]), 6)
    fast = mismatch_likelihoods(
        y, linear.mixture_weights, model.filtered(linear.mixtures), model.noise, to_linear(*noises), Levels(*grid, 2), 4
    )
    corpus = plain_corpus(gmm, labels, model)
    for t in range(5):
        for end in range(t + 1, min(t + 4, 5) + 1):
            expected = plain.mismatch(y[t:end], corpus[:, :, t:end], noises.swapaxes(0, 1), grid)
            assert fast[t, end - t - 1] == pytest.approx(expected, rel=1e-4, abs=2e-3)


def test_merging_a_large_gmm_keeps_each_bands_mean_and_variance():
    rng = np.random.default_rng(0)
    gmm = Gmm(rng.dirichlet(np.ones(100)), *gaussians(rng, 100))
    weights, means, variances = band_mixtures(gmm, 6)
    np.testing.assert_allclose(weights.sum(axis=0), 1, rtol=1e-5)
    np.testing.assert_allclose((weights * means).sum(axis=0), gmm.weights @ gmm.means, atol=1e-5)
    squares = gmm.weights @ (gmm.variances + gmm.means**2)
    np.testing.assert_allclose((weights * (variances + means**2)).sum(axis=0), squares, rtol=1e-5)


@pytest.mark.parametrize(("seed", "grid", "is_first"), [(0, (3, 3), True), (1, (4, 1), True), (2, (2, 3), False)])
def test_given_all_positions_the_fast_search_finds_the_plain_searchs_segments(seed, grid, is_first):
    rng = np.random.default_rng(seed)
    frames = 15
    gmm, noises = gaussians(rng, 6), gaussians(rng, 2, level=-1, spread=0.5)
    model = compensation(rng, frames, is_first)
    # A shortlist cannot set the corpus's first frames against the later frames of a stretch, so those match nothing.
    gmm[0, 5] = 9
    labels = np.concatenate([[5] * STEP, rng.permutation(np.arange(17) % 5)])
    starts = [*range(STEP + 1), STEP + 7, STEP + 17]
    spoken = np.concatenate([labels[STEP + 3 : STEP + 13], rng.integers(0, 5, frames - 10)])  # runs over an end
    y = noisy(rng, gmm[:, spoken], model.channel + rng.uniform(-1, -0.5, BANDS), noises[:, 1] - [[1], [0]])
    everything, linear = np.tile(np.arange(len(labels)), (4, 1)), LinearCorpus.of(corpus_of(gmm, labels, starts), 6)
    search = y, linear, model, to_linear(*noises), Levels(*grid, 2)
    fast = longest_matches(*search, unlimited(everything), band_mismatch(*search, LONGEST))
    corpus = plain_corpus(gmm, labels, model)
    for t, (position, length) in enumerate(zip(fast.positions, fast.lengths, strict=True)):
        expected = plain.longest_match(y[t:], corpus[:, :, t:], starts, noises.swapaxes(0, 1), grid)
        span = np.arange(length)
        assert length == expected.length
        assert labels[position + span].tolist() == labels[expected.position + span].tolist()  # equal sequences tie
        assert fast.posteriors[t] == pytest.approx(expected.posterior, abs=1e-3)
        speech = corpus[:, position + span, t + span]
        explained = plain.compensated(speech, fast.gains[t] + fast.channels[t], fast.noises[:, t])
        assert plain.log_density(y[t + span], explained).sum() == pytest.approx(expected.fit.likelihood, abs=0.01)
    assert fast.lengths.max() >= 4


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_ends_a_segment_where_it_stops_matching_or_leaves_the_shortlist(seed):
    rng = np.random.default_rng(seed)
    gmm, labels = gaussians(rng, 64, level=2, spread=2.5, variance=0.1), rng.integers(0, 64, 200)
    linear, model = LinearCorpus.of(corpus_of(gmm, labels, [0, 200]), 6), compensation(rng, 48, True)
    y = draw(rng, gmm[:, np.concatenate([labels[50:80], (labels[80:98] + 1) % 64])]).astype("f")
    likeliest = frame_likelihoods(Guess(y, model.noise), linear, PAPER)[1]
    expected = plain.log_density(y[:, None], gmm).sum(axis=2).max(axis=1)
    np.testing.assert_allclose(likeliest, expected, atol=0.1)
    mismatch = frame_mismatch(likeliest - PAPER.paper_mismatch_penalty, LONGEST)
    assert mismatch[5, 9] == pytest.approx((likeliest[5:15] - PAPER.paper_mismatch_penalty).sum(), rel=1e-5)

    search = y, linear, model, to_linear(*gaussians(rng, 2, level=-5)), Levels(2, 1, 2)
    positions = 50 + STEP * np.arange(12)[:, None]
    assert longest_matches(*search, unlimited(positions), mismatch).lengths[:20].tolist() == list(range(30, 10, -1))
    short = Shortlists(positions, np.full((12, 1), 12))
    assert longest_matches(*search, short, mismatch).lengths[:8].tolist() == [12, 11, 10, 9] * 2


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_segment_is_found_with_its_noise_and_channel(seed):
    rng = np.random.default_rng(seed)
    frames, planted = 72, 1234
    gmm, labels = gaussians(rng, 64, level=2, spread=2.5, variance=0.1), rng.integers(0, 64, 3000)
    corpus, model = corpus_of(gmm, labels, range(0, 3001, 500)), compensation(rng, frames, True)
    noises = gaussians(rng, 2, spread=0, variance=0.1)
    noises[0, 1] += np.linspace(1, -2, BANDS)
    shift = plain.STEP * (3 + rng.permutation(BANDS) % 5)  # a gain of -6 dB, and a channel that takes up to 8 dB more
    noise = noises[:, 1] + [[np.log(1 - np.exp(2 * plain.STEP))], [0]]
    y = noisy(rng, gmm[:, labels[planted : planted + frames]], shift, noise)

    rough = np.full(BANDS, shift.mean()), to_linear(*noises[:, 1])[:, None] + model.noise  # all that the scan is told
    linear = LinearCorpus.of(corpus, 6)
    listed = pools(frame_likelihoods(Guess.of(y, *rough), linear, PAPER)[0], corpus, PAPER)
    search = y, linear, model, to_linear(*noises), Levels(11, 15, 2)
    found = longest_matches(*search, unlimited(listed), band_mismatch(*search, LONGEST))

    inside = np.arange(frames - 12)
    np.testing.assert_array_equal(found.positions[inside], planted + inside)
    assert (found.lengths[inside] >= np.minimum(LONGEST, frames - inside) - 4).all()
    assert found.lengths.max() == LONGEST and (found.lengths <= frames - np.arange(frames)).all()
    assert found.posteriors[inside].min() > 0.999
    np.testing.assert_allclose(found.gains.mean() + smooth_channel(found), shift, atol=-plain.STEP / 2)
    power = smooth_in_time(found, found.noises[0]).mean(axis=0)
    np.testing.assert_allclose(np.log(power), np.log(plain.linear(noise)[0]), atol=-plain.STEP)
