"""The spatial mathematics, against its plain equations and on spectra drawn from known covariances."""

import numpy as np
import pytest

from lmsenh.dsp import cholesky, spatial, wpe
from lmsenh.dsp.spatial import AngularGaussian
from lmsenh.lms.array import mixture

BINS = 19  # a whole vector, and a part of one


def gaussian(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


def random_covariances(rng, channels):
    return spatial.overall(gaussian(rng, 2 * channels, channels, BINS))


def drawn(rng, covariances, frames):
    """Gaussian vectors, at powers that vary over 50 dB."""
    vectors = np.einsum(
        "kmn,tnk->tmk", np.linalg.cholesky(covariances), gaussian(rng, frames, *covariances.shape[1::-1])
    )
    return np.ascontiguousarray(vectors * 10 ** rng.uniform(-1, 1.5, (frames, 1, BINS)), np.complex64)


def plain_distances(spectra, covariances):
    unit = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    return unit, np.einsum("tmk,kmn,tnk->tk", unit.conj(), np.linalg.inv(covariances), unit).real


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_covariance_is_the_weighted_sum_of_outer_products(channels):
    rng = np.random.default_rng(0)
    spectra, weights = gaussian(rng, 150, channels, BINS), rng.uniform(size=(150, BINS)).astype(np.float32)
    plain = np.einsum("tk,tmk,tnk->kmn", weights, spectra, spectra.conj())
    np.testing.assert_allclose(spatial.covariance(spectra, weights), plain, atol=1e-3)


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_solving_and_whitening_agree_with_lapack(channels):
    rng = np.random.default_rng(5)
    matrices, right = random_covariances(rng, channels), gaussian(rng, BINS, channels, 2)
    np.testing.assert_allclose(cholesky.solved(matrices, right), np.linalg.solve(matrices, right), atol=1e-9)
    np.testing.assert_allclose(cholesky.inverse_root(matrices), np.linalg.inv(np.linalg.cholesky(matrices)), atol=1e-9)


@pytest.mark.parametrize("channels", [2, 3, 8])
def test_both_steps_against_the_plain_density(channels):
    rng = np.random.default_rng(1)
    spectra, sources = gaussian(rng, 20, channels, BINS), [random_covariances(rng, channels) for _ in range(3)]
    activity = rng.choice(np.float32([0, 0.3, 1]), (2, 20))
    share = rng.uniform(0.1, 0.9, (20, BINS)).astype(np.float32)
    loaded = [spatial.normalised(each, mixture.LOADING) for each in sources]
    joint = np.array([*activity[..., None] * share, 1 - share])
    joint /= [np.linalg.det(each).real * plain_distances(spectra, each)[1] ** channels for each in loaded]
    shares = joint / joint.sum(axis=0)
    roots = np.linalg.cholesky(sources).transpose(0, 3, 2, 1)
    packed = np.array([spatial.packed_covariance(root, np.ones((channels, BINS))) for root in roots], np.float32)
    scatters, first = mixture.step(spectra, mixture.Guide(activity, share), packed)
    np.testing.assert_allclose(first, shares[0], atol=1e-3)
    for scatter, source, own in zip(scatters, loaded, shares, strict=True):
        unit, distances = plain_distances(spectra, source)
        plain = np.einsum("tk,tmk,tnk->kmn", own / distances, unit, unit.conj())
        np.testing.assert_allclose(spatial.unpacked(scatter), plain, atol=1e-3)
        np.testing.assert_allclose(AngularGaussian.of(spectra, source).scatter(own), channels * plain, atol=1e-3)


def test_silence_and_identical_channels_stay_finite():
    spectra = np.repeat(gaussian(np.random.default_rng(0), 20, 1, BINS), 3, axis=1)
    spectra[:5] = spectra[:, :, 0] = 0
    guide = mixture.Guide(np.ones((1, 20), np.float32), np.full((20, BINS), 0.5, np.float32))
    scatters, share = mixture.step(spectra, guide, mixture.step(spectra, guide, None)[0])
    np.testing.assert_allclose(share, 0.5)
    assert np.isfinite(scatters).all()
    assert np.isfinite(AngularGaussian.of(spectra, spatial.overall(spectra)).scatter(share)).all()


def test_em_raises_the_likelihood_and_finds_the_sources():
    rng = np.random.default_rng(2)
    truths = [spatial.normalised(spatial.overall(gaussian(rng, 1, 3, BINS)), 0.05) for _ in range(2)]
    is_first = rng.uniform(size=(1000, BINS)) < 0.5
    spectra = np.where(is_first[:, None], *(drawn(rng, each, 1000) for each in truths))
    priors = np.where([is_first, ~is_first], 0.6, 0.4).astype(np.float32)
    scatters, likelihoods = None, []
    for _ in range(25):
        scatters, _ = mixture.step(spectra, mixture.Guide(np.ones((1, 1000), np.float32), priors[0]), scatters)
        found = [spatial.normalised(spatial.unpacked(each)) for each in scatters]
        densities = [AngularGaussian.of(spectra, each).log_density() for each in found]
        likelihoods.append(np.logaddexp(*(np.log(priors) + densities)).mean())
    assert np.diff(likelihoods).min() > -1e-4
    np.testing.assert_allclose(found, [spatial.normalised(each) for each in truths], atol=0.15)


def test_minimum_variance_is_the_textbook_beamformer():
    rng = np.random.default_rng(3)
    steering, noise = gaussian(rng, BINS, 4, 1), random_covariances(rng, 4)
    speech = 5 * steering @ steering.conj().mT
    weights = spatial.minimum_variance(speech, noise, np.eye(4)[:, [2] * BINS])
    relative = steering / steering[:, 2:3]
    plain = np.linalg.inv(noise) @ relative / (relative.conj().mT @ np.linalg.inv(noise) @ relative)
    np.testing.assert_allclose(weights, plain[..., 0].conj().T, atol=1e-4)
    heard = gaussian(rng, 5, 1, BINS) * steering[..., 0].T
    np.testing.assert_allclose(spatial.beamform(heard, weights), heard[:, 2], atol=1e-4)


@pytest.mark.parametrize(("frames", "bins", "lags"), [(80, BINS, [2, 5]), (261, 35, range(1, 27))])
def test_prediction_is_weighted_least_squares(frames, bins, lags):
    rng = np.random.default_rng(4)
    spectra, weights = gaussian(rng, frames, 2, bins), rng.uniform(0.1, 1, (frames, bins)).astype(np.float32)
    targets = gaussian(rng, frames, 3, bins)
    found = wpe.predicted(targets, spectra, lags, weights, loading=0)
    for k in range(bins):
        past = np.hstack([np.vstack([np.zeros((lag, 2)), spectra[:-lag, :, k]]) for lag in lags])
        root = np.sqrt(weights[:, k, None])
        np.testing.assert_allclose(
            found[..., k], past @ np.linalg.lstsq(root * past, root * targets[..., k])[0], atol=1e-4
        )


@pytest.mark.parametrize("channels", [1, 3])
def test_whitening_is_the_inverse_cholesky_factor(channels):
    rng = np.random.default_rng(6)
    spectra, matrices = gaussian(rng, 40, channels, BINS), random_covariances(rng, channels)
    plain = np.linalg.solve(np.linalg.cholesky(matrices), spectra.T).T
    np.testing.assert_allclose(spatial.whitened(spectra, matrices), plain, atol=1e-4)
