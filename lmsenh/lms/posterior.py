"""The posterior estimates: the matches are a prior for the speech, and the input is the evidence."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.additive import Belief, separate
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.explanation import Explanation
from lmsenh.lms.features import FLOOR, HOP, FrontEnd, band_to_bin
from lmsenh.lms.gains import filter_gains

_LENGTH = 640  # of the filter's frames: long enough to resolve a low voice's harmonics
_TRUST = 0.7  # the factor on the prior's variance
_HEARD = 0.2  # how far a band's speech moves from its prior to its posterior before the filter is built
_DOUBT = 0.4  # the share of the prior's variance that is added to it there: where matches differ, speech is spared

# A channel's loss in a band, as log power:
_COLOUR = 2.0  # up to here it is the talker's own
_MOST_LOSS, _UNDONE = 6.0, 0.6  # this much more is undone in part, since the band's noise and errors rise with it
_LOST = (4.0, 7.0)  # between these, the band starts to be filled from the matches
_FILL_BELOW = 2.0  # how far a filled band stays below its estimate: too much is heard sooner than too little


class Posterior:
    """`y` holds the searched frames of `samples`, and `nearest` each input frame's row among them."""

    def __init__(
        self,
        samples: np.ndarray,
        y: np.ndarray,
        nearest: np.ndarray,
        explanation: Explanation,
        corpus: Corpus,
        front: FrontEnd,
    ) -> None:
        self.samples, self.y, self.nearest, self.front = samples, y, nearest, front
        found = explanation.passes[-1]
        self.prior = Belief(explanation.speech_mean, explanation.speech_variance)
        self.noise = Belief(found.noise_mean, found.noise_variance)
        self.loss = np.log(np.average(np.exp(found.channel), weights=corpus.power)) - found.channel

    @cached_property
    def speech(self) -> np.ndarray:
        """The posterior mean of the speech's log spectrum, as the channel left it."""
        return separate(self.y, Belief(self.prior.mean, _TRUST * self.prior.variance), self.noise).speech.mean

    def audio(self) -> np.ndarray:
        """The input, filtered, with the bands that the channel took given back."""
        stft = Stft(_LENGTH, HOP, _LENGTH, self.front.stft.offset)
        spread = band_to_bin(self.y.shape[1], stft.bins)
        spectrum = stft.analyse(self.samples)
        observed = power(spectrum) / np.square(stft.window).sum() + np.float32(FLOOR)
        speech, noise, wanted = (
            np.exp(part[self.nearest] @ spread, dtype=np.float32)
            for part in (
                self.prior.mean + _HEARD * (self.speech - self.prior.mean) + _DOUBT * self.prior.variance,
                self.noise.mean + self.noise.variance / 2,
                self.speech + self.loss - _FILL_BELOW,
            )
        )
        undone = np.clip(self.loss - _COLOUR, 0, _MOST_LOSS) * _UNDONE
        gain = filter_gains(observed, speech, noise) * np.exp(undone @ spread / 2, dtype=np.float32)
        lost = (np.interp(self.loss, _LOST, (0, 1)) @ spread).astype(np.float32)
        gain *= fill_gains(observed * gain**2, wanted, lost)
        return stft.synthesise((spectrum + lost * stft.analyse(self._hiss())) * gain, len(self.samples))

    def _hiss(self) -> np.ndarray:
        """White noise at the floor, so that even an empty band has something to be filled with."""
        noise = np.random.default_rng(0).standard_normal(len(self.samples), np.float32)
        return noise * np.float32(FLOOR**0.5) * (self.samples != 0)

    def energies(self) -> np.ndarray:
        """Kaldi's mel energies for the posterior mean of the log spectrum, without the channel."""
        spectra = kaldi_mfcc.power_spectra(kaldi_mfcc.frames(self.samples)) + np.float32(FLOOR * 32768**2)
        change = (self.speech - self.y + self.loss)[self.nearest[1 : 1 + len(spectra)]]
        return (spectra * np.exp(change @ self.front.spread, dtype=np.float32)) @ kaldi_mfcc.BANK.T


def fill_gains(left: np.ndarray, wanted: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Raises the power that is `left` in each bin to the `wanted` envelope, as far as the bin is `lost` (0 to 1).

    What is left may be no more than noise, which then serves as the excitation.
    """
    shortfall = wanted / gaussian_filter(left, (1, 3), truncate=2.5)
    return np.maximum(shortfall, 1) ** (lost / 2)
