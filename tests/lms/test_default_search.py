"""The default search and the posterior estimates, against plain versions of their formulas."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import logistic

from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.default import blending, gains, logmax, matching
from lmsenh.lms.default.additive import Gaussian, separate
from lmsenh.lms.default.terms import harmonics
from lmsenh.lms.method import EnhanceSettings
from lmsenh.lms.scan import STEP

DEFAULT = EnhanceSettings()
WINDOW = 5 * STEP


def law(mean, variance):
    return logistic(mean, np.sqrt(3 * variance) / np.pi)


def louder_of(y, speech, noise):
    return np.log(speech.pdf(y) * noise.cdf(y) + noise.pdf(y) * speech.cdf(y))


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("bands", "count"), [(24, 8), (50, 13)])
def test_the_table_is_the_density_of_the_louder_source(bands, count):
    rng = np.random.default_rng(bands)
    y, means, priors = normal(rng, 40, bands) / 2, normal(rng, 40, 3, bands) / 2, normal(rng, 3)
    variance, gmm = (
        np.ones(bands, np.float32),
        Gmm(None, normal(rng, count, bands) / 2, 1 + normal(rng, count, bands) ** 2),
    )
    noise = logmax.NoiseTerms.of(y, means, variance, priors)
    plain = louder_of(y[:, None, None], law(gmm.means, gmm.variances), law(means[:, :, None], variance)).sum(axis=3)
    table = np.concatenate(list(logmax.score_tables(y, noise, gmm)))
    # rough_exp is off by up to 3%, which moves a band's ln F by (1 - F) times that: by half of it on the mean.
    np.testing.assert_allclose(table, plain + priors[:, None], atol=0.03 / 2 * bands)
    scores, states = logmax.best_states(y, noise, gmm)
    assert np.array_equal(scores, table.max(axis=1))
    assert np.array_equal(states, table.argmax(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_separation_matches_a_fine_integral(seed):
    rng = np.random.default_rng(seed)
    y, speech, noise = (
        normal(rng, 4, 9),
        Gaussian(2 * normal(rng, 4, 9), np.float32(1.5)),
        Gaussian(normal(rng, 4, 9), 0.7),
    )
    ratios = np.linspace(-30, 30, 6001)[:, None, None]
    x, n = y - np.logaddexp(0, -ratios), y - np.logaddexp(0, ratios)
    weights = law(speech.mean, speech.variance).pdf(x) * law(noise.mean, noise.variance).pdf(n)
    weights /= weights.sum(axis=0)
    found = separate(y, speech, noise)
    for posterior, values in (found.speech, x), (found.noise, n):
        mean = (weights * values).sum(axis=0)
        # A node's weight has two rough_exp, so it is off by up to 6%. That moves a mean by at most 6% of the mean
        # absolute deviation.
        assert (np.abs(posterior.mean - mean) < 0.06 * (weights * np.abs(values - mean)).sum(axis=0) + 1e-3).all()
        np.testing.assert_allclose(posterior.mean, mean, atol=0.04)
        np.testing.assert_allclose(posterior.variance, (weights * (values - mean) ** 2).sum(axis=0), atol=0.06)
    np.testing.assert_allclose(found.share, (weights * np.exp(x - y)).sum(axis=0), atol=0.01)


@pytest.fixture
def planted():
    """Corpus frames from 100 on, 0.3 louder, in weak noise. Each window's first candidate is the true one."""
    rng = np.random.default_rng(0)
    features = (2 * normal(rng, 400, 24)).astype(np.float16)
    ones = np.ones(24, np.float32)
    corpus = SimpleNamespace(features=features, first_band=0, frame_variance=ones, power=ones)
    y = features[100:150].astype(np.float32) + 0.3
    true = 100 + np.arange(STEP - WINDOW, len(y), STEP)
    positions = np.column_stack([true, rng.integers(200, 380, (len(true), 5))])
    noise = logmax.NoiseTerms.of(y, np.full((len(y), 1, 24), -9, np.float32), corpus.frame_variance, np.zeros(1))
    candidates = matching.Candidates.of(positions, WINDOW, np.zeros(400, np.uint16), np.zeros((len(y), 1), np.uint8))
    return corpus, y, matching.rescore(y, corpus, candidates, noise, DEFAULT.match_stride)


