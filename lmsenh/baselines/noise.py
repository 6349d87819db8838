"""The noise tracker that the baselines share."""

import numpy as np

from lmsenh.baselines.settings import SpectralSettings

_SILENCE = 1e-10  # of the loudest frame's power


def audible(powers: np.ndarray) -> np.ndarray:
    """(frames, bins) -> (frames,): true for the frames that hold no digital silence.

    The two lowest bins are left out, since silence with an offset shows there. So are the two frames next to
    a silent one or to either end, which may be silent in part.
    """
    levels = powers[:, 2:].sum(axis=1)
    sounding = levels > _SILENCE * levels.max()
    whole = np.convolve(np.pad(sounding, 2), np.ones(5), "valid") == 5
    return whole if whole.any() else sounding


def first_estimate(powers: np.ndarray, quiet_share: float) -> np.ndarray:
    """(frames, bins) -> (bins,): the mean of the quietest frames, wherever they lie in the recording."""
    order = np.argsort(np.log(powers).mean(axis=1), kind="stable")
    return powers[order[: max(round(quiet_share * len(powers)), 1)]].mean(axis=0)


def track(powers: np.ndarray, settings: SpectralSettings) -> np.ndarray:
    """(frames, bins) positive powers -> the noise's power in each.

    Gerkmann and Hendriks's (2012) estimator: a bin updates the noise as far as speech is unlikely in it, with

        P(speech) = 1 / (1 + (1 + speech_snr) exp(-power / noise * speech_snr / (1 + speech_snr))).

    The estimate stands still in digital silence.
    """
    usable = audible(powers)
    noise = first_estimate(powers[usable], settings.quiet_share)
    speech_snr, cap = 10 ** (settings.speech_snr_db / 10), settings.presence_cap
    mean_presence = np.zeros_like(noise)
    tracked = np.empty_like(powers)
    for frame, power in enumerate(powers):
        if usable[frame] and settings.track_noise:
            presence = 1 / (1 + (1 + speech_snr) * np.exp(power / noise * (-speech_snr / (1 + speech_snr))))
            mean_presence += (1 - settings.presence_memory) * (presence - mean_presence)
            presence[(mean_presence > cap) & (presence > cap)] = cap  # or a rise in the noise is never followed
            noise += (1 - settings.noise_memory) * (1 - presence) * (power - noise)
        tracked[frame] = noise
    return tracked
