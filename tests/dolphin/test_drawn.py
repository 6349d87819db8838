"""Each step of section 2 on frames that are drawn from the paper's own model, so that the truth is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from lmsenh.dolphin.estimation import Estimate, map_step, with_fitted_offset
from lmsenh.dolphin.features import BANDS, CEPSTRA, DCT, cepstra
from lmsenh.dolphin.logmax import speech_dominance
from lmsenh.dolphin.priors import MfccGm, MfccGmm
from lmsenh.dolphin.regression import Regression

FRAMES, GAUSSIANS = 300, 16
SPREAD = 8 / np.arange(1, CEPSTRA + 1)  # of the speech's MFCCs
REGRESSION = Regression(DCT.T.astype(float), np.zeros(BANDS), np.full(BANDS, 0.2))
NOWHERE = np.zeros((FRAMES, BANDS))


@pytest.fixture(scope="module")
def drawn():
    """Equations 4, 5 and 1, at about 0 dB. `speech` and `noise` hold the true MFCCs."""
    rng = np.random.default_rng(0)
    means, variances = rng.normal(0, SPREAD, (GAUSSIANS, CEPSTRA)), np.tile((SPREAD / 4) ** 2, (GAUSSIANS, 1))
    prior = MfccGmm(np.full(GAUSSIANS, -np.log(GAUSSIANS)), means, variances)
    indices = rng.integers(GAUSSIANS, size=FRAMES)
    speech = Estimate(prior, REGRESSION, rng.normal(means[indices], SPREAD / 4))
    noise = Estimate(MfccGm(0.3), REGRESSION, rng.normal(rng.normal(0, SPREAD / 3), SPREAD / 4, (FRAMES, CEPSTRA)))
    one, two = (rng.normal(REGRESSION(each.cepstra), np.sqrt(REGRESSION.variance)) for each in (speech, noise))
    return SimpleNamespace(indices=indices, speech=speech, noise=noise, s=one, n=two, x=np.maximum(one, two))


def from_the_input(drawn, scale=1):
    """Step 1 of section 2.1.1, with a factor on the error variances."""
    regression = replace(REGRESSION, variance=scale * REGRESSION.variance)
    return [replace(each, regression=regression, cepstra=cepstra(drawn.x)) for each in (drawn.speech, drawn.noise)]


def stepped(drawn, sources, steps, location=NOWHERE):
    for _ in range(steps):
        sources = map_step(drawn.x, *sources, location)
    return sources


def error(drawn, sources, location=NOWHERE):
    """The squared error of equation 16's speech, as a share of the input's."""
    speech, noise = (replace(each, regression=REGRESSION).seen_from(drawn.x) for each in sources)
    found = speech.expected(speech_dominance(speech, noise, location))
    return np.mean((found - drawn.s) ** 2) / np.mean((drawn.x - drawn.s) ** 2)


def evidence(drawn):
    """The log-odds of a location feature that is Gaussian about +1 where the speech dominates, and -1 elsewhere."""
    return 2 * np.random.default_rng(1).normal(np.where(drawn.s > drawn.n, 1, -1))


@pytest.mark.parametrize("located", [False, True], ids=["equation 13", "equation 17"])
def test_d_is_the_chance_that_the_speech_dominates(drawn, located):
    sources = (each.seen_from(drawn.x) for each in (drawn.speech, drawn.noise))
    dominance = speech_dominance(*sources, evidence(drawn) * located)
    for low in np.arange(0, 1, 0.2):
        group = (low <= dominance) & (dominance < low + 0.2)
        assert np.mean((drawn.s > drawn.n)[group]) == pytest.approx(dominance[group].mean(), abs=0.06)


def test_z_names_the_gaussian_that_was_drawn(drawn):
    assert np.mean(drawn.speech.prior.posteriors(drawn.speech.cepstra)[0].argmax(axis=1) == drawn.indices) > 0.99


def test_equation_16_is_unbiased_and_beats_both_its_parts(drawn):
    speech, noise = (each.seen_from(drawn.x) for each in (drawn.speech, drawn.noise))
    errors = speech.expected(speech_dominance(speech, noise)) - drawn.s
    assert abs(errors.mean()) < 0.01
    assert errors.var() < 0.6 * min(np.mean((speech.mean - drawn.s) ** 2), np.mean((drawn.x - drawn.s) ** 2))


def test_the_steps_stay_near_the_truth(drawn):
    speech, noise = stepped(drawn, (drawn.speech, drawn.noise), 15)
    assert error(drawn, (speech, noise)) < 0.2
    assert np.abs(REGRESSION(noise.cepstra).mean(axis=0) - drawn.n.mean(axis=0)).max() < 0.3


def test_the_paper_s_start_ends_in_a_poor_local_optimum_which_wider_variances_ease(drawn):
    start, trained, wider = (
        error(drawn, stepped(drawn, from_the_input(drawn, scale), steps)) for scale, steps in [(1, 0), (1, 15), (6, 15)]
    )
    assert 0.9 * start < trained < start
    assert wider < trained - 0.05


def test_location_leads_the_steps_nearer_the_truth(drawn):
    with_location, without = (
        error(drawn, stepped(drawn, from_the_input(drawn), 15, odds), odds) for odds in (evidence(drawn), NOWHERE)
    )
    assert with_location < 0.7 * without


def test_the_noise_s_offset_is_found(drawn):
    noise = replace(drawn.noise, regression=REGRESSION.shifted(np.resize([0.7, -0.7], BANDS)))
    for _ in range(15):
        noise = with_fitted_offset(drawn.x, drawn.speech, noise, NOWHERE)
    assert np.abs(noise.regression.offset).max() < 0.2