def test_rescoring_finds_the_planted_segment_and_its_gain(planted):
    corpus, y, candidates = planted
    assert not candidates.scores.argmax(axis=1).any()
    np.testing.assert_allclose(candidates.gains[:, 0], 0.3, atol=0.15)
    speech = matching.average(corpus, candidates)
    np.testing.assert_allclose(speech.mean, y, atol=0.2)


@pytest.mark.parametrize(("first", "bands", "stride"), [(0, 40, 1), (3, 9, 2), (21, 19, 3)])
def test_scores_and_votes_in_any_bands_against_their_formulas(first, bands, stride, monkeypatch):
    rng = np.random.default_rng(bands)
    monkeypatch.setattr(matching, "_GAIN_PRECISION", 1e6)
    features, variance = normal(rng, 99, 40).astype(np.float16), np.ones(bands, np.float32)
    corpus = SimpleNamespace(features=features, first_band=first, frame_variance=variance)
    y, means, priors = normal(rng, 11, bands), normal(rng, 11, 3, bands), normal(rng, 3)
    labels, states = rng.integers(0, 7, 99, np.uint16), rng.integers(0, 3, (11, 7), np.uint8)
    found = matching.Candidates.of(rng.integers(0, 91, (4, 5)), 8, labels, states)
    found = matching.rescore(y, corpus, found, logmax.NoiseTerms.of(y, means, variance, priors), stride)
    scores, votes = np.zeros((4, 5)), np.zeros((11, 3))
    for (w, i), position in np.ndenumerate(found.positions):
        for count, t in enumerate(range(max(found.firsts[w], 0), min(found.firsts[w] + 8, 11))):
            frame = position + t - found.firsts[w]
            state = states[t, labels[frame]]
            speech = law(features[frame, first : first + bands].astype(float), matching._VARIANCE_SCALE)
            score = louder_of(y[t], speech, law(means[t, state], 1)).sum() + priors[state]
            scores[w, i] += stride * score * (count % stride == w % stride)
            votes[t, state] += found.weights(matching._LIKELIHOOD_EXPONENT)[w, i] * found.taper[t - found.firsts[w]]
    np.testing.assert_allclose(*(each - each[:, :1] for each in (found.scores, scores)), atol=1.5)
    np.testing.assert_allclose(matching.state_shares(found, 3), votes / votes.sum(axis=1, keepdims=True), atol=1e-5)


def test_a_blend_fills_masked_bands_from_those_that_are_heard(planted):
    corpus, y, candidates = planted
    undecided = replace(candidates, scores=0 * candidates.scores)
    heard = np.broadcast_to(np.arange(24) % 6 < 3, y.shape)
    sureness = np.float32([0, 100])
    errors = [
        np.abs(blending.blend(corpus, undecided, y * heard, sure * heard, DEFAULT) - y)[~heard].mean()
        for sure in sureness
    ]
    assert errors[1] < 0.2 < 1 < errors[0]


