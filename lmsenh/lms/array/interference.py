"""The residual noise after beamforming, estimated from the interference: the sound from other directions."""

from dataclasses import replace
from functools import partial

import numpy as np

from lmsenh.dsp.filters import gaussian_smoothed
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.array.beamformer import Beam
from lmsenh.lms.array.spatial_model import TINY
from lmsenh.lms.searched import Searched

_SHARE = 0.95  # of the interference in the filter's noise
_NOISE_UNCERTAINTY = 0.55  # factor on the setting, since the interference gives the noise bin by bin
_SPEECH_UNCERTAINTY = 1.7  # factor on the setting, since the matches were found in the noisier first beam
_GAIN_EXPONENT = 0.85  # factor on the setting, since the beamformer leaves less noise to remove


def with_interference(found: Searched, beam: Beam, scale: float) -> Searched:
    """The search of `scale` times a beam, with the filter's noise taken from the interference."""
    settings = replace(
        found.settings,
        noise_uncertainty=found.settings.noise_uncertainty * _NOISE_UNCERTAINTY,
        speech_uncertainty=found.settings.speech_uncertainty * _SPEECH_UNCERTAINTY,
        gain_exponent=found.settings.gain_exponent * _GAIN_EXPONENT,
    )
    revision = partial(_revised_noise, _interference(beam) * np.float32(scale / found.rms), beam.benefit)
    return replace(found, settings=settings, revise_noise=revision)


def _interference(beam: Beam) -> np.ndarray:
    """(samples, microphones): the sound that is not from the speaker's position, scaled to the beam's noise power.

    Each channel's regression on the beam is subtracted. The channels are spatially whitened, so that a source which the
    beamformer cancels counts for no more than one which it lets through.
    """
    output, track, pauses = beam.spectrum, beam.track, (1 - beam.speech) ** 2
    weighted, unit = beam.speech * output.conj(), output * (1 / (track.pooled(beam.speech * power(output)) + TINY))
    rests = [channel - track.pooled(channel * weighted) * unit for channel in beam.white.swapaxes(0, 1)]
    scale = np.sqrt((pauses * power(output)).sum(axis=0) / ((pauses * sum(map(power, rests))).sum(axis=0) + TINY))
    return np.array([beam.excerpt.synthesise(rest * scale) for rest in rests]).T


def _revised_noise(audio: np.ndarray, benefit: float, stft: Stft, noise: np.ndarray) -> np.ndarray:
    """The search's `noise`, moved towards the power of the interference, which follows every voice and event.

    Powers are (frames, bins) densities of `stft`.
    """
    located = gaussian_smoothed(
        sum(power(stft.analyse(channel)) for channel in audio.T) / np.square(stft.window).sum(), (1, 1)
    )
    return noise + _SHARE * benefit * (located - noise)
