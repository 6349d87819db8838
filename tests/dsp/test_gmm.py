import numpy as np
import pytest
from scipy.stats import norm

from lmsenh.dsp.gmm import Gmm, fit

seeds = pytest.mark.parametrize("seed", range(4))


def mixture_and_frames(seed, count=5, frames=600):
    rng = np.random.default_rng(seed)
    gmm = Gmm(rng.dirichlet(np.full(count, 5)), rng.normal(0, 2, (count, 3)), rng.uniform(0.3, 2, (count, 3)))
    chosen = rng.choice(count, frames, p=gmm.weights)
    return gmm, rng.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32)


def densities(gmm, frames):
    return norm.pdf(frames[:, None].astype(float), gmm.means, np.sqrt(gmm.variances)).prod(axis=2)


@seeds
def test_scores_and_a_step_of_em_follow_the_plain_equations(seed):
    gmm, frames = mixture_and_frames(seed)
    joint = densities(gmm, frames) * gmm.weights
    shares = joint / joint.sum(axis=1, keepdims=True)
    posteriors, likelihoods = gmm.posteriors(frames)
    np.testing.assert_allclose(posteriors, shares, atol=1e-4)
    np.testing.assert_allclose(likelihoods, np.log(joint.sum(axis=1)), atol=1e-4)
    np.testing.assert_array_equal(gmm.best(frames), densities(gmm, frames).argmax(axis=1))
    updated = Gmm.from_statistics(gmm.statistics(frames), 0)
    np.testing.assert_allclose(updated.weights, shares.mean(axis=0), atol=1e-5)
    for share, mean, variance in zip(shares.T, updated.means, updated.variances, strict=True):
        np.testing.assert_allclose(mean, np.average(frames, 0, share), atol=1e-4)
        np.testing.assert_allclose(variance, np.average((frames - mean) ** 2, 0, share), atol=1e-3)


@seeds
def test_em_never_lowers_the_likelihood(seed):
    (gmm, _), (_, frames) = mixture_and_frames(seed), mixture_and_frames(seed + 100)
    history = []
    for _ in range(15):
        history.append(np.log(densities(gmm, frames) @ gmm.weights).mean())
        gmm = Gmm.from_statistics(gmm.statistics(frames), 0.05, least=0)
    assert np.diff(history).min() > -1e-6 and history[-1] > history[0] + 0.1


@seeds
def test_statistics_add_over_shards_and_blocks(seed):
    gmm, frames = mixture_and_frames(seed, count=2048, frames=700)  # so many Gaussians that this is three blocks
    shards = np.split(frames, [0, 1, 200, 450])
    np.testing.assert_allclose(sum(map(gmm.statistics, shards)), gmm.statistics(frames), rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(gmm.statistics(frames)[:, 0].sum(), len(frames), rtol=1e-5)
    np.testing.assert_array_equal(np.concatenate([gmm.best(shard) for shard in shards]), gmm.best(frames))


def test_the_update_floors_variances_and_drops_empty_gaussians():
    gmm = Gmm.from_statistics(np.array([[10.0, 20, 40], [0.5, 1, 9], [30, 0, 90]]), 0.1)
    np.testing.assert_allclose([gmm.weights, gmm.means[:, 0], gmm.variances[:, 0]], [[0.25, 0.75], [2, 0], [0.1, 3]])


def test_fitting_finds_separate_clusters():
    centres = np.array([[-9.0], [-4], [4], [9]])
    frames = np.random.default_rng(0).normal(np.repeat(centres, 300, axis=0), 0.5).astype(np.float32)
    gmm = fit(frames, 4, 0.01, passes=60)
    np.testing.assert_allclose(np.sort(gmm.means, axis=0), centres, atol=0.1)
    np.testing.assert_allclose(gmm.variances, 0.25, atol=0.06)