def plain_blend(features, candidates, target, precision, settings):
    """Kalman's update in each window and region, on the covariance itself."""
    length, bands = target.shape
    regions = np.split(np.arange(bands), np.arange(1, settings.blend_regions) * bands // settings.blend_regions)
    region_of = np.concatenate([np.full(len(region), index) for index, region in enumerate(regions)])
    total, cover = np.zeros(target.shape), np.zeros((length, 1))
    for w, weights in enumerate(candidates.weights(blending._LIKELIHOOD_EXPONENT)):
        frames = (w + 1) * STEP + np.arange(-candidates.window, 0)
        inside = np.flatnonzero((frames >= 0) & (frames < length))
        frames, taper = frames[inside], candidates.taper[inside, None]
        matches = features[candidates.positions[w, :, None] + inside] + candidates.gains[w, :, None, None].astype(float)
        matches = matches.reshape(len(weights), -1)
        mean, covariance = (
            weights @ matches,
            blending._COVARIANCE_SCALE * np.cov(matches.T, aweights=weights, ddof=0),
        )
        for index, row in enumerate(np.eye(len(regions))):
            sure = (
                precision[frames]
                * (
                    settings.match_stride
                    * np.sqrt(taper)
                    * (inside[:, None] % settings.match_stride == w % settings.match_stride)
                    + 1e-9
                )
                * np.exp(-0.5 * ((region_of - index) / blending._REGION_WIDTH) ** 2)
            )
            change = covariance @ np.linalg.solve(covariance + np.diag(1 / sure.ravel()), target[frames].ravel() - mean)
            share = np.interp(np.arange(bands), [region.mean() for region in regions], row)
            total[frames] += taper * share * (mean + change).reshape(-1, bands)
        cover[frames] += taper
    return total / cover


@pytest.mark.parametrize(
    ("bands", "length", "count", "window", "regions", "stride"),
    [(24, 9, 40, 20, 4, 2), (37, 22, 16, 8, 1, 3), (25, 1, 1, 32, 24, 1), (9, 7, 15, 4, 3, 4)],
)
def test_a_blend_is_the_posterior_mean_under_the_matches_covariance(bands, length, count, window, regions, stride):
    rng, settings = np.random.default_rng(bands), EnhanceSettings(blend_regions=regions, match_stride=stride)
    features, shape = normal(rng, 200, 40).astype(np.float16), (len(range(STEP - window, length, STEP)), count)
    candidates = matching.Candidates(
        length,
        rng.integers(0, 160, shape),
        np.zeros((*shape, window)),
        200 * normal(rng, *shape),
        normal(rng, *shape) / 4,
    )
    target, precision = normal(rng, length, bands), 0.1 + normal(rng, length, bands) ** 2
    np.testing.assert_allclose(
        blending.blend(SimpleNamespace(features=features, first_band=3), candidates, target, precision, settings),
        plain_blend(features[:, 3 : 3 + bands], candidates, target, precision, settings),
        atol=1e-3,
    )


@pytest.mark.parametrize(("bins", "states"), [(160, 188), (13, 5)])
def test_a_combs_score_is_students_t_at_any_level(bins, states):
    rng = np.random.default_rng(bins)
    power, speech, noise = np.exp(6 * normal(rng, 3, 7, bins))
    combs = np.vstack([np.exp(rng.uniform(-4, 3, (states - 1, bins))), np.ones(bins)])
    variance = speech[:, None] * combs + noise[:, None]
    plain = (4 * np.log(variance) - 5 * np.log(variance + power[:, None] / 4)).sum(axis=2)
    np.testing.assert_allclose(
        harmonics.comb_scores(power, speech, noise, combs, 4.0), plain - plain[:, -1:], atol=0.01
    )


@pytest.mark.parametrize("pitch", [100, 200, 500])
def test_the_comb_lands_on_the_harmonics(pitch):
    rng, stft = np.random.default_rng(0), Stft(640, 160, 640)
    voice = sum(
        np.cos(2 * np.pi * pitch * n * np.arange(8000) / 16000 + rng.uniform(0, 7)) for n in range(1, 4000 // pitch)
    )
    observed = power(stft.analyse(voice + rng.normal(size=8000))) / np.square(stft.window).sum()
    flat = np.full_like(observed, 4000 / pitch)
    shaped = harmonics.Harmonics.of(observed, flat, np.ones_like(flat), 1, 3).power[10:-10].mean(axis=0)
    teeth = np.arange(1, min(8, 2000 // pitch)) * pitch // 25
    assert (shaped[teeth] > 10 * shaped[teeth + pitch // 50]).all()


def test_the_gain_rises_with_the_prior_and_with_the_input():
    ratios = np.exp(np.linspace(-5, 5, 41, dtype=np.float32))
    speech, observed = np.meshgrid(ratios, ratios, indexing="ij")
    gain = gains.expected_gain(observed, speech, np.ones_like(speech), DEFAULT)
    assert (np.diff(gain, axis=0) > 0).all()
    assert (np.diff(gain[20:], axis=1) > -1e-4).all()
    assert gain[0, 20] < 0.03 < 0.97 < gain[-1, -1] <= 1


def test_without_uncertainty_and_detail_the_filter_follows_from_wieners(monkeypatch):
    plain = EnhanceSettings(
        speech_uncertainty=0, noise_uncertainty=0, harmonics=False, noise_detail=False, gain_floor=0.1
    )
    monkeypatch.setattr(gains, "_GAIN_FRAMES", 0)
    observed, speech, noise = np.exp(2 * normal(np.random.default_rng(0), 3, 20, 30))
    speech[:], noise[0] = speech[0], 1e-4 * speech[0]
    s, n = gains._SPEECH_SCALE * speech, harmonics.NOISE_SCALE * noise
    wiener, tone = s / (s + n), gains._ROOM_TONE * s
    kept = wiener**2 + gains._RESIDUAL * wiener * (1 - wiener)
    wanted = np.maximum((kept + (1 - kept) * tone / (tone + n)) ** plain.gain_exponent, plain.gain_floor)
    np.testing.assert_allclose(gains.filter_gains(observed, speech, noise, plain), wanted, rtol=0.01)
