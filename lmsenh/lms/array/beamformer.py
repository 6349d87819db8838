"""From a guess at which bins are the talker's, to the talker as the reference microphone would hear them in quiet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp import RATE, spatial
from lmsenh.dsp.filters import blurred, filtered
from lmsenh.dsp.quick import ramp
from lmsenh.dsp.stft import power
from lmsenh.lms.array.scene import TINY, Excerpt, prediction_lags
from lmsenh.lms.array.tracking import Track
from lmsenh.lms.default.restoration import digital_silence

_LOADING = 5e-5  # share of a covariance's mean diagonal that is added to it
_POWER_FLOOR = 0.5  # share of the mean noise that is added to the speech's power
_POWER_BINS = 0.7  # over which that power is smoothed
_BAND_HERTZ = 150  # width of the bands in which the output is compared with the reference
_PREDICTION_TAPS = 2
_FRAMES_PER_WEIGHT = 12  # a short turn gets fewer taps
_USEFUL_INCOHERENCE = 0.005, 0.015  # up to which a beamformer brings more error than benefit; the ramp's width


@dataclass(frozen=True)
class Beam:
    excerpt: Excerpt
    spectrum: np.ndarray  # (frames, bins)
    speech: np.ndarray  # (frames, bins): the talker's posterior
    white: np.ndarray  # (frames, microphones, bins): the spectra, with the interference spatially white
    track: Track
    benefit: float  # from 0 to 1: the share of the beamformer in the spectrum. The rest is the reference

    @cached_property
    def audio(self) -> np.ndarray:
        """(samples,). Digital silence stays silent."""
        return self.excerpt.synthesise(self.spectrum) * ~digital_silence(self.excerpt.audio)


def steer(excerpt: Excerpt, powers: np.ndarray | None = None) -> Beam:
    """`powers` holds the (frames, bins) powers of the speech and of the noise in an earlier beam, if they are known.

    The weights N^-1 S e / tr(N^-1 S) are Souden's MVDR, with S pooled along the talker's track. With `powers`, N is the
    covariance of all frames over the speech's power, which makes the weights the likeliest for that speech, and the
    same weighting predicts the late reverberation as in WPE.
    """
    spectra, reference = excerpt.spectra, excerpt.spectra[:, 0]
    band = max(round(_BAND_HERTZ * excerpt.stft.size / RATE) // 2, 1)
    if powers is None:
        share, speech = excerpt.speech_share, excerpt.posterior
        weights = 1 - speech
    else:
        share = powers[0] / (powers.sum(axis=0) + TINY)
        speech = excerpt.posterior * np.sqrt(share)
        likely = powers[0] + excerpt.posterior * powers[1]  # too low a power would let the weights cancel the speech
        weights = 1 / (blurred(likely, (0, _POWER_BINS)) + _POWER_FLOOR * powers[1].mean(axis=0) + TINY)
    sure = speech * share
    white = spatial.transformed(
        spectra, spatial.inverse_root(spatial.normalised(spatial.covariance(spectra, weights), _LOADING))
    )
    track = Track.of(white, sure, len(spectra) * excerpt.stft.hop / RATE)
    response = track.pooled(white * (speech * reference.conj())[:, None])
    output = (response.conj() * white).sum(axis=1) * (1 / (track.pooled(speech * power(white).sum(axis=1)) + TINY))
    output = _levelled(output, spectra, sure, track, band)
    benefit = float(ramp(_incoherence(spectra, sure, track), *_USEFUL_INCOHERENCE))
    lags = prediction_lags(spectra, excerpt.stft, _PREDICTION_TAPS, _FRAMES_PER_WEIGHT)
    if powers is not None and lags and benefit:
        late = spatial.predicted(output[:, None], spectra, lags, weights, _LOADING)[:, 0]
        output = _levelled(output - late, spectra, sure, track, band)
    return Beam(excerpt, benefit * output + (1 - benefit) * (reference + excerpt.late), speech, white, track, benefit)


def _incoherence(spectra: np.ndarray, sure: np.ndarray, track: Track) -> float:
    """The share of another microphone's speech that the reference does not explain, block by block.

    It is next to 0 for close, dry speech and for copies of one signal. Bins count by their frequency, since a small
    array hears all low sounds alike.
    """
    reference, other = spectra[:, 0], spectra[:, spectra.shape[1] // 2]
    products = other * reference.conj(), power(reference), power(other)
    cross, first, second = (track.blocks @ (sure * each) for each in products)
    rest, whole = (
        each.sum(axis=0) @ np.arange(each.shape[1]) for each in (second - power(cross) / (first + TINY), second)
    )
    return float(rest / (whole + TINY))


def _in_bands(values: np.ndarray, band: int) -> np.ndarray:
    """Each bin's sum with `band` bins on either side."""
    return filtered(values, np.ones(2 * band + 1), values.ndim - 1)


def _levelled(output: np.ndarray, spectra: np.ndarray, sure: np.ndarray, track: Track, band: int) -> np.ndarray:
    """The output at the reference's level in the bins that are `sure` to be speech.

    Souden's weights lose level, down to 1 / microphones where the speech and the noise come from the same places.
    """
    products = (spectra[:, 0] * output.conj()).real, power(output)
    shared, own = (track.weights @ _in_bands(track.blocks @ (sure * each), band) for each in products)
    return output * np.clip(shared / (own + TINY), 1, spectra.shape[1])
