"""CSIG, CBAK and COVL (Hu and Loizou, 2008): listeners' ratings of the speech, the background and the whole.

Each is a regression on PESQ and on three distances between frames of 30 ms. PESQ is the wide-band one, as in the tables
on VoiceBank-DEMAND.
"""

from functools import partial

import numpy as np

from lmsenh.dsp import RATE, fft
from lmsenh.dsp.stft import power, split_frames
from lmsenh.measures import TINY, Measure, in_blocks, shared
from lmsenh.measures.pesq import wide_band_quality
from lmsenh.measures.segmental_snr import frame_snrs

FRAME, HOP, SIZE = 480, 120, 1024
ORDER = 16  # of the linear prediction
KEPT = 0.95  # LLR and WSS are means over this share of the frames, those with the least distance
GLOBAL_PEAK_DB, LOCAL_PEAK_DB = 20, 1  # Klatt's K_max and K_locmax: so far below a peak, a band's weight is halved
# Klatt's 25 critical bands, in Hz. Each centre lies one bandwidth above the one before.
BANDWIDTHS = np.array(
    [
        *[70] * 7,
        *(77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823, 168.154),
        *(183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136),
    ]
)
CENTRES = 50 + np.cumsum(BANDWIDTHS) - BANDWIDTHS
_WINDOW = np.hanning(FRAME + 2)[1:-1]


def _critical_bands() -> np.ndarray:
    """(bins, bands): Gaussian filters of equal area, whose tails are cut off."""
    bins = np.arange(SIZE // 2 + 1)[:, None] - np.floor(CENTRES * SIZE / RATE)
    gains = np.exp(-11 * (bins * RATE / SIZE / BANDWIDTHS) ** 2) * BANDWIDTHS[0] / BANDWIDTHS
    return gains * (gains > np.exp(-30 / (2 * 2.303)))


_BANDS = _critical_bands()
_COSINES = np.cos(2 * np.pi / SIZE * np.outer(np.arange(SIZE // 2 + 1), np.arange(ORDER + 1)))
_COSINES[1:-1] *= 2  # from a one-sided power spectrum to the autocorrelation
_LAGS = np.abs(np.subtract.outer(np.arange(ORDER + 1), np.arange(ORDER + 1)))


def prediction_filters(correlations: np.ndarray) -> np.ndarray:
    """(frames, ORDER + 1) autocorrelations -> the prediction-error filters, by Levinson and Durbin's recursion."""
    filters, error = np.zeros_like(correlations), correlations[:, 0].copy()
    filters[:, 0] = 1
    for order in range(1, ORDER + 1):
        reflection = -np.einsum("fk,fk->f", filters[:, :order], correlations[:, order:0:-1]) / error
        filters[:, 1 : order + 1] += reflection[:, None] * filters[:, order - 1 :: -1]
        error *= 1 - reflection**2
    return filters


def log_likelihood_ratios(clean: np.ndarray, other: np.ndarray) -> np.ndarray:
    """LLR of (frames, bins) power spectra: log(a_other R a_other / a_clean R a_clean), R being the clean frame's."""
    correlations = [(one + TINY + 1e-13 * one.mean(axis=1, keepdims=True)) @ _COSINES for one in (clean, other)]
    toeplitz = correlations[0][:, _LAGS]
    least, error = ((a[:, None] @ toeplitz @ a[..., None]).ravel() for a in map(prediction_filters, correlations))
    return np.log(error / least)


def _slope_weights(levels: np.ndarray) -> np.ndarray:
    """(frames, bands) in dB -> (frames, bands - 1): high near the frame's highest peak, and near the band's own.

    On a rising slope, the authors' program takes the band before the peak for the peak. So do all printed figures.
    """
    rises, bands = np.diff(levels) > 0, np.arange(levels.shape[1] - 1)
    next_fall = np.minimum.accumulate(np.where(rises, len(bands), bands)[:, ::-1], axis=1)[:, ::-1]
    last_rise = np.maximum.accumulate(np.where(rises, bands, -1), axis=1)
    peaks = np.take_along_axis(levels, np.where(rises, next_fall - 1, last_rise + 1), axis=1)
    below_top, below_peak = levels.max(axis=1, keepdims=True) - levels[:, :-1], peaks - levels[:, :-1]
    return GLOBAL_PEAK_DB / (GLOBAL_PEAK_DB + below_top) * LOCAL_PEAK_DB / (LOCAL_PEAK_DB + below_peak)


def weighted_spectral_slopes(clean: np.ndarray, other: np.ndarray) -> np.ndarray:
    """WSS of (frames, bins) power spectra: the weighted mean square of the difference in slope between bands."""
    first, second = (10 * np.log10(np.maximum(one @ _BANDS, 1e-10)) for one in (clean, other))
    weights = _slope_weights(first) + _slope_weights(second)
    return (weights * np.diff(first - second) ** 2).sum(axis=1) / weights.sum(axis=1)


def _distances(clean: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(frames, FRAME) -> (frames, 3): LLR, WSS and SNR."""
    frames = clean * _WINDOW, other * _WINDOW
    powers = [power(fft.rfft(one, SIZE)) for one in frames]
    return np.column_stack([log_likelihood_ratios(*powers), weighted_spectral_slopes(*powers), frame_snrs(*frames)])


@shared
def ratings(reference: np.ndarray, audio: np.ndarray) -> dict[str, float]:
    """CSIG, CBAK and COVL, on the scale 1 to 5. Empty if PESQ has no score."""
    if (pesq := wide_band_quality(reference, audio)) is None:
        return {}
    distances = in_blocks(_distances, *(split_frames(one[:-HOP], FRAME, HOP) for one in (reference, audio)))
    llr, wss = np.sort(distances[:, :2], axis=0)[: round(KEPT * len(distances))].mean(axis=0)
    snr = distances[:, 2].mean()
    sums = {
        "CSIG": 3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss,
        "CBAK": 1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * snr,
        "COVL": 1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss,
    }
    return {name: float(np.clip(value, 1, 5)) for name, value in sums.items()}


def _rating(name: str, reference: np.ndarray, audio: np.ndarray) -> float | None:
    return ratings(reference, audio).get(name)


def _measure(name: str, what: str) -> Measure:
    return Measure(f"{name} ({what})", name, 2, True, partial(_rating, name), needs=("pesq",))


CSIG, CBAK, COVL = _measure("CSIG", "speech"), _measure("CBAK", "background"), _measure("COVL", "overall")
