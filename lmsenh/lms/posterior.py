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
_TRUST = 0.7  # the factor on the prior's variance in the posterior mean
_DOUBT = 0.2  # the share of that variance which the filter adds to the mean: where matches differ, speech is spared
_FILTERED = 0.7  # the filter's share in the features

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
        self.lost = np.interp(self.loss, _LOST, (0, 1)).astype(np.float32)
        self.stft = Stft(_LENGTH, HOP, _LENGTH, front.stft.offset)
        self.spread = band_to_bin(y.shape[1], self.stft.bins)

    @cached_property
    def _speech(self) -> np.ndarray:
        """The posterior mean of the speech's log spectrum, as the channel left it."""
        return separate(self.y, Belief(self.prior.mean, _TRUST * self.prior.variance), self.noise).speech.mean

    @cached_property
    def _filter(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The input's spectrum, its power, and the gain that removes the noise."""
        spectrum = self.stft.analyse(self.samples)
        observed = power(spectrum) / np.square(self.stft.window).sum() + np.float32(FLOOR)
        speech = self._in_bins(self.prior.mean + _DOUBT * self.prior.variance)
        noise = self._in_bins(self.noise.mean + self.noise.variance / 2)
        return spectrum, observed, filter_gains(observed, speech, noise)

    def audio(self) -> np.ndarray:
        """The input, filtered, with the bands that the channel took given back."""
        spectrum, observed, gain = self._filter
        undone, lost = np.clip(self.loss - _COLOUR, 0, _MOST_LOSS) * _UNDONE, self.lost @ self.spread
        gain = gain * np.exp(undone @ self.spread / 2, dtype=np.float32)
        gain *= fill_gains(observed * gain**2, self._in_bins(self._speech + self.loss - _FILL_BELOW), lost)
        return self.stft.synthesise((spectrum + lost * self.stft.analyse(self._hiss())) * gain, len(self.samples))

    def energies(self) -> np.ndarray:
        """Kaldi's mel energies without the noise and the channel, between two estimates that err differently.

        The posterior mean holds the expected speech even where the input has none left. The filter knows the harmonics.
        """
        _, observed, gain = self._filter
        filtered = np.log((observed * gain**2) @ self.spread.T / (observed @ self.spread.T))
        change = (self._speech - self.y)[self.nearest]
        change += _FILTERED * (1 - self.lost) * (filtered - change) + self.loss
        spectra = kaldi_mfcc.power_spectra(kaldi_mfcc.frames(self.samples)) + np.float32(FLOOR * 32768**2)
        spectra *= np.exp(change[1 : 1 + len(spectra)] @ self.front.spread, dtype=np.float32)
        return spectra @ kaldi_mfcc.BANK.T

    def _in_bins(self, log_power: np.ndarray) -> np.ndarray:
        """Searched frames in bands -> the power in all frames and the filter's bins."""
        return np.exp(log_power[self.nearest] @ self.spread, dtype=np.float32)

    def _hiss(self) -> np.ndarray:
        """White noise at the floor, so that even an empty band has something to be filled with."""
        noise = np.random.default_rng(0).standard_normal(len(self.samples), np.float32)
        return noise * np.float32(FLOOR**0.5) * (self.samples != 0)


def fill_gains(left: np.ndarray, wanted: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Raises the power that is `left` in each bin to the `wanted` envelope, as far as the bin is `lost` (0 to 1).

    What is left may be no more than noise, which then serves as the excitation.
    """
    shortfall = wanted / gaussian_filter(left, (1, 3), truncate=2.5)
    return np.maximum(shortfall, 1) ** (lost / 2)
