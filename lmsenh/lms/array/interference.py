"""The residual noise after beamforming, estimated from the interference: the sound from other directions."""

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.filters import blurred
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.array.beamformer import Beam
from lmsenh.lms.array.scene import TINY

_SHARE = 0.85  # of the interference in the filter's noise
_LEAK_LIMIT = 0.6  # it is not used if it rises by this share of the speech
_LEAK_HERTZ = 150  # width over which that is measured


def interference(beam: Beam) -> np.ndarray:
    """(samples, microphones): the sound that is not from the talker's position, scaled to the beam's noise power.

    Each channel's regression on the beam is subtracted. The channels are spatially whitened, so that a source which the
    beamformer cancels counts for no more than one which it lets through.
    """
    output, track, pauses = beam.spectrum, beam.track, (1 - beam.speech) ** 2
    response = track.pooled(beam.white * (beam.speech * output.conj())[:, None])
    rest = beam.white - response * (output * (1 / (track.pooled(beam.speech * power(output)) + TINY)))[:, None]
    rest *= np.sqrt((pauses * power(output)).sum(axis=0) / ((pauses * power(rest).sum(axis=1)).sum(axis=0) + TINY))
    return np.stack([beam.excerpt.synthesise(each) for each in rest.swapaxes(0, 1)], axis=1)


def revised_noise(audio: np.ndarray, benefit: float, stft: Stft, speech: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The search's `noise`, moved towards the power of the `interference`, which follows every voice and event.

    Powers are (frames, bins) densities of `stft`. Where the microphones cannot tell places apart, the interference
    rises with the `speech`, and is not used.
    """
    located = blurred(sum(power(stft.analyse(channel)) for channel in audio.T) / np.square(stft.window).sum(), (1, 1))
    weights, width = speech / (speech + noise), _LEAK_HERTZ * stft.size / RATE
    excess, total = (blurred((weights * each).sum(axis=0), [width]) for each in (located - noise, speech))
    trust = benefit * np.clip(2 * (1 - excess / total / _LEAK_LIMIT), 0, 1)
    return noise + _SHARE * trust * (located - noise)
