"""Alternating between the beamformer and the corpus search."""

from collections.abc import Callable

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.lms.array.beamformer import first_beam, next_beam
from lmsenh.lms.array.interference import with_interference
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.array.spatial_model import Excerpt
from lmsenh.lms.searched import Searched

_MIN_BEAMFORMING_SECONDS = 0.6  # too little for spatial covariances: shorter audio is enhanced from the reference alone


def usable(audio: np.ndarray, settings: ArraySettings) -> np.ndarray:
    """The channels that are beamformed: the reference, and others at even steps."""
    is_usable = settings.location and len(audio) >= _MIN_BEAMFORMING_SECONDS * RATE and audio[:, 0].any()
    count = min(audio.shape[1], settings.most_microphones) if is_usable else 1
    return audio if count == audio.shape[1] else audio[:, np.arange(count) * audio.shape[1] // count]


def search_array(
    excerpt: Excerpt, scale: float, settings: ArraySettings, search: Callable[[np.ndarray], Searched]
) -> Searched:
    """Beamform a turn's speaker, and search the corpus for the output. `scale` is the reference channel's RMS."""
    beam = first_beam(excerpt)
    found = search(scale * beam.audio)
    if not beam.benefit:
        return found
    for round_number in range(1, settings.array_turns + 1):
        beam = next_beam(beam, found.rough_speech() / scale)
        is_searched = round_number < settings.array_turns or settings.search_again
        found = search(scale * beam.audio) if is_searched else found.with_audio(scale * beam.audio)
    return with_interference(found, beam, scale) if settings.post_filter else found
