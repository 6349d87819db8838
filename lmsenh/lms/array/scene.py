"""What an array's audio shows as a whole: the room's late reverberation, and where each talker and the noise are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from lmsenh.dsp import RATE, spatial
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.array import mixture
from lmsenh.lms.array.mixture import Guide
from lmsenh.lms.corpus.features import level
from lmsenh.method import Turn

TINY = np.float32(1e-12)  # on powers, at a level of 1
_HOP = 1280  # samples. A frame of three hops holds a room's early reflections
_FRAMES_PER_MICROPHONE = 10  # for a covariance: short audio gets shorter frames, and a short turn those around it
_PREDICTION_DELAY = 0.064  # seconds from the last frame that predicts the late reverberation to the predicted one
_WPE_TAPS = 3
_WPE_FRAMES_PER_WEIGHT = 40  # shorter audio gets fewer taps, which would otherwise predict the speech itself
_WPE_FLOOR = 0.1  # share of a bin's mean power that is added to the power by which WPE divides
_MIXTURE_STEPS = 3
_BEFORE, _AFTER = 0.1, 0.2  # seconds around a turn in which its talker is active too

SpeechShare = Callable[[np.ndarray, Stft], np.ndarray]
"""(samples, microphones) audio -> the (frames, bins) share of its power that is speech."""


@dataclass(frozen=True)
class Excerpt:
    """The frames of one turn. Each microphone is at a level of 1 in the scene."""

    stft: Stft  # whose sample 0 is the turn's first
    audio: np.ndarray  # (samples,) at the reference microphone
    spectra: np.ndarray  # (frames, microphones, bins), dereverberated
    late: np.ndarray  # (frames, bins): what that took from the reference microphone
    posterior: np.ndarray  # (frames, bins): the talker's, by direction
    speech_share: np.ndarray  # (frames, bins): its prior

    def analyse(self, audio: np.ndarray) -> np.ndarray:
        """(samples,) -> (frames, bins), with silence around the turn."""
        spectrum = self.stft.analyse(audio)[: len(self.spectra)]
        return np.pad(spectrum, [(0, len(self.spectra) - len(spectrum)), (0, 0)])

    def synthesise(self, spectrum: np.ndarray) -> np.ndarray:
        return self.stft.synthesise(spectrum, len(self.audio))


class Scene:
    """(samples, microphones) audio, and who speaks when in it."""

    def __init__(self, audio: np.ndarray, turns: Sequence[Turn], speech_share: SpeechShare) -> None:
        samples, microphones = audio.shape
        audio = audio * np.array([1 / (level(channel) or 1) for channel in audio.T], np.float32)
        hop = np.clip(samples / (_FRAMES_PER_MICROPHONE * microphones), _HOP / 5, _HOP)
        hop = 2 * fft.next_fast_len(int(hop) // 2, real=True)
        self.stft, self.reference = Stft(3 * hop, hop, 3 * hop), audio[:, 0].copy()
        self.talkers = sorted({turn.talker for turn in turns})
        self.guide = Guide(self._activity(turns), speech_share(audio, self.stft))
        self.spectra = np.empty((self.stft.count(samples), microphones, self.stft.bins), np.complex64)
        for index, channel in enumerate(audio.T):
            self.spectra[:, index] = self.stft.analyse(channel)
        self.late = self._dereverberate()
        self.scatters, _ = mixture.step(self.spectra, self.guide, None)
        for _ in range(_MIXTURE_STEPS - 1):
            self.scatters, _ = mixture.step(self.spectra, self.guide, self.scatters)

    def excerpt(self, talker: str, samples: slice) -> Excerpt:
        hop, (count, microphones, _) = self.stft.hop, self.spectra.shape
        first, stop = samples.start // hop, self.stft.count(samples.stop)
        missing = max(_FRAMES_PER_MICROPHONE * microphones - (stop - first), 0)
        frames = slice(max(first - missing // 2, 0), min(stop + missing // 2, count))
        activity, own = self.guide.activity[:, frames], self.talkers.index(talker)
        talkers = [own, *(index for index in np.flatnonzero(activity.any(axis=1)) if index != own)]
        spectra, guide = self.spectra[frames], Guide(activity[talkers], self.guide.speech_share[frames])
        _, posterior = mixture.step(spectra, guide, self.scatters[[*talkers, -1]])
        stft = replace(self.stft, offset=frames.start * hop - samples.start)
        return Excerpt(stft, self.reference[samples], spectra, self.late[frames], posterior, guide.speech_share)

    def _activity(self, turns: Sequence[Turn]) -> np.ndarray:
        seconds = np.arange(self.stft.count(len(self.reference))) * self.stft.hop / RATE
        activity = np.zeros((len(self.talkers), len(seconds)), np.float32)
        for talker, start, end in turns:
            activity[self.talkers.index(talker), (start - _BEFORE <= seconds) & (seconds <= end + _AFTER)] = 1
        return activity

    def _dereverberate(self) -> np.ndarray:
        """One step of WPE (Nakatani et al. 2010), in place. Returns what it takes from the reference."""
        lags = prediction_lags(self.spectra, self.stft, _WPE_TAPS, _WPE_FRAMES_PER_WEIGHT)
        if not lags:
            return np.zeros_like(self.spectra[:, 0])
        powers = sum(map(power, self.spectra.swapaxes(0, 1)))
        late = spatial.predicted(
            self.spectra, self.spectra, lags, 1 / (powers + _WPE_FLOOR * powers.mean(axis=0) + TINY)
        )
        self.spectra -= late
        return late[:, 0].copy()


def prediction_lags(spectra: np.ndarray, stft: Stft, taps: int, frames_per_weight: float) -> range:
    """The earlier frames that predict the late reverberation: as many as the spectra have frames to fit."""
    frames, microphones, _ = spectra.shape
    first = max(round(_PREDICTION_DELAY * RATE / stft.hop), 1)
    return range(first, first + min(taps, int(frames / (frames_per_weight * microphones))))
