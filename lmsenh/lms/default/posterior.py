"""The posterior estimates: the matches are a prior for the speech, and the input is the evidence."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.corpus.features import FLOOR, HOP, FrontEnd, band_to_bin
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.additive import Belief, separate
from lmsenh.lms.default.gains import filter_gains
from lmsenh.lms.default.settings import OutputSettings
from lmsenh.lms.explanation import Explanation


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
        settings: OutputSettings,
    ) -> None:
        self.samples, self.y, self.nearest, self.front, self.settings = samples, y, nearest, front, settings
        found = explanation.passes[-1]
        self.prior = Belief(explanation.speech_mean, explanation.speech_variance)
        self.noise = Belief(found.noise_mean, found.noise_variance)
        self.loss = np.log(np.average(np.exp(found.channel), weights=corpus.power)) - found.channel
        self.lost = np.clip((self.loss - settings.lost_threshold) / settings.lost_range, 0, 1).astype(np.float32)
        length = settings.filter_frame_ms * RATE // 1000
        self.stft = Stft(length, HOP, length, front.stft.offset)
        self.spread = band_to_bin(y.shape[1], self.stft.bins)

    @cached_property
    def _speech(self) -> np.ndarray:
        """The posterior mean of the speech's log spectrum, as the channel left it."""
        prior = Belief(self.prior.mean, self.settings.prior_variance_scale * self.prior.variance)
        return separate(self.y, prior, self.noise).speech.mean

    @cached_property
    def _filter(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The input's spectrum, its power, and the gain that removes the noise."""
        spectrum = self.stft.analyse(self.samples)
        observed = power(spectrum) / np.square(self.stft.window).sum() + np.float32(FLOOR)
        speech = self._in_bins(self.prior.mean + self.settings.speech_variance_share * self.prior.variance)
        noise = self._in_bins(self.noise.mean + self.noise.variance / 2)
        return spectrum, observed, filter_gains(observed, speech, noise, self.settings)

    def audio(self) -> np.ndarray:
        """The input, filtered, with the bands that the channel took given back."""
        spectrum, observed, gain = self._filter
        settings, lost = self.settings, self.lost @ self.spread
        raised = np.clip(self.loss - settings.raise_threshold, 0, settings.raise_range) * settings.raise_share
        gain = gain * np.exp(raised @ self.spread / 2, dtype=np.float32)
        if settings.fill and lost.any():
            wanted = self._in_bins(self._speech + self.loss - settings.fill_depth)
            gain *= fill_gains(observed * gain**2, wanted, lost, settings)
            spectrum = spectrum + lost * self.stft.analyse(self._hiss())
        return self.stft.synthesise(spectrum * gain, len(self.samples))

    def energies(self) -> np.ndarray:
        """Kaldi's mel energies without the noise and the channel, between two estimates that err differently.

        The posterior mean holds the expected speech even where the input has none left. The filter knows the harmonics.
        """
        _, observed, gain = self._filter
        filtered = np.log((observed * gain**2) @ self.spread.T / (observed @ self.spread.T))
        change = (self._speech - self.y)[self.nearest]
        change += self.settings.feature_filter_share * (1 - self.lost) * (filtered - change) + self.loss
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


def fill_gains(left: np.ndarray, wanted: np.ndarray, lost: np.ndarray, settings: OutputSettings) -> np.ndarray:
    """Raises the power that is `left` in each bin to the `wanted` envelope, as far as the bin is `lost` (0 to 1).

    What is left may be no more than noise, which then serves as the excitation.
    """
    shortfall = wanted / gaussian_filter(left, (settings.fill_frames, settings.fill_bins), truncate=2.5)
    return np.maximum(shortfall, 1) ** (lost / 2)
