"""Short-time objective intelligibility: STOI (Taal et al., 2011) and extended STOI (Jensen and Taal, 2016).

Both correlate the envelopes of the reference and the audio in third-octave bands, over segments of 384 ms.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lmsenh.dsp import RATE, fft
from lmsenh.dsp.polyphase import resampled
from lmsenh.dsp.stft import overlap_add, power, split_frames
from lmsenh.measures import TINY, Measure, in_blocks, shared

STOI_RATE = 10000
FRAME, HOP, SIZE = 256, 128, 512
SEGMENT = 30  # frames
SPEECH_RANGE = 1e-4  # frames more than 40 dB below the reference's loudest are pauses
CLIP = 1 + 10 ** (15 / 20)  # of the audio's envelope over the reference's: a signal-to-distortion ratio of -15 dB
_WINDOW = np.hanning(FRAME + 2)[1:-1]
_EDGES = np.rint(150 * 2 ** ((np.arange(16) - 0.5) / 3) * SIZE / STOI_RATE).astype(int)  # in bins, of 15 bands


def _resampled(audio: np.ndarray) -> np.ndarray:
    """With the filter of Octave's `resample`, as in the usual implementation: 60 dB down, a transition of 10%."""
    return resampled(audio, up=5, down=8, taps=581, beta=0.1102 * (60 - 8.7))


def _frames(audio: np.ndarray) -> np.ndarray:
    return split_frames(audio[:-1], FRAME, HOP)


def _envelopes(frames: np.ndarray) -> np.ndarray:
    """(frames, FRAME) -> (frames - 1, bands): the frames are joined by overlap-add, and analysed again."""
    joined = overlap_add(frames * _WINDOW, HOP)[: (len(frames) + 1) * HOP]

    def bands(block: np.ndarray) -> np.ndarray:
        spectra = fft.rfft(block * _WINDOW, SIZE)[:, : _EDGES[-1]]
        return np.sqrt(np.add.reduceat(power(spectra), _EDGES[:-1], axis=1))

    return in_blocks(bands, _frames(joined))


@shared
def _segments(reference: np.ndarray, audio: np.ndarray) -> list[np.ndarray]:
    """(segments, bands, SEGMENT) of each, without the reference's pauses. Empty if too little speech is left."""
    if len(reference) * STOI_RATE < SEGMENT * HOP * RATE:
        return []
    clean, other = (_frames(_resampled(one)) for one in (reference, audio))
    energy = in_blocks(lambda block: block**2 @ _WINDOW**2, clean)
    if (is_speech := energy > SPEECH_RANGE * energy.max()).sum() <= SEGMENT:
        return []
    return [sliding_window_view(_envelopes(one[is_speech]), SEGMENT, axis=0) for one in (clean, other)]


def _norm(values: np.ndarray, axis: int) -> np.ndarray:
    return np.sqrt(np.square(values).sum(axis, keepdims=True)) + TINY


def _standardised(values: np.ndarray, axis: int) -> np.ndarray:
    centred = values - values.mean(axis, keepdims=True)
    return centred / _norm(centred, axis)


def band_correlations(clean: np.ndarray, other: np.ndarray) -> np.ndarray:
    """STOI of each segment: the mean over the bands of the correlation in time, after scaling and clipping."""
    clipped = np.minimum(other * (_norm(clean, 2) / _norm(other, 2)), CLIP * clean)
    return (_standardised(clean, 2) * _standardised(clipped, 2)).sum(axis=2).mean(axis=1)


def spectral_correlations(clean: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Extended STOI of each segment: the mean over time of the correlation across the standardised bands."""
    first, second = (_standardised(_standardised(one, 2), 1) for one in (clean, other))
    return (first * second).sum(axis=1).mean(axis=1)


def intelligibility(
    reference: np.ndarray, audio: np.ndarray, correlations: Callable[..., np.ndarray] = band_correlations
) -> float | None:
    """The mean over the segments, which needs 0.4 s of speech."""
    segments = _segments(reference, audio)
    return float(in_blocks(correlations, *segments).mean()) if segments else None


STOI = Measure("STOI", "STOI", digits=3, higher_is_better=True, score=intelligibility)
EXTENDED = Measure("Extended STOI", "ESTOI", 3, True, partial(intelligibility, correlations=spectral_correlations))
