"""What DOLPHIN and its comparison systems share: from channels to one observation, and from a gain back to audio."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dolphin import location
from lmsenh.dolphin.features import Frames, Observation, delay_and_sum, delays
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.settings import LocationSettings, StartSettings
from lmsenh.dolphin.start import Start, find_start
from lmsenh.dolphin.train_settings import TrainSettings
from lmsenh.dsp.bypass import bypass_short
from lmsenh.dsp.channels import Channels
from lmsenh.dsp.channels.microphones import Microphones
from lmsenh.dsp.spatial import beamform
from lmsenh.method import Enhanced, Method


@dataclass(frozen=True)
class Beam:
    """A beamformer's output, with the evidence of the location features."""

    weights: np.ndarray  # (channels, bins)
    observed: Observation
    bin_odds: np.ndarray  # (frames, bins): log L(speech) / L(noise); zero without location
    band_odds: np.ndarray  # (frames, bands)
    location: str = "none"  # the speaker's: "none", "trained", or "learnt" from the input

    @classmethod
    def plain(cls, spectra: np.ndarray, weights: np.ndarray) -> "Beam":
        observed = Observation.of(beamform(spectra, weights))
        return cls(weights, observed, np.zeros_like(observed.bins), np.zeros_like(observed.bands))

    def with_location(
        self, kind: str, odds: np.ndarray, floor: float, bin_weight: float = 1, band_weight: float = 1
    ) -> "Beam":
        """With the (frames, bins) log-odds of the location models. Each source has at least `floor` of a band."""
        band_odds = band_weight * location.pooled(odds, self.observed.bins, floor)
        return replace(self, bin_odds=bin_weight * odds, band_odds=band_odds, location=kind)

    def start(self, model: Model, settings: StartSettings) -> Start:
        return find_start(self.observed.bands, self.band_odds, model.speech_bands, model.transitions, settings)

    def first_dominance(self, model: Model, settings: LocationSettings) -> np.ndarray:
        """(frames, bins): the speech's D after few EM passes, which suffice to find the noise-dominated bins."""
        return self.start(model, replace(settings, start_passes=settings.dominance_passes)).bin_dominance


def locate(spectra: np.ndarray, speech: np.ndarray, model: Model, settings: LocationSettings) -> Beam:
    """Section 4's delay-and-sum, and section 3's location. `speech` is the speaker's trained covariance."""
    beam, noise = Beam.plain(spectra, delay_and_sum(delays(speech))), model.location("noise")
    if noise is None:
        dominance = beam.first_dominance(model, settings)
        noise = location.learn_noise(
            spectra, speech, location.noise_guess(spectra, dominance, settings), dominance, settings
        )
    odds = location.log_odds(spectra, speech, noise, settings)
    return beam.with_location("trained", odds, settings.band_posterior_floor)


class GainMethod(Method):
    """A method that scales each bin of a beamformer's output."""

    train_settings = TrainSettings

    @abstractmethod
    def gain(self, beam: Beam, model: Model) -> np.ndarray:
        """(frames, bins), for a beam at level 1."""

    def beamforms(self, channels: int) -> bool:
        """Stereo that is not the training set's array stays stereo."""
        is_other_array = channels > 2 and self.untrained_microphones > 1
        return self.settings.location and (channels == self.info["channels"] > 1 or is_other_array)

    @property
    def untrained_microphones(self) -> int:
        """The most microphones that it uses of an array for which the model has no location."""
        return 1

    def located(self, spectra: np.ndarray, speech: np.ndarray | None, model: Model) -> Beam:
        """The beam of two or more microphones. `speech` is None only if `untrained_microphones` allows as many."""
        assert speech is not None
        return locate(spectra, speech, model, self.settings)

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        return self.enhance_channels(Channels(audio), speaker)

    def enhance_channels(self, analysis: Channels, speaker: str | None = None) -> Enhanced:
        audio = analysis.audio
        speakers, channels = self.info["speakers"], audio.shape[1]
        is_trained = channels == self.info["channels"]
        most = channels if is_trained else self.untrained_microphones
        microphones = Microphones.of_array(audio, most) if self.array_settings else Microphones.of(analysis, most=most)
        frames = Frames.of(microphones.audio)
        if not frames.live.any():
            return Enhanced(np.zeros(len(audio), np.float32))
        if len(microphones.channels) > 1 and not location.differ(frames.spectra):
            return self.enhance(microphones.combined[:, None], speaker)
        index = speakers.index(speaker) if speaker in speakers else -1
        model = Model(self.arrays, index, microphones.channels if is_trained else None)
        speech = model.location("speech")
        if len(microphones.channels) == 1:
            beam = Beam.plain(frames.spectra, delay_and_sum(np.zeros(1)))
        elif speech is None or self.beamforms(channels):
            beam = self.located(frames.spectra, speech, model)
        else:
            steering = delays(speech) if microphones.delays is None else microphones.delays
            beam = Beam.plain(frames.spectra, delay_and_sum(steering))
        enhanced = frames.resynthesised(beam.weights, self.gain(beam, model), len(audio))
        if beam.location == "learnt":  # the output estimates the first microphone, not their mean
            enhanced /= np.float32(microphones.gain)
        details = {"location": beam.location, "own_prior": speaker in speakers}
        return Enhanced(bypass_short(microphones.combined, enhanced, self.settings.spared_seconds), details=details)
