"""Each equation against a plain version: integrals, loops and finite differences."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from lmsenh.dolphin import lattice
from lmsenh.dolphin.conventional import index_scores
from lmsenh.dolphin.estimation import Auxiliary, Estimate, log_objective, map_step
from lmsenh.dolphin.logmax import Source, log_joint, speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm
from lmsenh.dolphin.regression import Regression
from lmsenh.dolphin.settings import StartSettings
from lmsenh.dolphin.start import find_start
from lmsenh.dolphin.vts import noisy_mixture
from lmsenh.dsp.gmm import Gmm
from lmsenh.dsp.mel import dct_matrix

BANDS, CEPSTRA, FRAMES = 12, 4, 30


def mixture(rng, count=5, size=CEPSTRA):
    parts = rng.dirichlet(np.ones(count)), rng.normal(0, 2, (count, size)), rng.uniform(0.5, 2, (count, size))
    return Gmm(*(part.astype(np.float32) for part in parts))


def problem(seed, trained_noise):
    rng = np.random.default_rng(seed)
    regression = Regression(dct_matrix(CEPSTRA, BANDS).T, rng.normal(size=BANDS), rng.uniform(0.02, 0.5, BANDS))
    one, two = (
        MfccGmm(np.log(gmm.weights), gmm.means.astype(float), gmm.variances.astype(float))
        for gmm in (mixture(rng), mixture(rng))
    )
    speech, noise = (
        Estimate(prior, regression, rng.normal(0, 4, (FRAMES, CEPSTRA)))
        for prior in (one, two if trained_noise else MfccGm(0.3))
    )
    return rng.normal(0, 2, (FRAMES, BANDS)), speech, noise, rng.normal(0, 2, (FRAMES, BANDS))


@pytest.mark.parametrize(("x", "share"), [(-2.0, 0.5), (0.3, 0.5), (3.0, 0.1), (0.3, 0.9)])
def test_equations_8_13_16_and_17_against_integrals(x, share):
    one, two = norm(0.5, 1.2), norm(-0.4, 0.7)
    speech, noise = (Source(np.array(x), np.array(each.mean()), np.array(each.var())) for each in (one, two))
    joints = one.pdf(x) * quad(two.pdf, -30, x)[0], two.pdf(x) * quad(one.pdf, -30, x)[0]
    assert np.exp([log_joint(speech, noise), log_joint(noise, speech)]) == pytest.approx(joints)
    plain = share * joints[0] / (share * joints[0] + (1 - share) * joints[1])
    assert speech_dominance(speech, noise, np.log(share / (1 - share))) == pytest.approx(plain)
    below = quad(lambda s: s * one.pdf(s), -30, x)[0] / one.cdf(x)
    assert speech.expected(np.array(plain)) == pytest.approx(plain * x + (1 - plain) * below)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_far_tails_stay_finite_and_below_the_observation(dtype):
    source = Source(np.zeros(5, dtype), np.array([-300, -20, 0, 20, 300], dtype), np.ones(5, dtype))
    half = np.full(5, 0.5, dtype)
    assert np.isfinite([source.match(half), *source.match_derivatives(half), speech_dominance(source, source)]).all()
    assert (source.expected(half) < 1e-3).all()


def test_equation_9_against_a_loop():
    observed, speech, noise, location = problem(0, trained_noise=True)
    total = 0.0
    for t, x in enumerate(observed):
        one, two = (norm(e.regression(e.cepstra[t]), np.sqrt(e.regression.variance)) for e in (speech, noise))
        share = expit(location[t])
        cases = np.log(share) + one.logpdf(x) + two.logcdf(x), np.log(1 - share) + two.logpdf(x) + one.logcdf(x)
        total += np.logaddexp(*cases).sum()
        for e in (speech, noise):
            densities = norm.logpdf(e.cepstra[t], e.prior.means, np.sqrt(e.prior.variances)).sum(axis=1)
            total += logsumexp(e.prior.log_weights + densities)
    assert log_objective(observed, speech, noise, location) == pytest.approx(total)


def test_the_untrained_gaussian_is_the_estimates_mean_and_covariance():
    cepstra = np.random.default_rng(0).normal(size=(FRAMES, CEPSTRA)) @ np.tril(np.ones((CEPSTRA, CEPSTRA)))
    plain = multivariate_normal(cepstra.mean(axis=0), np.cov(cepstra.T, bias=True))
    assert MfccGm(1e-6).log_density(cepstra) == pytest.approx(plain.logpdf(cepstra))
    assert MfccGm(0.25).expectation(np.ones((3, CEPSTRA))).precisions == pytest.approx(4)
    quadratic, step = MfccGm(1e-6).expectation(cepstra), cepstra[::-1]
    assert quadratic.change(cepstra, step) == pytest.approx(plain.logpdf(cepstra + step) - plain.logpdf(cepstra))


@pytest.mark.parametrize("which", [1, 2], ids=["mixture", "one Gaussian"])
def test_gradient_and_hessian_against_finite_differences(which):
    parts = problem(1, trained_noise=False)
    observed, source, dominance = parts[0], parts[which], expit(parts[3])
    auxiliary = Auxiliary(observed, dominance, source.prior.expectation(source.cepstra))
    gradient, curvature = auxiliary.derivatives(source)
    for index, step in enumerate(1e-5 * np.eye(CEPSTRA)):
        up, down = source.moved(step), source.moved(-step)
        slope = auxiliary.change(down, up) / 2e-5
        bend = (auxiliary.derivatives(up)[0] - auxiliary.derivatives(down)[0]) / 2e-5
        np.testing.assert_allclose(gradient[:, index], slope, rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(curvature[:, index], -bend, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("seed", "trained_noise", "located"), list(itertools.product(range(3), *[[False, True]] * 2)))
def test_the_objective_never_falls(seed, trained_noise, located):
    observed, speech, noise, location = problem(seed, trained_noise)
    location = location * located
    values = [log_objective(observed, speech, noise, location)]
    for _ in range(60):
        speech, noise = map_step(observed, speech, noise, location)
        values.append(log_objective(observed, speech, noise, location))
    assert np.diff(values).min() > -1e-6
    assert values[-1] > values[0] + 100


def test_the_regression_is_least_squares_over_all_recordings():
    rng = np.random.default_rng(0)
    cepstra = rng.normal(size=(200, CEPSTRA))
    spectra = cepstra @ rng.normal(size=(CEPSTRA, BANDS)) + rng.normal(3, 1, (200, BANDS))
    halves = (Regression.statistics(cepstra[part], spectra[part]) for part in (slice(70), slice(70, None)))
    regression = Regression.from_statistics(sum(halves))
    solution, errors, *_ = np.linalg.lstsq(np.column_stack([cepstra, np.ones(200)]), spectra)
    np.testing.assert_allclose(regression(cepstra), cepstra @ solution[:-1] + solution[-1], atol=1e-4)
    np.testing.assert_allclose(regression.variance, errors / 200, rtol=1e-4)


def test_the_tabulated_hazard_is_the_normal_distributions_at_any_distance():
    z = np.concatenate([np.random.default_rng(0).uniform(-14, 14, 5000), [-300, -12, 12, 40]])
    source = Source(2 * z, 0.0, np.float64(4))
    np.testing.assert_allclose(source.log_below, norm.logcdf(z), atol=1e-7)
    np.testing.assert_allclose(source.log_hazard, norm.logpdf(2 * z, scale=2) - norm.logcdf(z), atol=1e-7)


def test_the_compiled_lattice_against_the_equations():
    rng = np.random.default_rng(0)
    gmm, observed = mixture(rng, size=BANDS), rng.uniform(-1, 2, (FRAMES, BANDS)).astype(np.float32)
    gmm.means[:] /= 3  # within its reach
    location = rng.normal(size=observed.shape)[:, None]
    speech, noise = Source(observed[:, None], gmm.means, gmm.variances), Source(observed[:, None], 0.5, np.ones(BANDS))
    arguments = observed, expit(location - np.log(noise.hazard))[:, 0].astype("f4"), gmm.means, gmm.variances**-0.5
    plain = np.logaddexp(log_joint(speech, noise) + location, log_joint(noise, speech)).sum(axis=2)
    assert np.ptp(lattice.log_likelihoods(*arguments) - plain, axis=1).max() < 0.02
    posteriors = softmax(rng.uniform(size=plain.shape), axis=1).astype(np.float32)
    dominance = speech_dominance(speech, noise, location)
    slope, curvature = speech.match_derivatives(dominance)
    expected = np.einsum("ti,mtik->mtk", posteriors, [dominance, speech.expected(dominance), slope, -curvature])
    np.testing.assert_allclose(lattice.moments(*arguments, posteriors), expected, atol=0.02)


def test_the_start_finds_the_level_and_noise_of_data_drawn_from_its_model():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 1, (6, 40)) + np.linspace(-8, 1, 6)[:, None]
    prior = Gmm(np.full(6, 1 / 6, "f4"), means.astype("f4"), np.full((6, 40), 0.3, "f4"))
    speech = rng.normal(means[rng.integers(6, size=400)] + 2, 0.3**0.5)
    observed = np.maximum(speech, rng.normal(-1, 0.5, speech.shape)).astype(np.float32)
    start = find_start(
        observed, np.zeros_like(observed), prior, np.full((6, 6), 1 / 6, "f4"), StartSettings(start_passes=8)
    )
    assert start.channel.mean() == pytest.approx(2, abs=0.3)
    assert start.noise.mean() == pytest.approx(-1, abs=0.2)
    assert np.mean((start.speech - speech) ** 2) < 0.5 * np.mean((observed - speech) ** 2)


def test_the_conventional_m_step_against_equation_12():
    rng = np.random.default_rng(0)
    gmm, (observed, dominance) = mixture(rng, size=BANDS), rng.uniform(size=(2, FRAMES, BANDS)).astype(np.float32)
    plain = Source(observed[:, None], gmm.means, gmm.variances).match(dominance[:, None]).sum(axis=2)
    np.testing.assert_allclose(index_scores(observed, dominance, gmm), plain + np.log(gmm.weights), atol=0.15)


def test_vts_against_sampling():
    rng = np.random.default_rng(0)
    speech = Gmm(np.ones(1), np.array([[-3.0, 0, 1, 4]]), np.full((1, 4), 0.01))
    noisy, _ = noisy_mixture(speech, np.zeros(4), np.full(4, 0.02))
    drawn = np.logaddexp(rng.normal(speech.means, 0.1, (20000, 4)), rng.normal(0, 0.02**0.5, (20000, 4)))
    np.testing.assert_allclose(noisy.means[0], drawn.mean(axis=0), atol=0.01)
    np.testing.assert_allclose(noisy.variances[0], drawn.var(axis=0), rtol=0.05)
