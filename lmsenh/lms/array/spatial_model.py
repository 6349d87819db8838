"""The spatial model of an array recording: WPE dereverberation, and each speaker's and the noise's covariance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmsenh.dsp import RATE, fft, wpe
from lmsenh.dsp.stft import Stft, total_power
from lmsenh.lms.array import mixture
from lmsenh.lms.array.mixture import Guide
from lmsenh.lms.corpus.features import level
from lmsenh.method import Turn

TINY = np.float32(1e-12)  # on powers, at a level of 1
_HOP = 1280  # samples. A frame of three hops holds a room's early reflections
_FRAMES_PER_MICROPHONE = 10  # for a covariance: short audio gets shorter frames, a short turn its neighbours
_PREDICTION_DELAY = 0.064  # seconds from the last frame that predicts the late reverberation to the predicted one
_WPE_TAPS = 2
_WPE_FRAMES_PER_WEIGHT = 40  # shorter audio gets fewer taps, which would otherwise predict the speech itself
_WPE_FLOOR = 0.1  # share of a bin's mean power that is added to the power by which WPE divides
_MIXTURE_STEPS = 3
_MEETING_STEPS = 10  # further steps among several turns, divided by the microphones: EM is slow with two
_PRIOR_FRAMES = 10  # the weight of a speaker's other turns in a turn's covariance
_MIN_SHARE = 0.02  # of a bin, in the prior of the speech and in that of the noise
_MIN_MEETING_SHARE = 0.15  # _MIN_SHARE among several turns, where a speaker without turns counts as noise
_SELF_OVERLAP = 0.5  # seconds by which one speaker's turns may overlap, as padded segments do
# seconds around a turn in which its speaker counts as active, for boundary errors and reverberation
_BEFORE, _AFTER = 0.3, 0.4

SpeechShare = Callable[[np.ndarray, Stft], np.ndarray]
"""(samples, microphones) audio -> the (frames, bins) share of its power that is speech."""


@dataclass(frozen=True)
class Excerpt:
    """The frames of one turn. Each microphone is at a level of 1 over the whole recording."""

    stft: Stft  # whose sample 0 is the turn's first
    audio: np.ndarray  # (samples,) at the reference microphone
    spectra: np.ndarray  # (frames, microphones, bins), dereverberated
    late: np.ndarray  # (frames, bins): the late reverberation that was removed from the reference channel
    posterior: np.ndarray  # (frames, bins): the speaker's posterior in the spatial mixture
    speech_share: np.ndarray  # (frames, bins): the speech mask, which is that mixture's prior

    def analyse(self, audio: np.ndarray, around: np.ndarray) -> np.ndarray:
        """(samples,) -> (frames, bins), with the spectrum `around` in the frames that are centred outside the turn."""
        inside = slice(-(self.stft.offset // self.stft.hop), -((self.stft.offset - len(audio)) // self.stft.hop))
        spectrum = around.copy()
        spectrum[inside] = self.stft.analyse(audio)[inside]
        return spectrum

    def synthesise(self, spectrum: np.ndarray) -> np.ndarray:
        return self.stft.synthesise(spectrum, len(self.audio))


class SpatialModel:
    """(samples, microphones) audio, and who speaks when in it.

    Each turn is a class of the mixture, so speakers may move, and their labels may be wrong. Labels help short turns.
    """

    def __init__(self, audio: np.ndarray, turns: Sequence[Turn], speech_share: SpeechShare) -> None:
        samples, microphones = audio.shape
        audio = audio * np.array([1 / (level(channel) or 1) for channel in audio.T], np.float32)
        hop = np.clip(samples / (_FRAMES_PER_MICROPHONE * microphones), _HOP / 5, _HOP)
        hop = 2 * fft.fast_size(int(hop) // 2)
        self.stft, self.reference = Stft(3 * hop, hop, 3 * hop), audio[:, 0].copy()
        self.turns, self.speakers = list(turns), _speakers(turns)
        least, steps = _MIN_SHARE, _MIXTURE_STEPS
        if len(turns) > 1:
            least, steps = _MIN_MEETING_SHARE, _MIXTURE_STEPS + _MEETING_STEPS // microphones
        self.guide = Guide(self._activity(), np.clip(speech_share(audio, self.stft), least, 1 - least))
        self.spectra = self.stft.analyse(audio)
        self.late = self._dereverberate()
        self.scatters = self._fit(None)
        for _ in range(steps - 1):
            self.scatters = self._fit(self.scatters)

    def excerpt(self, turn: Turn, samples: slice) -> Excerpt:
        """The frames of part of a turn. In the frames around it, its class replaces its speaker's other turns."""
        hop, (count, microphones, _) = self.stft.hop, self.spectra.shape
        first, stop = samples.start // hop, self.stft.count(samples.stop)
        missing = max(_FRAMES_PER_MICROPHONE * microphones - (stop - first), 0)
        frames = slice(max(first - missing // 2, 0), min(stop + missing // 2, count))
        activity, own = self.guide.activity[:, frames], self.turns.index(turn)
        classes = [own, *np.flatnonzero((self.speakers != self.speakers[own]) & activity.any(axis=1))]
        guide = Guide(activity[classes], self.guide.speech_share[frames])
        guide.activity[0] = 1
        spectra = self.spectra[frames]
        _, posterior = mixture.step(spectra, guide, self.scatters[[*classes, -1]])
        stft = replace(self.stft, offset=frames.start * hop - samples.start)
        return Excerpt(stft, self.reference[samples], spectra, self.late[frames], posterior, guide.speech_share)

    def _activity(self) -> np.ndarray:
        seconds = np.arange(self.stft.count(len(self.reference))) * self.stft.hop / RATE
        rows = [(start - _BEFORE <= seconds) & (seconds <= end + _AFTER) for _, start, end in self.turns]
        return np.array(rows, np.float32)

    def _fit(self, scatters: np.ndarray | None) -> np.ndarray:
        """One step of EM, with the mean of each speaker's turns as the prior of each of them."""
        scatters, _ = mixture.step(self.spectra, self.guide, scatters)
        for own in map(np.flatnonzero, self.speakers == np.unique(self.speakers)[:, None]):
            scatters[own] += scatters[own].sum(axis=0) * (_PRIOR_FRAMES / self.guide.activity[own].sum())
        return scatters

    def _dereverberate(self) -> np.ndarray:
        """One step of WPE (Nakatani et al. 2010), in place. Returns what it takes from the reference."""
        lags = prediction_lags(self.spectra, self.stft, _WPE_TAPS, _WPE_FRAMES_PER_WEIGHT)
        if not lags:
            return np.zeros_like(self.spectra[:, 0])
        powers = total_power(self.spectra)
        weights = 1 / (powers + _WPE_FLOOR * powers.mean(axis=0) + TINY)
        late = wpe.predicted(self.spectra, self.spectra, lags, weights, mixture.LOADING)
        self.spectra -= late
        return late[:, 0].copy()


def _speakers(turns: Sequence[Turn]) -> np.ndarray:
    """A number for each turn's speaker. If one name's turns overlap, each of them counts as another speaker."""
    names, starts, ends = map(np.array, zip(*turns, strict=True))
    is_same = names == names[:, None]
    overlaps = np.minimum(ends, ends[:, None]) - np.maximum(starts, starts[:, None]) > _SELF_OVERLAP
    is_shared = is_same @ (is_same & overlaps & ~np.eye(len(turns), dtype=bool)).any(axis=1)
    return np.where(is_shared, np.arange(len(turns)), is_same.argmax(axis=1))


def prediction_lags(spectra: np.ndarray, stft: Stft, taps: int, frames_per_weight: float) -> range:
    """The earlier frames that predict the late reverberation: as many as the spectra have frames to fit."""
    frames, microphones, _ = spectra.shape
    first = max(round(_PREDICTION_DELAY * RATE / stft.hop), 1)
    return range(first, first + min(taps, int(frames / (frames_per_weight * microphones))))
