"""What DOLPHIN and its comparison systems share: from channels to one observation, and from a gain back to audio."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lmsenh.dolphin import location
from lmsenh.dolphin.features import Frames, Observation, beamform
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import TrainSettings
from lmsenh.dolphin.tune import P
from lmsenh.method import Enhanced, Method


@dataclass(frozen=True)
class Scene:
    """A beamformer's output, with the evidence of the location features."""

    weights: np.ndarray  # (channels, bins)
    observed: Observation
    bin_odds: np.ndarray  # (frames, bins): log L(speech) / L(noise); zero without location
    band_odds: np.ndarray  # (frames, bands)
    located: bool

    @classmethod
    def plain(cls, spectra: np.ndarray, weights: np.ndarray) -> "Scene":
        observed = Observation.of(beamform(spectra, weights))
        return cls(weights, observed, np.zeros_like(observed.bins), np.zeros_like(observed.bands), False)

    @classmethod
    def with_odds(cls, spectra: np.ndarray, weights: np.ndarray, odds: np.ndarray) -> "Scene":
        observed = Observation.of(beamform(spectra, weights))
        return cls(
            weights, observed, odds, P.get("lw", 1) * location.pooled(odds, observed.bins) + P.get("lb", 0), True
        )


def observe(spectra: np.ndarray, model: Model, use_location: bool, adapt: bool = False, dom=None) -> Scene:
    """Section 3, where the model and the input allow it. `adapt` replaces delay-and-sum by minimum variance."""
    channels = spectra.shape[1]
    weights, speech = model.steering(channels), model.location("speech", channels)
    if speech is None or not use_location:
        return Scene.plain(spectra, weights)
    prior = model.location("noise", channels)
    noise = location.normalised(location.covariance(spectra)) if prior is None else prior
    if adapt or prior is None:
        prior = noise
        for _ in range(P.get("lit", 3)):
            share = (
                expit(-location.log_odds(spectra, speech + P.get("eps", 0.02) * noise, noise))
                if dom is None
                else 1 - dom
            )
            noise = location.refit(spectra, noise, share, prior, P.get("lp", 3))
    odds = location.log_odds(spectra, speech + P.get("eps", 0.02) * noise, noise)
    if adapt:
        n = (
            location.normalised(location.covariance(spectra, expit(-odds) if dom is None else 1 - dom))
            if P.get("pw")
            else noise
        )
        weights = location.minimum_variance(speech, n + P.get("load", 0) * np.eye(channels), weights)
    return Scene.with_odds(spectra, weights, odds)


class GainMethod(Method):
    """A method that scales each bin of a beamformer's output."""

    train_settings = TrainSettings

    @property
    def model(self) -> Model:
        return Model(self.arrays, self.info)

    @abstractmethod
    def gain(self, spectra: np.ndarray, speaker: str | None) -> tuple[Scene, np.ndarray]:
        """The scene, and a (frames, bins) gain for it, from (frames, channels, bins) spectra at level 1."""

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        frames = Frames.of(audio)
        if not frames.live.any():
            return Enhanced(np.zeros(len(audio), np.float32))
        scene, gain = self.gain(frames.spectra, speaker)
        details = {"location": scene.located, "own_prior": speaker in self.info["speakers"]}
        return Enhanced(frames.resynthesise(audio, scene.weights, gain), details=details)
