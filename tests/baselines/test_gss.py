"""Guided source separation, against its equations and on two sources in a room."""

import numpy as np
from core_helpers import snr, voice
from room_helpers import EARLY, heard

from lmsenh import load
from lmsenh.baselines.gss import guided_posteriors
from lmsenh.dsp import RATE, spatial


def test_the_mixture_against_its_plain_equations():
    rng = np.random.default_rng(0)
    spectra = (rng.normal(size=(60, 3, 2)) + 1j * rng.normal(size=(60, 3, 2))).astype(np.complex64)
    activity = np.array([np.arange(60) < 40, np.arange(60) >= 25, np.ones(60, bool)])
    unit = spectra[..., 0] / np.linalg.norm(spectra[..., 0], axis=1, keepdims=True)
    shares, distances = activity / activity.sum(axis=0), np.ones((3, 60))
    for _ in range(3):
        covariances = spatial.normalised(np.einsum("ct,tm,tn->cmn", shares / distances, unit, unit.conj()))
        distances = np.einsum("tm,cmn,tn->ct", unit.conj(), np.linalg.inv(covariances), unit).real
        weights = shares.sum(axis=1) / activity.sum(axis=1) / np.linalg.det(covariances).real
        shares = activity * weights[:, None] / distances**3
        shares /= shares.sum(axis=0)
    for found, share, active in zip(guided_posteriors(spectra, activity, 3), shares, activity, strict=True):
        np.testing.assert_allclose(found[:, 0], share[active], atol=1e-3)


def test_each_turn_holds_its_own_speaker():
    turns, rng = [("a", 0, 4), ("b", 2, 6)], np.random.default_rng(0)
    envelopes = np.abs(voice(4)), np.abs(voice(4.3, pitch=200)[4800:])
    sources = [
        np.pad(each * rng.normal(size=4 * RATE), (n * RATE, (2 - n) * RATE))
        for n, each in zip((0, 2), envelopes, strict=True)
    ]
    audio = heard(sources[0], 0.5) + heard(sources[1], 3) + rng.normal(0, 1e-4, (6 * RATE, 4))
    outputs = load("gss", taps=2, iterations=1, mixture_steps=5).enhance_turns(audio, turns)
    for (_, start, end), source, angle, output in zip(turns, sources, (0.5, 3), outputs, strict=True):
        span = slice(start * RATE, end * RATE)
        early = heard(source, angle, EARLY)[span, 0]
        assert snr(early, output * (output @ early) / (output @ output)) > snr(early, audio[span, 0]) + 2
