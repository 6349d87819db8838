"""The posterior estimates: the matches are a prior for the speech, and the input is the evidence."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lmsenh.dsp.bypass import enhanced_share
from lmsenh.dsp.silence import digital_silence, nearest_rows
from lmsenh.dsp.stft import Stft
from lmsenh.lms.corpus.features import FLOOR, FrontEnd, band_to_bin
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default import band_limit, restoration
from lmsenh.lms.default.additive import Gaussian, bounded, separate
from lmsenh.lms.default.gains import filter_gains
from lmsenh.lms.default.model import log_speech_power
from lmsenh.lms.default.observation import STFT, Spectrogram, log_bands
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.voice import Voice
from lmsenh.lms.explanation import Explanation

_VARIANCE_SCALE = 0.7  # on the prior's variance in the posterior mean

NoiseRevision = Callable[[Stft, np.ndarray], np.ndarray]
"""The filter's STFT, and the noise's (frames, bins) power -> a better estimate of that power."""


class Posterior:
    """`y` holds the frames of the `spectrogram` that were searched, which `live` marks."""

    def __init__(
        self,
        spectrogram: Spectrogram,
        y: np.ndarray,
        live: np.ndarray,
        explanation: Explanation,
        corpus: Corpus,
        front: FrontEnd,
        settings: DefaultSettings,
        revise_noise: NoiseRevision | None = None,
    ) -> None:
        self.y, self.nearest, self.front, self.settings = y, nearest_rows(live), front, settings
        found = explanation.passes[-1]
        self.prior = Gaussian(explanation.speech_mean, explanation.speech_variance)
        background = Gaussian(found.noise_mean, found.noise_variance)
        self.stft, self.samples = STFT, spectrogram.samples
        self.spectrum, self.observed = spectrogram.spectrum, spectrogram.density
        self.spread = band_to_bin(y.shape[1], self.stft.bins)
        speech, noise = (np.exp(self._in_bins(part)) for part in (log_speech_power(self.prior), background.log_mean))
        changing = np.zeros_like(noise[live]) if explanation.changing_noise is None else explanation.changing_noise
        noise += changing[self.nearest]
        self.noise = background.plus(log_bands(changing, y.shape[1]))
        if revise_noise:
            noise = revise_noise(self.stft, noise) + np.float32(FLOOR)
        self.gain = filter_gains(self.observed, speech, noise, settings)
        self.is_empty = band_limit.empty_bands(y)
        self.noise_confidence, self.channel_confidence = 1.0, np.ones(y.shape[1])
        if settings.sparing:
            seen = np.flatnonzero(live)[:: settings.fit_stride]
            observed, gain = self.observed[seen], self.gain[seen]
            voice, share = Voice.of(observed * gain**2), enhanced_share(self.samples, settings.spared_seconds)
            self.noise_confidence = share * voice.noise_confidence(observed, gain)
            self.channel_confidence = self.noise_confidence * voice.channel_confidence(front.edges[1:-1])
        overall_gain = np.log(np.average(np.exp(found.channel), weights=corpus.power))
        self.loss = (self.channel_confidence * (overall_gain - found.channel)).astype(np.float32)  # (bands,) log power

    @cached_property
    def _speech(self) -> np.ndarray:
        """The posterior mean of the speech's log spectrum, as the channel left it."""
        prior = Gaussian(self.prior.mean, _VARIANCE_SCALE * self.prior.variance)
        return separate(self.y, prior, self.noise).speech.mean

    def audio(self) -> np.ndarray:
        """The filtered input, with the bands that the channel attenuated restored.

        Digital silence stays silent, and audio that was once at a lower rate keeps its band limit.
        """
        settings, silent = self.settings, digital_silence(self.samples)
        spectrum, gain = self.spectrum, 1 + self.noise_confidence * (~self.is_empty @ self.spread) * (self.gain - 1)
        loss = self.loss * (settings.fill_empty_bands | ~band_limit.with_margin(self.is_empty))
        if loss.max() > restoration.MIN_LOSS:
            wanted = self._in_bins(self._speech + loss - settings.fill_depth)
            ceiling = self._in_bins(self.prior.mean + loss)
            restoring = restoration.restoring_gains(
                self.observed * gain**2, wanted, ceiling, loss, self.spread, settings
            )
            gain = gain * np.exp(restoring * restoration.uncut_frames(silent, self.stft)[:, None] / 2)
            if settings.fill and settings.fill_empty_bands and (lost := restoration.lost_share(loss)).any():
                spectrum = spectrum + lost @ self.spread * self._excitation()
        return self.stft.synthesise(spectrum * gain, len(self.samples)) * ~silent

    def band_changes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the features: (frames, bands) log gains, and the (bands,) share that goes to (frames, bands) log powers.

        The gains take out the noise and the channel, and lie between two estimates that err differently.
        The posterior mean holds the expected speech even where the noise masks it. The filter resolves harmonics.
        """
        filtered = np.log((self.observed * self.gain**2) @ self.spread.T / (self.observed @ self.spread.T))
        change = (self._speech - self.y)[self.nearest]
        lost = restoration.lost_share(self.loss)
        change += self.settings.feature_filter_share * (1 - lost) * (filtered - change)
        change = self.noise_confidence * change + self.loss
        # An empty band holds only leakage, which no gain turns into speech. There the estimate itself is taken.
        share = band_limit.with_margin(self.is_empty) * lost * self.channel_confidence
        return change, share, bounded(self._speech + self.loss)[self.nearest]

    def _in_bins(self, log_power: np.ndarray) -> np.ndarray:
        """From the searched frames and the bands to all frames and the filter's bins."""
        return bounded(log_power).astype(np.float32)[self.nearest] @ self.spread

    def _excitation(self) -> np.ndarray:
        """The spectrum of white noise at the floor: the excitation of an empty band that is filled."""
        noise = np.random.default_rng(0).standard_normal(len(self.samples), np.float32)
        return self.stft.analyse(noise * np.float32(FLOOR**0.5))
