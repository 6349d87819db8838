"""From a guess at which bins hold speech, to the talker as the first microphone would hear them in a quiet room."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from lmsenh.dsp import RATE, spatial
from lmsenh.dsp.spatial import Fit
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.array.tracking import Track
from lmsenh.lms.corpus.features import level
from lmsenh.lms.default.restoration import digital_silence
from lmsenh.lms.default.sparing import ramp

_OVERLAP = 3  # hops in a frame
_TINY = np.float32(1e-12)  # on powers, at a level of 1


class Beamformer:
    """For (samples, microphones) audio. Each microphone is brought to a level of 1."""

    def __init__(self, audio: np.ndarray, settings: ArraySettings) -> None:
        samples, channels = audio.shape
        self.settings = settings
        self.audio = (audio / [level(channel) or 1 for channel in audio.T]).astype(np.float32)
        longest = settings.array_hop_ms * RATE // 1000
        hop = np.clip(samples / (settings.frames_a_microphone * channels), longest / 4, longest)
        hop = 2 * fft.next_fast_len(int(hop) // 2, real=True)
        self.stft = Stft(_OVERLAP * hop, hop, _OVERLAP * hop)
        self.spectra = self.stft.analyse(self.audio)
        self.powers = power(self.spectra).mean(axis=1) + _TINY
        taps = min(settings.prediction_frames, int(len(self.spectra) / (settings.frames_a_tap * channels)))
        self.lags = [max(round(settings.prediction_delay_ms * RATE / 1000 / hop), 1) + tap for tap in range(taps)]
        self.band = max(round(settings.level_hertz * self.stft.size / RATE), 1)  # bins
        self.blocks = min(round(samples / RATE / settings.block_seconds), len(self.spectra))

    def steer(self, share: np.ndarray, steps: int, powers: np.ndarray | None = None) -> "Beam":
        """`share` is the speech's prior share of each bin, and `powers` those of the speech and the noise, if known.

        Weights N^-1 S e / tr(N^-1 S) are Souden's MVDR, with S pooled along the talker's track. With `powers`, N is the
        covariance of all frames over the speech's power, which makes the weights the likeliest for that speech, and
        the same weighting predicts the late reverberation as in WPE. Where the result hardly differs from the
        reference, the difference is more error than noise, and is dropped.
        """
        settings, spectra = self.settings, self.spectra
        prior = np.clip(share, settings.least_share, 1 - settings.least_share)
        speech, noise = self._shares(np.array([prior, 1 - prior]), steps)
        if powers is not None:
            floor = settings.power_floor * powers[1].mean(axis=0) + _TINY
            weights = 1 / (gaussian_filter1d(powers[0], settings.power_width) + floor)
        covariance = spatial.covariance(spectra, noise if powers is None else weights)
        whitening = spatial.inverse_root(spatial.normalised(covariance, settings.array_loading))
        white = spatial.transformed(spectra, whitening)
        follows = settings.tracking and self.blocks > 2
        track = Track.of(white, speech * prior, self.blocks, settings) if follows else Track.still(len(spectra))
        response = track.pooled(white * (speech * spectra[:, 0].conj())[:, None])
        output = (response.conj() * white).sum(axis=1) / (track.pooled(speech * power(white).sum(axis=1)) + _TINY)
        reference, sure = spectra[:, 0], speech * prior
        output = self._where_useful(self._levelled(output, sure, track), noise)
        change = (sure * power(reference - output)).sum() / ((sure * power(output)).sum() + _TINY)
        benefit = float(ramp(change, settings.useful_change, settings.useful_change_range))
        if powers is not None and self.lags and benefit:
            late = spatial.predicted(output[:, None], spectra, self.lags, weights, settings.array_loading)[:, 0]
            output = self._levelled(output - benefit * late, sure, track)
        change, kept = (np.abs(uniform_filter1d(power(each), self.band)) for each in (reference - output, output))
        output += np.exp(-change / (settings.least_change * kept + _TINY)) * (reference - output)
        return Beam(self, output, speech, noise, covariance, track, benefit)

    def _shares(self, priors: np.ndarray, steps: int) -> np.ndarray:
        """(2, frames, bins): the speech's and the noise's posteriors in a mixture of two sources' directions."""
        shares, fits = priors, list[Fit]()
        for _ in range(steps):
            if fits:
                scatters = [fit.scatter(share) for fit, share in zip(fits, shares, strict=True)]
            else:
                scatters = [spatial.covariance(self.spectra, share / self.powers) for share in shares]
            fits = [Fit.of(self.spectra, spatial.normalised(each, self.settings.array_loading)) for each in scatters]
            shares = spatial.posteriors(fits, priors)
        return shares

    def _where_useful(self, output: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The output, but the reference in the bands where that has no more noise. `noise` is its posterior."""
        settings, reference = self.settings, self.spectra[:, 0]
        before, after = (uniform_filter1d((noise * power(each)).sum(axis=0), self.band) for each in (reference, output))
        useful = ramp(before / (np.abs(after) + _TINY), settings.useful_reduction, settings.useful_reduction_range)
        return reference + useful * (output - reference)

    def _levelled(self, output: np.ndarray, sure: np.ndarray, track: Track) -> np.ndarray:
        """The output at the reference's level in the bins that are `sure` to be speech.

        Souden's weights lose level, down to 1 / microphones where the speech and the noise come from the same places.
        """
        products = (self.spectra[:, 0] * output.conj()).real, power(output)
        shared, own = (uniform_filter1d(track.pooled(sure * each), self.band) for each in products)
        return output * np.clip(shared / (np.abs(own) + _TINY), 1, self.spectra.shape[1])


@dataclass(frozen=True)
class Beam:
    source: Beamformer
    spectrum: np.ndarray  # (frames, bins)
    speech: np.ndarray  # (frames, bins) posterior
    noise: np.ndarray  # the same
    covariance: np.ndarray  # of the noise
    track: Track
    benefit: float  # 0 if the beamformer hardly changes the speech, which is then close and dry, or all from one place

    @cached_property
    def audio(self) -> np.ndarray:
        """(samples,). Digital silence stays silent."""
        reference = self.source.audio[:, 0]
        return self.source.stft.synthesise(self.spectrum, len(reference)) * ~digital_silence(reference)

    def elsewhere(self) -> np.ndarray:
        """(samples, microphones): what does not come from the talker's place, as loud in all as the output's noise.

        Each microphone loses its regression on the output. The rest is whitened, so that a source which the beamformer
        cancels counts for no more than one which it lets through.
        """
        source, output, track = self.source, self.spectrum, self.track
        response = track.pooled(source.spectra * (self.speech * output.conj())[:, None])
        rest = source.spectra - response * (output / (track.pooled(self.speech * power(output)) + _TINY))[:, None]
        values, vectors = np.linalg.eigh(spatial.normalised(self.covariance, source.settings.elsewhere_loading))
        rest = spatial.transformed(rest, vectors / np.sqrt(values)[:, None] @ vectors.conj().mT)
        pauses = self.noise**2
        rest *= np.sqrt((pauses * power(output)).sum(axis=0) / ((pauses * power(rest).sum(axis=1)).sum(axis=0) + _TINY))
        return np.stack([source.stft.synthesise(each, len(source.audio)) for each in rest.swapaxes(0, 1)], axis=1)
