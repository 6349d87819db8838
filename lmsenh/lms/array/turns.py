"""Location and the matches, each informing the other in turn."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.lms.array import masks
from lmsenh.lms.array.beamformer import Beamformer
from lmsenh.lms.array.elsewhere import located_noise
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.corpus.features import level
from lmsenh.lms.searched import Searched


def usable(audio: np.ndarray, settings: ArraySettings) -> np.ndarray:
    """The channels that are beamformed: the first, and others from all over the array."""
    is_usable = settings.location and len(audio) >= settings.least_array_seconds * RATE and audio[:, 0].any()
    count = min(audio.shape[1], settings.most_microphones) if is_usable else 1
    return audio[:, np.arange(count) * audio.shape[1] // count]


def search_array(
    audio: np.ndarray, settings: ArraySettings, first_share: Callable, search: Callable[[np.ndarray], Searched]
) -> Searched:
    """The search of the speech that an array's first microphone hears. `first_share` is `masks.coarse_share`."""
    beamformer = Beamformer(audio, settings)
    beam = beamformer.steer(
        first_share(beamformer.audio, beamformer.stft, settings.coarse_stride), settings.first_location_steps
    )
    scale = level(audio[:, 0])
    found = search(scale * beam.audio)
    for turn in range(1, settings.array_turns + 1):
        powers = masks.filtered_powers(beam.audio, found.rough_speech() / scale, beamformer.stft)
        beam = beamformer.steer(powers[0] / (powers.sum(axis=0) + np.float32(1e-20)), settings.location_steps, powers)
        is_searched = turn < settings.array_turns or settings.search_again
        found = search(scale * beam.audio) if is_searched else found.moved_to(scale * beam.audio)
    if not (settings.post_filter and settings.elsewhere_share and beam.benefit):
        return found
    return found.with_noise(
        partial(located_noise, beam.elsewhere() * np.float32(scale / found.rms), beam.benefit, settings)
    )
