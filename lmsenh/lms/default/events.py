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
from scipy.ndimage import maximum_filter1d

from lmsenh.dsp.filters import blurred
from lmsenh.dsp.kernels import aligned, in_lanes, kernel
from lmsenh.dsp.simd import item, lane_sum, store, vectors_of
from lmsenh.lms.corpus.features import band_to_bin
from lmsenh.lms.default.settings import EventSettings
from lmsenh.lms.default.sparing import ramp

LANES = 32
load, fill = vectors_of(LANES)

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
        settings, activations, own = self.settings, self.activations, self.settings.event_shapes
        speech, steady = (
            part**settings.event_exponent / self.scale for part in (speech, noise * np.float32(settings.event_margin))
        )
        regions, prior = band_to_bin(settings.speech_gain_regions, len(self.scale)), settings.speech_gain_prior
        powers = in_lanes(self.observed, LANES), in_lanes(speech, LANES), in_lanes(steady, LANES, 1)
        parts, in_regions = in_lanes(np.vstack([regions, self.shapes]), LANES), speech @ regions.T + _TINY
        shapes, gains = parts[len(regions) :, : len(self.scale)], np.ones_like(in_regions)
        by_frame, by_shape = np.empty((len(speech), len(parts)), np.float32), aligned((own + 2, parts.shape[1]))
        for _ in range(settings.event_steps):
            by_shape[:] = 0
            _ratio_sums(*powers, parts, np.hstack([gains, activations]), len(regions), by_frame, by_shape)
            gains = (gains * by_frame[:, : len(regions)] / in_regions + prior) / (1 + prior)
            gains = np.minimum(gains, settings.speech_gain_ceiling)
            shapes[:own] = _normalised(shapes[:own] * by_shape[2:, : len(self.scale)])
            activations = blurred(activations * by_frame[:, len(regions) :], (settings.event_width, 0), 3) + _TINY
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


@kernel
def _ratio_sums(
    observed: np.ndarray,
    speech: np.ndarray,
    steady: np.ndarray,
    parts: np.ndarray,
    weights: np.ndarray,
    regions: int,
    by_frame: np.ndarray,
    by_shape: np.ndarray,
) -> None:
    """The updates' sums of the ratio of V to its model: over the bins for each of `weights`, and over the frames.

    `parts` are the regions and then the shapes, and `weights` their gains and activations. The first two rows of
    `by_shape` are scratch space, for a frame's ratio with and without the speech as a factor.
    """
    count, width = parts.shape
    for t in range(len(observed)):
        for lane in range(0, width, LANES):
            gain, rest, voice = fill(0), load(steady, t * width + lane), load(speech, t * width + lane)
            for i in range(regions):
                gain += load(parts, i * width + lane) * item(weights, t * count + i)
            for i in range(regions, count):
                rest += load(parts, i * width + lane) * item(weights, t * count + i)
            ratio = load(observed, t * width + lane) / (gain * voice + rest)
            store(by_shape, lane, ratio * voice)
            store(by_shape, width + lane, ratio)
            for i in range(len(by_shape) - 2):
                at = (i + 2) * width + lane
                store(by_shape, at, load(by_shape, at) + ratio * item(weights, t * count + regions + i))
        for i in range(count):
            total, row = fill(0), (i >= regions) * width
            for lane in range(0, width, LANES):
                total += load(parts, i * width + lane) * load(by_shape, row + lane)
            by_frame[t, i] = lane_sum(total)
