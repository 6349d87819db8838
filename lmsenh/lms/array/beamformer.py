"""From a speaker's mask to their speech at the reference channel, without noise and late reverberation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmsenh.dsp import RATE, spatial, wpe
from lmsenh.dsp.filters import filtered, gaussian_smoothed
from lmsenh.dsp.quick import ramp
from lmsenh.dsp.silence import digital_silence
from lmsenh.dsp.stft import power, total_power
from lmsenh.lms.array.spatial_model import TINY, Excerpt, prediction_lags
from lmsenh.lms.array.tracking import Track

_LOADING = 5e-5  # share of a covariance's mean diagonal that is added to it
_OUTLIER = 3.0  # a bin whose gain by whitening exceeds the usual one by this factor is down-weighted in S
_POWER_FLOOR = 0.15  # share of the mean noise that is added to the speech's power
_POWER_BINS = 0.7  # standard deviation, in bins, with which that power is smoothed
_BAND_HERTZ = 150  # width of the bands in which the output is compared with the reference
_PREDICTION_TAPS = 2
_FRAMES_PER_WEIGHT = 12  # a short turn gets fewer taps
_USEFUL_INCOHERENCE = 0.005, 0.015  # `_incoherence` below which beamforming does harm; width of the ramp


@dataclass(frozen=True)
class Beam:
    excerpt: Excerpt
    spectrum: np.ndarray  # (frames, bins)
    speech: np.ndarray  # (frames, bins): the speaker's posterior
    white: np.ndarray  # (frames, microphones, bins): the spectra, with the interference spatially white
    track: Track
    benefit: float  # from 0 to 1: the share of the beamformer in the spectrum. The rest is the reference

    @cached_property
    def audio(self) -> np.ndarray:
        """(samples,). Digital silence stays silent."""
        return self.excerpt.synthesise(self.spectrum) * ~digital_silence(self.excerpt.audio)


def first_beam(excerpt: Excerpt) -> Beam:
    """The MVDR beam from the spatial mask alone: N is the covariance of the bins that are not the speaker's."""
    speech, spectra = excerpt.posterior, excerpt.spectra
    speech_mask, white = speech * excerpt.speech_share, _whitened(spectra, 1 - speech)
    track = Track.of(white, speech_mask, len(spectra) * excerpt.stft.hop / RATE)
    benefit = float(ramp(_incoherence(spectra, speech_mask, track), *_USEFUL_INCOHERENCE))
    output = _level_matched(_tracking_mvdr(white, spectra[:, 0], speech, track), excerpt, speech_mask, track)
    return Beam(excerpt, _blended(output, excerpt, benefit), speech, white, track, benefit)


def next_beam(beam: Beam, speech_audio: np.ndarray) -> Beam:
    """The next beam, which also uses the (samples,) speech that a filter found in the last one.

    N is the covariance of all frames over the speech's power, which gives the maximum-likelihood (wMPDR) weights. The
    same weighting predicts the late reverberation, as in WPE.
    """
    excerpt, track, spectra = beam.excerpt, beam.track, beam.excerpt.spectra
    kept = power(excerpt.analyse(speech_audio, beam.speech * beam.spectrum))
    removed = power(excerpt.analyse(beam.audio - speech_audio, (1 - beam.speech) * beam.spectrum))
    share = kept / (kept + removed + TINY)
    speech_power = kept + excerpt.posterior * removed  # too low a power would let the weights cancel the speech
    weights = 1 / (gaussian_smoothed(speech_power, (0, _POWER_BINS)) + _POWER_FLOOR * removed.mean(axis=0) + TINY)
    speech, white = excerpt.posterior * np.sqrt(share), _whitened(spectra, weights)
    output = _tracking_mvdr(white, spectra[:, 0], speech, track)
    if lags := prediction_lags(spectra, excerpt.stft, _PREDICTION_TAPS, _FRAMES_PER_WEIGHT):
        output -= wpe.predicted(output[:, None], spectra, lags, weights, _LOADING)[:, 0]
    output = _level_matched(output, excerpt, speech * share, track)
    return Beam(excerpt, _blended(output, excerpt, beam.benefit), speech, white, track, beam.benefit)


def _whitened(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """N^-1/2 x, where N is the covariance under (frames, bins) weights."""
    return spatial.whitened(spectra, spatial.normalised(spatial.covariance(spectra, weights), _LOADING))


def _tracking_mvdr(white: np.ndarray, reference: np.ndarray, speech: np.ndarray, track: Track) -> np.ndarray:
    """The output of Souden's MVDR, N^-1 S e / tr(N^-1 S). S is pooled along the track under the posterior `speech`.

    Whitening raises a sound from a direction that has no noise, such as a dropout of one channel. One such frame would
    take over the beam, so no bin counts with much more than the usual gain.
    """
    before, after = power(reference), total_power(white) + TINY
    loss = before / after
    usual = (speech * before * loss).sum(axis=0) / ((speech * before).sum(axis=0) + TINY)
    speech = speech * np.minimum(_OUTLIER * loss / (usual + TINY), 1)
    weighted = speech * reference.conj()
    output = sum(track.pooled(channel * weighted).conj() * channel for channel in white.swapaxes(0, 1))
    return output * (1 / (track.pooled(speech * after) + TINY))


def _blended(output: np.ndarray, excerpt: Excerpt, benefit: float) -> np.ndarray:
    """The beam, blended with the unprocessed reference channel."""
    return output if benefit == 1 else benefit * output + (1 - benefit) * (excerpt.spectra[:, 0] + excerpt.late)


def _incoherence(spectra: np.ndarray, speech_mask: np.ndarray, track: Track) -> float:
    """The share of the other microphones' speech that the reference does not explain, block by block.

    It is next to 0 for close, dry speech and for copies of one signal. Bins count by their frequency, since all low
    frequencies are coherent across a small array.
    """
    reference, others = spectra[:, 0], spectra[:, 1:].swapaxes(0, 1)
    weighted, frequencies = speech_mask * reference.conj(), np.arange(spectra.shape[2])
    explained = sum(power(track.blocks @ (weighted * other)) for other in others)
    explained /= track.blocks @ (speech_mask * power(reference)) + TINY
    whole = (speech_mask * sum(map(power, others))).sum(axis=0, dtype=float) @ frequencies
    return float((whole - np.sum(explained, axis=0) @ frequencies) / (whole + TINY))


def _level_matched(output: np.ndarray, excerpt: Excerpt, speech_mask: np.ndarray, track: Track) -> np.ndarray:
    """The output, scaled to the reference's level in the bins that `speech_mask` marks.

    Souden's weights lose level, down to 1 / microphones where the speech and the noise come from the same places.
    """
    band = np.ones(round(_BAND_HERTZ * excerpt.stft.size / RATE) | 1)
    products = (excerpt.spectra[:, 0] * output.conj()).real, power(output)
    shared, own = (track.weights @ filtered(track.blocks @ (speech_mask * each), band, 1) for each in products)
    return output * np.clip(shared / (own + TINY), 1, excerpt.spectra.shape[1])
