"""Finding noise recordings that overlap in time, and dividing that time between training, dev and test.

A session is a set of recordings on one time axis: the microphones of an array, or copies and excerpts of one recording.
Time is counted in ticks. Taking two unrelated recordings for one session does no harm: it only moves the boundaries of
their parts.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import fft

from lmsenh.dsp import RATE
from lmsenh.dsp.samples import resample
from lmsenh.dsp.stft import split_frames

TICK = RATE // 400  # samples
BLOCK = 4  # ticks: 10 ms, the step of the hashes
QUARTERS = (2, 1, 1)  # of the time, for training, dev and test
UNUSED = -1
_GUARD = 20  # ticks a quarter, unused after each part of a shared session: sound takes time to reach each microphone
_SAME_LENGTH = 0.9  # the shortest of an array's files over the longest
_MIN_VOTES = 6  # equal hashes at one offset; a chance match gives one to three
_HASH_RATE, _WINDOW, _LAG = 6400, 2048, 8  # Hz, samples at that rate, and blocks
_BAND_EDGES = np.geomspace(64, 920, 50).round().astype(int)  # bins: 200 to 2875 Hz

Link = tuple[int, int, int]
"""Two recordings, and the ticks by which the second starts after the first."""


def hashes(audio: np.ndarray) -> np.ndarray:
    """(2, blocks): 24 bits for the low and the high bands, which survive gain, resampling and lossy coding.

    As in Haitsma and Kalker's audio fingerprints, a bit is the sign of the change over time in the difference between
    the energies of two neighbouring bands.
    """
    low = resample(audio.astype(np.float32), RATE, _HASH_RATE)
    frames = split_frames(np.pad(low, (0, _WINDOW)), _WINDOW, BLOCK * TICK * _HASH_RATE // RATE)
    window = np.hanning(_WINDOW).astype(np.float32)
    spectra = (np.abs(fft.rfft(frames[at : at + 4096] * window)) ** 2 for at in range(0, len(frames), 4096))
    bands = np.concatenate([np.add.reduceat(power, _BAND_EDGES, axis=1)[:, :-1] for power in spectra])
    slopes = np.diff(np.log(bands + 1e-20), axis=1)
    bits = (slopes[_LAG:] > slopes[:-_LAG]).reshape(-1, 2, 24)
    return (bits @ (1 << np.arange(24, dtype=np.int32))).T


def links_by_sound(recordings: Sequence[np.ndarray]) -> list[Link]:
    """The links between recordings that their `hashes` show, the best supported first."""
    pairs = np.vstack([_matches(band) for band in zip(*recordings, strict=True)])
    links, votes = np.unique(pairs, axis=0, return_counts=True)
    best = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= _MIN_VOTES)]
    return list(map(tuple, links[best].tolist()))


def _matches(recordings: Sequence[np.ndarray]) -> np.ndarray:
    """(matches, 3): a link for each hash that two recordings have."""
    entries = []
    for number, own in enumerate(recordings):
        changes = np.flatnonzero(np.diff(own, prepend=0))
        values, first, counts = np.unique(own[changes], return_index=True, return_counts=True)
        once = counts == 1  # a hum repeats its hashes, which then give no offset
        entries.append(np.stack([values[once], np.full(once.sum(), number), changes[first[once]]]).astype(np.int32))
    table = np.hstack(entries)
    value, recording, block = table[:, np.argsort(table[0], kind="stable")]
    at = np.flatnonzero(value[:-1] == value[1:])
    return np.stack([recording[at], recording[at + 1], BLOCK * (block[at] - block[at + 1])], axis=1)


def links_by_length(lengths: dict[int, int]) -> Iterator[Link]:
    """Recordings of about one length may have begun together, at microphones too far apart to sound alike."""
    longest, *others = sorted(lengths, key=lambda number: -lengths[number])
    for number in others:
        if lengths[number] >= _SAME_LENGTH * lengths[longest]:
            yield longest, number, 0
        else:
            longest = number


def parts_of(sounding: Sequence[np.ndarray], links: Iterable[Link]) -> list[np.ndarray]:
    """For each tick of each recording, its part as an index of QUARTERS. UNUSED where it is not `sounding`."""
    parts: dict[int, np.ndarray] = {}
    for starts in _sessions(len(sounding), links):
        spans = {number: slice(start, start + len(sounding[number])) for number, start in starts.items()}
        heard = np.zeros(max(span.stop for span in spans.values()), bool)
        for number, span in spans.items():
            heard[span] |= sounding[number]
        times = np.flatnonzero(heard)
        own = [np.flatnonzero(sounding[number])[[0, -1]] + start for number, start in starts.items()]
        extents = np.searchsorted(times, own) + np.array([0, 1])  # of each recording, in ticks that are heard
        session = np.full(len(heard), UNUSED, np.int8)
        session[times] = np.concatenate([_divided(end - start, len(starts) > 1) for start, end in _stretches(extents)])
        parts |= {number: np.where(sounding[number], session[span], np.int8(UNUSED)) for number, span in spans.items()}
    return [parts[number] for number in range(len(sounding))]


def _sessions(count: int, links: Iterable[Link]) -> Iterator[dict[int, int]]:
    """The start of each recording in each session. A link between two that are already placed is passed over."""
    session_of = [{number: 0} for number in range(count)]
    for first, second, delay in links:
        if len(session_of[first]) < len(session_of[second]):
            first, second, delay = second, first, -delay
        if (session := session_of[first]) is not (other := session_of[second]):
            shift = session[first] + delay - other[second]
            for number, start in other.items():
                session[number], session_of[number] = start + shift, session
    for session in {id(session): session for session in session_of}.values():
        earliest = min(session.values())
        yield {number: start - earliest for number, start in session.items()}


def _stretches(extents: np.ndarray) -> Iterator[tuple[int, int]]:
    """A session is cut where a recording starts or ends, so that an excerpt too has something of each part."""
    shortest, end, cuts = np.diff(extents).min() / 8, extents.max(), [0]
    for cut in np.unique(extents):
        if cuts[-1] + shortest <= cut <= end - shortest:
            cuts.append(cut)
    return pairwise([*cuts, end])


def _divided(ticks: int, is_shared: bool) -> np.ndarray:
    quarter, parts = ticks // 4, np.full(ticks, UNUSED, np.int8)
    used = quarter - is_shared * min(_GUARD, quarter // 8)
    for part, share in enumerate(QUARTERS):
        parts[sum(QUARTERS[:part]) * quarter :][: share * used] = part
    return parts
