"""DOLPHIN-MC1 and, with location, DOLPHIN-MC2: a start, the MAP steps, and the MMSE spectrum."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from lmsenh.dolphin.conventional import separate
from lmsenh.dolphin.estimation import Estimate, map_step
from lmsenh.dolphin.features import BANDS, BANK, SPREAD, band_level, cepstra
from lmsenh.dolphin.logmax import Source, speech_dominance
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.priors import MfccGm, MfccGmm
from lmsenh.dolphin.scene import GainMethod, Scene, adapt, locate
from lmsenh.dolphin.settings import PAPER, DolphinSettings
from lmsenh.dolphin.start import Start
from lmsenh.dolphin.training import DolphinTrainer
from lmsenh.errors import InputError
from lmsenh.method import Arrays

_LOG_MEAN, _LOG_VARIANCE = np.float32(-np.euler_gamma), np.float32(np.pi**2 / 6)  # of a Gaussian bin of power 1


class Dolphin(GainMethod):
    trainer = DolphinTrainer
    enhance_settings = DolphinSettings
    train_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}}
    enhance_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": PAPER}

    def __init__(self, arrays: Arrays, info: Mapping[str, Any], trained_with: Any, settings: Any) -> None:
        super().__init__(arrays, info, trained_with, settings)
        if settings.noise == "gmm" and "noise_means" not in arrays:
            raise InputError("noise=gmm needs a model that was trained with noise recordings")

    def located(self, spectra: np.ndarray, speech: np.ndarray, model: Model) -> Scene:
        return (adapt if self.settings.adapt else locate)(spectra, speech, model, self.settings)

    def gain(self, scene: Scene, model: Model) -> np.ndarray:
        start = scene.start(model, self.settings)
        noise_level = band_level(start.noise) if self.settings.noise == "gmm" else 0.0
        if self.settings.start == "paper":
            start = _paper_start(scene, model, start, self.settings.conventional_passes)
        speech, noise = self._estimates(model, start, noise_level)
        for _ in range(self.settings.steps):
            speech, noise = map_step(scene.observed.bands, speech, noise, scene.band_odds)
        observed = scene.observed.bins
        if self.settings.refine:
            if self.settings.steps:
                start = _averaged(scene, start, speech, noise, self.settings.start_share)
            one, two = _refined_spectra(observed, model, start, self.settings)
        else:
            one = Source(observed, model.to_bins(speech.cepstra) + start.channel @ SPREAD, model.to_bins.variance)
            two = Source(observed, model.to_bins(noise.cepstra) + noise_level, model.to_bins.variance)
        return np.exp((one.expected(speech_dominance(one, two, scene.bin_odds)) - observed) / 2)

    def _estimates(self, model: Model, start: Start, noise_level: float) -> tuple[Estimate, Estimate]:
        """Both sources at the start. Their levels go into the regressions, since the priors are for level 1."""
        regression, gmm = model.to_bands, model.speech
        noise_shift, noise_cepstra = np.full(BANDS, noise_level), cepstra(start.noise - noise_level)
        if self.settings.refine:
            regression = replace(regression, variance=self.settings.error_variance_scale * regression.variance)
            noise_shift = (start.noise - regression(noise_cepstra)).mean(axis=0)
        speech_prior = MfccGmm(np.log(start.weights), gmm.means, gmm.variances)
        noise_prior: MfccGm | MfccGmm = MfccGm(self.settings.covariance_floor)
        if self.settings.noise == "gmm":
            noise_prior = MfccGmm(np.log(model.noise.weights), model.noise.means, model.noise.variances)
        return (
            Estimate(speech_prior, regression.shifted(start.channel), cepstra(start.speech - start.channel)),
            Estimate(noise_prior, regression.shifted(noise_shift), noise_cepstra),
        )


def _paper_start(scene: Scene, model: Model, start: Start, passes: int) -> Start:
    """Step 1 of section 2.1.1, or with location section 4's conventional DOLPHIN. Of `start` the channel stays."""
    speech = noise = scene.observed.bands
    if scene.location != "none":
        spectra = separate(scene, model, start, passes)
        speech, noise = (np.log(np.exp(each) @ BANK.T, dtype=np.float32) for each in spectra)
    return replace(start, speech=speech, noise=noise, weights=model.speech.weights)


def _averaged(scene: Scene, start: Start, speech: Estimate, noise: Estimate, start_share: float) -> Start:
    """A weighted mean of the start, which keeps detail that 13 MFCCs lose, and equation 16 in the mel domain."""
    one, two = speech.seen_from(scene.observed.bands), noise.seen_from(scene.observed.bands)
    dominance = speech_dominance(one, two, scene.band_odds)
    return replace(
        start,
        speech=start_share * start.speech + (1 - start_share) * one.expected(dominance).astype(np.float32),
        noise=start_share * start.noise + (1 - start_share) * two.expected(1 - dominance).astype(np.float32),
    )


def _refined_spectra(
    observed: np.ndarray, model: Model, estimate: Start, settings: DolphinSettings
) -> tuple[Source, Source]:
    """Equation 15 about the mel estimates, and for the noise with the fine structure seen where it dominates."""
    features = cepstra(estimate.speech - estimate.channel)
    speech, noise = model.to_bins(features), estimate.noise @ SPREAD
    speech += (estimate.speech - model.to_bands(features) if settings.mel_detail else estimate.channel) @ SPREAD
    if settings.fine_structure:
        seen, flat = np.maximum(1 - estimate.dominance, 0) @ SPREAD, settings.flat_prior_frames
        ratios = np.exp(np.minimum(observed - noise, settings.most_fine_excess))
        noise += np.log(((seen * ratios).sum(axis=0) + flat) / (seen.sum(axis=0) + flat))
    return Source(observed, speech, model.to_bins.variance), Source(observed, noise + _LOG_MEAN, _LOG_VARIANCE)
