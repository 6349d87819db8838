"""How far to trust the estimates of the noise and the channel.

The search always finds both. Where the input has no pause, its noise is the quietest speech, and where the voice is
unlike the corpus's, its channel is the difference. A confidence of 1 applies an estimate in full, and 0 spares the
input. Spectra are (frames, bins) powers, without frames of digital silence.
"""

import numpy as np
from scipy import fft

from lmsenh.dsp import RATE
from lmsenh.dsp.filters import filtered
from lmsenh.dsp.quick import quantile
from lmsenh.lms.default.additive import Belief
from lmsenh.lms.default.settings import OutputSettings


def ramp(value: np.ndarray | float, start: float, width: float) -> np.ndarray:
    """0 up to `start`, and 1 from `start + width` on."""
    return np.clip((value - start) / width, 0, 1, dtype=np.float32)


def noise_confidence(
    observed: np.ndarray,
    speech: Belief,
    noise: Belief,
    changing: np.ndarray,
    spread: np.ndarray,
    settings: OutputSettings,
) -> float:
    """A true noise is long enough to measure, fills the spectrum's valleys, and is steady or heard alone in pauses.

    Music and horns leave the valleys empty, as singing does, but the input's level swings as speech comes and goes.
    `speech`, the slow `noise` and the log power of the `changing` noise are in bands, and
    `spread` (bands, bins) takes them to the bins.
    """
    power = np.exp(noise.mean + noise.variance / 2).mean(axis=0)
    excess, swing = _excess_over_floor(observed, np.exp(np.log(power) @ spread), settings)
    variance = np.average(noise.variance.mean(axis=0), weights=power**settings.spare_loudness_exponent)
    is_pause = (speech.mean > noise.mean).mean(axis=1) < settings.pause_bands
    # In the bands between a melody's notes, the talker's own room passes for speech. A word that the events took by
    # mistake does not stay loud as music does.
    voice, lasting = np.exp(speech.mean).sum(axis=1), quantile(np.exp(changing).sum(axis=1), settings.floor_quantile)
    if lasting > settings.lasting_event_share * voice.mean():
        is_pause |= voice < settings.lasting_event_share * lasting
    pauses = is_pause.sum() / (len(is_pause) + settings.pause_prior_frames)
    is_long = ramp(len(observed), settings.spare_frames, settings.spare_frames_range)
    is_above_floor = ramp(excess, settings.spare_excess, settings.spare_excess_range)
    is_above_floor *= 1 - ramp(swing, settings.spare_swing, settings.spare_swing_range)
    is_speech = ramp(variance - settings.pause_weight * pauses, settings.spare_variance, settings.spare_variance_range)
    return float(is_long * (1 - is_above_floor) * (1 - is_speech))


def _excess_over_floor(observed: np.ndarray, noise: np.ndarray, settings: OutputSettings) -> tuple[float, float]:
    """The level of `noise` (bins,) above the most that the weakest bins leave room for; and the range of levels.

    Gaussian noise of power N stays below -N ln(1 - q) in a share q of the bins. A group of bins spans the valleys
    between a voice's harmonics. A tone that lasts also counts as floor, as a hum must, unless it is all there is.
    """
    size, share = settings.floor_bins, settings.floor_quantile
    groups = observed[:, : len(noise) // size * size].reshape(len(observed), -1, size)
    floor = quantile(groups.swapaxes(0, 1).reshape(groups.shape[1], -1), share, axis=1) / -np.log1p(-share)
    quiet, loud = np.quantile(np.log(np.einsum("tgk->tg", groups) / size).mean(axis=1), [share, 1 - share])
    if loud - quiet > settings.floor_hum_range:
        floor = np.maximum(floor, quantile(groups, share).mean(axis=1))
    noise = noise[: len(floor) * size].reshape(-1, size).mean(axis=1)
    return float(np.average(np.log(noise / floor), weights=np.sqrt(noise))), float(loud - quiet)


def band_confidence(
    observed: np.ndarray, gain: np.ndarray, centres: np.ndarray, settings: OutputSettings
) -> np.ndarray:
    """For the bands at `centres` Hz. A whisper has no channel to undo, and a high voice had nothing below its pitch."""
    loudness = np.sqrt((observed * gain**2).sum(axis=1))
    strengths, pitches = periodicity(observed, settings)
    voicing = ramp(
        np.average(strengths, weights=loudness), settings.spare_periodicity, settings.spare_periodicity_range
    )
    pitch = np.quantile(pitches, 0.5, weights=loudness * strengths.clip(1e-3) ** 2, method="inverted_cdf")
    is_high = ramp(pitch, settings.spare_pitch, settings.spare_pitch_range)
    return voicing * (1 - is_high * (centres < pitch))


def periodicity(observed: np.ndarray, settings: OutputSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's peak autocorrelation, whitened and below 4 kHz, and its pitch in Hz. Noise reaches about 0.17."""
    size, low = 2 * (observed.shape[1] - 1), slice(observed.shape[1] // 2)
    width = round(settings.highest_pitch * size / RATE) | 1
    envelope = filtered(observed[:, : low.stop + width], np.full(width, 1 / width), axis=1)[:, low]
    weights = envelope**settings.periodicity_loudness_exponent
    correlation = fft.irfft((observed[:, low] / envelope - 1) * weights, size) * size / 2
    lags = np.arange(int(RATE / settings.highest_pitch), int(RATE / settings.lowest_pitch) + 1)
    correlation = correlation[:, lags[0] : lags[-1] + 1]
    return correlation.max(axis=1) / weights.sum(axis=1), RATE / lags[correlation.argmax(axis=1)]
