"""A turn is searched together with the pauses around it, from which its noise is estimated."""

from collections.abc import Sequence

from lmsenh.dsp import RATE
from lmsenh.lms.corpus.features import HOP
from lmsenh.lms.details import cropped_details
from lmsenh.method import Enhanced, Turn

_PAUSE = 1.0  # seconds on either side, at most


def with_pauses(samples: slice, turn: Turn, turns: Sequence[Turn], length: int) -> slice:
    """Some samples of a turn, extended by whole frames as far as nobody else speaks, within `length` samples."""
    start, end = samples.start / RATE, samples.stop / RATE
    others = [other for other in turns if other != turn]
    first = max([start - _PAUSE, 0, *(other.end for other in others if other.start < start)])
    last = min([end + _PAUSE, length / RATE, *(other.start for other in others if other.end > end)])
    before, after = (max(int(seconds * RATE) // HOP * HOP, 0) for seconds in (start - first, last - end))
    return slice(samples.start - before, samples.stop + after)


def cropped(result: Enhanced, first: int, samples: int, frames: int) -> Enhanced:
    """The result, cropped to the turn's samples and frames of features from the sample `first` on."""
    if len(result.audio) == samples:
        return result
    rows = slice(first // HOP, first // HOP + frames)
    features, deltas = (None if each is None else each[rows] for each in (result.features, result.deltas))
    details = cropped_details(result.details, first, samples)
    return Enhanced(result.audio[first : first + samples], features, deltas, details)
