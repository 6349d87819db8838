"""Noise that comes and goes, as a few spectral shapes with an activation in each frame.

With all powers raised to `event_exponent`, the input V is modelled as

    V = G * speech + steady noise + activations @ shapes

and fitted by the multiplicative updates of NMF under the KL divergence. The speech is the corpus's estimate, with the
talker's harmonics, and G is a gain in a few regions of each frame. Shapes that were learnt from noise recordings are
held fixed.

A shape also fits whatever the corpus explains badly of the speech itself. Such a shape falls silent with the talker,
and noise does not, so `confirmed` keeps a shape only as far as it also sounds in the pauses.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from lmsenh.lms.corpus.features import band_to_bin
from lmsenh.lms.default.settings import EventSettings
from lmsenh.lms.default.sparing import ramp

_TINY = np.float32(1e-12)
_START_SHARE = 0.1  # of the input, that the shapes explain before the first update


@dataclass(frozen=True)
class Events:
    """All arrays but `scale` are compressed by the exponent, and divided by `scale`."""

    settings: EventSettings
    scale: np.ndarray  # (bins,): nearly whitens the input, so that weak bands count too
    observed: np.ndarray  # (frames, bins)
    first_loudness: np.ndarray  # (frames,) of the speech, as it seemed before any event was fitted
    speech: np.ndarray  # (frames, bins), with its gains
    steady: np.ndarray  # (frames, bins)
    shapes: np.ndarray  # (shapes, bins), each of sum 1: the utterance's own, and then the learnt ones
    activations: np.ndarray  # (frames, shapes)

    @classmethod
    def start(
        cls, observed: np.ndarray, speech: np.ndarray, noise: np.ndarray, learnt: np.ndarray, settings: EventSettings
    ) -> "Events":
        """From (frames, bins) powers and the (shapes, bins) powers of `learnt` shapes. Own shapes start at random."""
        scale = (observed**settings.event_exponent).mean(axis=0) ** settings.event_whitening
        observed, speech, noise, learnt = (
            part**settings.event_exponent / scale for part in (observed, speech, noise, learnt)
        )
        rng = np.random.default_rng(0)
        unexplained = np.maximum(observed - speech - noise, observed / 1000).mean(axis=0)
        shapes = np.vstack([unexplained * rng.uniform(0.2, 1, (settings.event_shapes, len(scale))), learnt])
        activations = observed.sum(axis=1, keepdims=True) * rng.uniform(0.2, 1, (len(observed), len(shapes)))
        activations = (activations * _START_SHARE / len(shapes)).astype(np.float32)
        return cls(settings, scale, observed, speech.sum(axis=1), speech, noise, _normalised(shapes), activations)

    def refit(self, speech: np.ndarray, noise: np.ndarray) -> "Events":
        """More updates, beside new estimates of the speech's and the steady noise's power."""
        settings, shapes, activations = self.settings, self.shapes.copy(), self.activations
        speech, steady = (
            part**settings.event_exponent / self.scale for part in (speech, noise * np.float32(settings.event_margin))
        )
        regions = band_to_bin(settings.speech_gain_regions, len(self.scale)).astype(np.float32)
        in_regions, own, prior = speech @ regions.T + _TINY, slice(settings.event_shapes), settings.speech_gain_prior
        gains = np.ones_like(in_regions)
        for _ in range(settings.event_steps):
            ratio = self.observed / (gains @ regions * speech + steady + activations @ shapes)
            gains = (gains * ((ratio * speech) @ regions.T) / in_regions + prior) / (1 + prior)
            gains = np.minimum(gains, settings.speech_gain_ceiling)
            explained = activations * (ratio @ shapes.T)
            shapes[own] = _normalised(shapes[own] * (activations[:, own].T @ ratio))
            activations = gaussian_filter1d(explained, settings.event_width, axis=0, truncate=3) + _TINY
        return replace(self, speech=gains @ regions * speech, steady=steady, shapes=shapes, activations=activations)

    def pruned(self) -> "Events":
        """Without all but a few of the learnt shapes, since very many can add up to speech."""
        own = self.settings.event_shapes
        loudest = np.argsort(-self._in_pause() @ self.activations[:, own:], kind="stable")[: self.settings.learnt_kept]
        kept = np.concatenate([np.arange(own), own + loudest])
        return replace(self, shapes=self.shapes[kept], activations=self.activations[:, kept])

    def confirmed(self) -> "Events":
        """Keep each shape as far as it, and all shapes together, sound in the talker's pauses as they do throughout.

        That must hold for the activations, or a faint noise could vouch for a loud word, and for their roots, or one
        loud syllable that is mistaken for a pause could. Where next to no speech is left, the events were the speech.
        """
        settings, in_pause = self.settings, self._in_pause()
        weights = in_pause / (in_pause.sum() + settings.event_pause_prior)
        plain, rooted = (weights @ part / part.mean(axis=0) for part in (self.activations, np.sqrt(self.activations)))
        each = np.minimum(plain, rooted**2)
        together = np.average(np.minimum(each, 1), weights=self.activations.mean(axis=0))
        kept = ramp(np.sqrt(each * together), settings.event_independence, settings.event_independence_range)
        is_spoken = self.speech.sum(axis=1) > self.observed.sum(axis=1).mean() / 3
        kept *= ramp(is_spoken.sum(), settings.event_speech_frames, settings.event_speech_frames)
        return replace(self, activations=self.activations * kept)

    def power(self) -> np.ndarray:
        """(frames, bins): what the events add to the steady noise."""
        total, steady = (
            (part * self.scale) ** (1 / self.settings.event_exponent)
            for part in (self.activations @ self.shapes + self.steady, self.steady)
        )
        return np.maximum(total - steady, 0) * np.float32(self.settings.event_scale)

    def _in_pause(self) -> np.ndarray:
        """(frames,) from 0 while the talker speaks to 1 in a pause. A word that the events took is no pause."""
        loudness = self.speech.sum(axis=1, dtype=float) + self.settings.event_pause_doubt * self.first_loudness
        loudness = maximum_filter1d(loudness, self.settings.event_pause_frames) + _TINY
        return 1 / (1 + (loudness / loudness.mean() / self.settings.event_pause_level) ** 8)


def _normalised(shapes: np.ndarray) -> np.ndarray:
    shapes = shapes.astype(np.float32) + _TINY
    return shapes / shapes.sum(axis=1, keepdims=True)
