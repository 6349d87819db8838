"""Alternating between the beamformer and the corpus search."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.stft import power
from lmsenh.lms.array.beamformer import steer
from lmsenh.lms.array.interference import interference, revised_noise
from lmsenh.lms.array.scene import Excerpt
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.searched import Searched

_LEAST_SECONDS = 0.6  # shorter audio is enhanced from the reference alone


def usable(audio: np.ndarray, settings: ArraySettings) -> np.ndarray:
    """The channels that are beamformed: the first, and others from all over the array."""
    is_usable = settings.location and len(audio) >= _LEAST_SECONDS * RATE and audio[:, 0].any()
    count = min(audio.shape[1], settings.most_microphones) if is_usable else 1
    return audio if count == audio.shape[1] else audio[:, np.arange(count) * audio.shape[1] // count]


def search_array(
    excerpt: Excerpt, scale: float, settings: ArraySettings, search: Callable[[np.ndarray], Searched]
) -> Searched:
    """The search of a turn's talker as the reference microphone hears them. `scale` gives back that one's level."""
    beam = steer(excerpt)
    found = search(scale * beam.audio)
    for round_number in range(1, settings.array_turns + 1):
        speech = found.rough_speech() / scale
        parts = (speech, beam.speech), (beam.audio - speech, 1 - beam.speech)
        beam = steer(excerpt, np.array([power(excerpt.analyse(part, share * beam.spectrum)) for part, share in parts]))
        is_searched = round_number < settings.array_turns or settings.search_again
        found = search(scale * beam.audio) if is_searched else found.moved_to(scale * beam.audio)
    if not (settings.post_filter and beam.benefit):
        return found
    return found.with_noise(partial(revised_noise, interference(beam) * np.float32(scale / found.rms), beam.benefit))
