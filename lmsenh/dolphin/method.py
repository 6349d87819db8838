"""DOLPHIN-MC1 and, with location, DOLPHIN-MC2: an initial estimate, the MAP steps, and the MMSE spectrum."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from lmsenh.dolphin.adaptation import adapted, learnt
from lmsenh.dolphin.conventional import separate
from lmsenh.dolphin.estimation import Estimate, map_step, with_fitted_offset
from lmsenh.dolphin.features import BANDS, BANK, SPREAD, band_level, cepstra, delay_and_sum
from lmsenh.dolphin.gain_method import Beam, GainMethod
from lmsenh.dolphin.logmax import Source, speech_dominance
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.priors import MfccGm, MfccGmm
from lmsenh.dolphin.settings import PAPER, DolphinSettings, VtsSettings
from lmsenh.dolphin.start import Start
from lmsenh.dolphin.training import DolphinTrainer
from lmsenh.dolphin.vts import log_gain
from lmsenh.errors import InputError
from lmsenh.method import Arrays
from lmsenh.method.settings import ArrayChoice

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
        if settings.reference_channel and not self.array_settings:
            raise InputError("reference_channel needs a model of one channel, with location, adapt and find_talker on")

    @property
    def array_settings(self) -> ArrayChoice | None:
        """A model of one channel takes any array. One of several needs the channels in their trained order."""
        return self.settings if self.info["channels"] == 1 < self.untrained_microphones else None

    @property
    def untrained_microphones(self) -> int:
        settings = self.settings
        return settings.most_microphones if settings.location and settings.adapt and settings.find_talker else 1

    def located(self, spectra: np.ndarray, speech: np.ndarray | None, model: Model) -> Beam:
        if not self.settings.adapt:
            return super().located(spectra, speech, model)
        if speech is not None and (beam := adapted(spectra, speech, model, self.settings)):
            return beam
        # With the noise started as the input, loud events count as noise, and are not located as the speaker.
        from_input = replace(self.settings, noise_lift=np.inf, start_share=0.0)
        first = Beam.plain(spectra[:, :1], delay_and_sum(np.zeros(1)))
        return learnt(
            spectra, speech_dominance(*estimated_spectra(first, model, from_input)).astype(np.float32), self.settings
        )

    def gain(self, beam: Beam, model: Model) -> np.ndarray:
        settings = self.settings
        if model.speaker < 0:  # the shared prior is too wide to recover all the speech from such a start
            settings = replace(settings, noise_lift=0.0, start_share=settings.shared_start_share)
        speech, noise = estimated_spectra(beam, model, settings)
        return np.exp((speech.expected(speech_dominance(speech, noise, beam.bin_odds)) - speech.observed) / 2)


def estimated_spectra(beam: Beam, model: Model, settings: DolphinSettings) -> tuple[Source, Source]:
    """Equation 15 for the speech and the noise, after the MAP steps."""
    start, observed = beam.start(model, settings), beam.observed
    noise_level = band_level(start.noise) if settings.noise == "gmm" else 0.0
    if settings.start != "hmm":
        start = _paper_start(beam, model, start, settings)
    speech, noise = _first_estimates(beam, model, start, noise_level, settings)
    for _ in range(settings.steps):
        speech, noise = map_step(observed.bands, speech, noise, beam.band_odds)
        if settings.noise_offset:
            noise = with_fitted_offset(observed.bands, speech, noise, beam.band_odds)
    if not settings.refine:
        return _regressed(observed.bins, model, speech), _regressed(observed.bins, model, noise)
    if settings.steps:
        start = _averaged(beam, start, speech, noise, settings.start_share)
    return _refined_spectra(observed.bins, model, start, settings)


def _first_estimates(
    beam: Beam, model: Model, start: Start, noise_level: float, settings: DolphinSettings
) -> tuple[Estimate, Estimate]:
    """Both sources before the MAP steps. Their levels go into the regressions, since the priors are for level 1."""
    regression = replace(model.to_bands, variance=settings.error_variance_scale * model.to_bands.variance)
    noise_prior: MfccGm | MfccGmm = MfccGm(settings.covariance_floor)
    if settings.noise == "gmm":
        noise_prior = MfccGmm(np.log(model.noise.weights), model.noise.means, model.noise.variances)
    noise, noise_shift = start.noise, np.full(BANDS, noise_level, np.float32)
    if settings.noise_offset:
        noise_shift = (noise - regression(cepstra(noise - noise_level))).mean(axis=0)
    if beam.location == "none":
        noise = np.minimum(beam.observed.bands, noise + settings.noise_lift)
    speech_prior = MfccGmm(np.log(start.weights), model.speech.means, model.speech.variances)
    return (
        Estimate(speech_prior, regression.shifted(start.channel), cepstra(start.speech - start.channel)),
        Estimate(noise_prior, regression.shifted(noise_shift), cepstra(noise - noise_level)),
    )


def _regressed(observed: np.ndarray, model: Model, source: Estimate) -> Source:
    """Equation 15, with the source's level and channel."""
    shift = (source.regression.offset - model.to_bands.offset) @ SPREAD
    return Source(observed, (model.to_bins(source.cepstra) + shift).astype(np.float32), model.to_bins.variance)


def _paper_start(beam: Beam, model: Model, start: Start, settings: DolphinSettings) -> Start:
    """Step 1 of section 2.1.1, or with location section 4's conventional DOLPHIN. Only `start`'s channel is kept.

    `start=conventional` treats one channel as the paper treats two: the speech starts from the conventional method.
    """
    speech = noise = beam.observed.bands
    if beam.location != "none":
        spectra = separate(beam, model, start, settings.conventional_passes)
        speech, noise = (np.log(np.exp(each) @ BANK.T, dtype=np.float32) for each in spectra)
    elif settings.start == "conventional":
        speech = speech + log_gain(speech, model.speech_bands, VtsSettings())
    return replace(start, speech=speech, noise=noise, weights=model.speech.weights)


def _averaged(beam: Beam, start: Start, speech: Estimate, noise: Estimate, start_share: float) -> Start:
    """A weighted mean of the start, which keeps detail that 13 MFCCs lose, and equation 16 in the mel domain."""
    one, two = speech.seen_from(beam.observed.bands), noise.seen_from(beam.observed.bands)
    dominance = speech_dominance(one, two, beam.band_odds)
    return replace(
        start,
        speech=start_share * start.speech + (1 - start_share) * one.expected(dominance),
        noise=start_share * start.noise + (1 - start_share) * two.expected(1 - dominance),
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
        ratios = np.exp((observed - noise).clip(-np.inf, settings.most_fine_excess))
        noise += np.log(((seen * ratios).sum(axis=0) + flat) / (seen.sum(axis=0) + flat))
    return Source(observed, speech, model.to_bins.variance), Source(observed, noise + _LOG_MEAN, _LOG_VARIANCE)
