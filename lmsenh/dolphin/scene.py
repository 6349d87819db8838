"""What DOLPHIN and its comparison systems share: from channels to one observation, and from a gain back to audio."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from lmsenh.dolphin import location
from lmsenh.dolphin.covariances import covariance, delays, normalised
from lmsenh.dolphin.features import SPREAD, STFT, Frames, Observation, beamform, delay_and_sum, to_unit_peak
from lmsenh.dolphin.microphones import Microphones
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import DolphinSettings, LocationSettings, StartSettings
from lmsenh.dolphin.start import Start, find_start
from lmsenh.dolphin.train_settings import TrainSettings
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.sparing import spared
from lmsenh.method import Enhanced, Method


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

    def start(self, model: Model, settings: StartSettings) -> Start:
        return find_start(self.observed.bands, self.band_odds, model.speech_bands, model.transitions, settings)


def locate(spectra: np.ndarray, speech: np.ndarray, model: Model, settings: LocationSettings) -> Scene:
    """Section 4's delay-and-sum, and section 3's location. `speech` is the talker's trained covariance."""
    scene, noise = Scene.plain(spectra, delay_and_sum(delays(speech))), model.location("noise")
    if noise is None:
        dominance = _dominance(scene, model, settings)
        noise = location.learn_noise(
            spectra, speech, location.noise_guess(spectra, dominance, settings), dominance, settings
        )
    odds = location.log_odds(spectra, speech, noise, settings)
    band_odds = location.pooled(odds, scene.observed.bins, settings.band_posterior_floor)
    return replace(scene, bin_odds=odds, band_odds=band_odds, location="trained")


def adapt(spectra: np.ndarray, trained: np.ndarray, model: Model, settings: DolphinSettings) -> Scene:
    """`locate` with location models fitted to the input, and a minimum-variance beamformer against its noise."""
    dominance = _dominance(Scene.plain(spectra, delay_and_sum(delays(trained))), model, settings)
    prior = model.location("noise")
    if prior is None:
        prior = location.noise_guess(spectra, dominance, settings)
    moved = location.moved_talker(spectra, trained, prior, dominance, settings) if settings.find_talker else None
    speech = trained if moved is None else moved
    odds = location.log_odds(
        spectra, speech, location.learn_noise(spectra, speech, prior, dominance, settings), settings
    )
    weights = delay_and_sum(delays(speech))
    if settings.minimum_variance:
        noise = normalised(covariance(spectra, expit(-odds)))
        weights = location.minimum_variance(speech, noise, weights, settings.distortion_weight)
    observed = Observation.of(beamform(spectra, weights))
    band_odds = settings.band_odds_weight * location.pooled(odds, observed.bins, settings.band_posterior_floor)
    return Scene(
        weights, observed, settings.bin_odds_weight * odds, band_odds, "trained" if moved is None else "learnt"
    )


def _dominance(scene: Scene, model: Model, settings: LocationSettings) -> np.ndarray:
    """(frames, bins): the speech's D, found without location."""
    return scene.start(model, replace(settings, start_passes=settings.dominance_passes)).dominance @ SPREAD


class GainMethod(Method):
    """A method that scales each bin of a beamformer's output."""

    train_settings = TrainSettings

    @abstractmethod
    def gain(self, scene: Scene, model: Model) -> np.ndarray:
        """(frames, bins), for a scene at level 1."""

    def beamforms(self, channels: int) -> bool:
        return self.settings.location and channels == self.info["channels"] > 1

    def located(self, spectra: np.ndarray, speech: np.ndarray, model: Model) -> Scene:
        """The scene, where `beamforms` holds."""
        return locate(spectra, speech, model, self.settings)

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        speakers, channels = self.info["speakers"], audio.shape[1]
        microphones = Microphones.of(audio if channels == self.info["channels"] else one_channel(audio)[:, None])
        frames = Frames.of(microphones.audio)
        if not frames.live.any():
            return Enhanced(np.zeros(len(audio), np.float32))
        if len(microphones.channels) > 1 and not location.differ(frames.spectra):
            return self.enhance(microphones.combined[:, None], speaker)
        model = Model(self.arrays, speakers.index(speaker) if speaker in speakers else -1, microphones.channels)
        speech = model.location("speech")
        if speech is None or len(microphones.channels) == 1:
            scene = Scene.plain(frames.spectra, delay_and_sum(np.zeros(1)))
        elif self.beamforms(channels):
            scene = self.located(frames.spectra, speech, model)
        else:
            steering = delays(speech) if microphones.delays is None else microphones.delays
            scene = Scene.plain(frames.spectra, delay_and_sum(steering))
        gain = self.gain(scene, model)[np.maximum(np.cumsum(frames.live) - 1, 0)]
        enhanced = _resynthesised(microphones.audio, scene.weights, gain)
        details = {"location": scene.location, "own_prior": speaker in speakers}
        return Enhanced(spared(microphones.combined, enhanced, self.settings.spared_seconds), details=details)


def _resynthesised(audio: np.ndarray, weights: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Section 2.2's last step: a (frames, bins) gain on the beamformer's output, and overlap-add."""
    audio, peak = to_unit_peak(audio)
    return STFT.synthesise(beamform(STFT.analyse(audio), weights) * gain.astype(np.float32), len(audio)) * peak
