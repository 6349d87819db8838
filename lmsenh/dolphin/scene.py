"""What DOLPHIN and its comparison systems share: from channels to one observation, and from a gain back to audio."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from lmsenh.dolphin import location
from lmsenh.dolphin.features import SPREAD, Frames, Observation, beamform, delay_and_sum
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import TrainSettings
from lmsenh.dolphin.start import Start, find_start
from lmsenh.method import Enhanced, Method

_BAND_WEIGHT, _BIN_WEIGHT = 3, 0.8  # of the adapted location's log-odds: a band pools the evidence of many bins


@dataclass(frozen=True)
class Scene:
    """A beamformer's output, with the evidence of the location features."""

    weights: np.ndarray  # (channels, bins)
    observed: Observation
    bin_odds: np.ndarray  # (frames, bins): log L(speech) / L(noise); zero without location
    band_odds: np.ndarray  # (frames, bands)
    location: str = "none"  # the talker's: "none", "trained", or "learnt" from the input

    @classmethod
    def plain(cls, spectra: np.ndarray, weights: np.ndarray) -> "Scene":
        observed = Observation.of(beamform(spectra, weights))
        return cls(weights, observed, np.zeros_like(observed.bins), np.zeros_like(observed.bands))

    def start(self, model: Model, passes: int = 5) -> Start:
        return find_start(self.observed.bands, self.band_odds, model.speech_bands, model.transitions, passes)


def observe(spectra: np.ndarray, model: Model, use_location: bool, adapt: bool = False) -> Scene:
    """Section 4's delay-and-sum, and section 3's location where the model and the input allow it."""
    channels = spectra.shape[1]
    speech, noise = model.location("speech", channels), model.location("noise", channels)
    if speech is None or not location.differ(spectra):
        return Scene.plain(spectra, delay_and_sum(np.zeros(channels)))
    scene = Scene.plain(spectra, delay_and_sum(location.delays(speech)))
    if not use_location:
        return scene
    if adapt or noise is None:
        dominance = scene.start(model, passes=2).dominance @ SPREAD
        prior = location.noise_guess(spectra, dominance) if noise is None else noise
        if adapt:
            return _adapted(spectra, speech, prior, dominance)
        noise = location.learn_noise(spectra, speech, prior, dominance)
    odds = location.log_odds(spectra, speech, noise)
    return replace(scene, bin_odds=odds, band_odds=location.pooled(odds, scene.observed.bins), location="trained")


def _adapted(spectra: np.ndarray, trained: np.ndarray, prior: np.ndarray, dominance: np.ndarray) -> Scene:
    """Location models fitted to the input, and a minimum-variance beamformer against its noise."""
    moved = location.moved_talker(spectra, trained, prior, dominance)
    speech = trained if moved is None else moved
    odds = location.log_odds(spectra, speech, location.learn_noise(spectra, speech, prior, dominance))
    noise = location.normalised(location.covariance(spectra, expit(-odds)))
    weights = location.minimum_variance(speech, noise, delay_and_sum(location.delays(speech)))
    observed = Observation.of(beamform(spectra, weights))
    band_odds = _BAND_WEIGHT * location.pooled(odds, observed.bins)
    return Scene(weights, observed, _BIN_WEIGHT * odds, band_odds, "trained" if moved is None else "learnt")


class GainMethod(Method):
    """A method that scales each bin of a beamformer's output."""

    train_settings = TrainSettings

    @abstractmethod
    def gain(self, spectra: np.ndarray, model: Model) -> tuple[Scene, np.ndarray]:
        """The scene, and a (frames, bins) gain for it, from (frames, channels, bins) spectra at level 1."""

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        if audio.shape[1] != self.info["channels"]:
            audio = audio.mean(axis=1, keepdims=True)
        frames, speakers = Frames.of(audio), self.info["speakers"]
        if not frames.live.any():
            return Enhanced(np.zeros(len(audio), np.float32))
        scene, gain = self.gain(
            frames.spectra, Model(self.arrays, speakers.index(speaker) if speaker in speakers else -1)
        )
        details = {"location": scene.location, "own_prior": speaker in speakers}
        return Enhanced(frames.resynthesise(audio, scene.weights, gain), details=details)
