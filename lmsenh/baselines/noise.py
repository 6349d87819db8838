"""The noise tracker that the baselines share."""

import numpy as np

QUIET_SHARE = 0.15  # of the frames: the quietest give the first estimate
SPEECH_SNR = 10**1.5  # the a priori SNR that is assumed wherever speech is present
NOISE_MEMORY = 0.8
PRESENCE_MEMORY = 0.9
STUCK = 0.99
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


def first_estimate(powers: np.ndarray) -> np.ndarray:
    """(frames, bins) -> (bins,): the mean of the quietest frames, wherever they lie in the recording."""
    order = np.argsort(np.log(powers).mean(axis=1), kind="stable")
    return powers[order[: max(round(QUIET_SHARE * len(powers)), 1)]].mean(axis=0)


def track(powers: np.ndarray) -> np.ndarray:
    """(frames, bins) positive powers at a 16 ms hop -> the noise's power in each.

    Gerkmann and Hendriks's (2012) estimator: a bin updates the noise as far as speech is unlikely in it, with

        P(speech) = 1 / (1 + (1 + SPEECH_SNR) exp(-power / noise * SPEECH_SNR / (1 + SPEECH_SNR))).

    The estimate stands still in digital silence.
    """
    usable = audible(powers)
    noise = first_estimate(powers[usable])
    mean_presence = np.zeros_like(noise)
    tracked = np.empty_like(powers)
    for frame, power in enumerate(powers):
        if usable[frame]:
            presence = 1 / (1 + (1 + SPEECH_SNR) * np.exp(power / noise * (-SPEECH_SNR / (1 + SPEECH_SNR))))
            mean_presence += (1 - PRESENCE_MEMORY) * (presence - mean_presence)
            presence[(mean_presence > STUCK) & (presence > STUCK)] = STUCK  # or a rise in the noise is never followed
            noise += (1 - NOISE_MEMORY) * (1 - presence) * (power - noise)
        tracked[frame] = noise
    return tracked
