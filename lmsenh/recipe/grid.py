"""The sentences of the GRID corpus, which CHiME-1 uses too. A six-character code spells each."""

from pathlib import Path
from string import ascii_uppercase

import numpy as np
import scipy

from lmsenh.dsp import RATE
from lmsenh.io.atomic import write_text
from lmsenh.recipe.corpus import write_cmu_lexicon

_BASS_CUT = 300  # Hz: leaves about the share of bass that LibriSpeech's speakers have in the same room
_WINDOW, _MARGIN = RATE // 20, RATE // 20  # samples: over which power is averaged, and kept at each end
_SPEECH_RANGE = 1e-3  # of the greatest power: the ends are cut up to where it is first reached
_DIGITS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")


def _by_initial(*words: str) -> dict[str, str]:
    return {word[0].lower(): word for word in words}


SLOTS = (
    _by_initial("BIN", "LAY", "PLACE", "SET"),
    _by_initial("BLUE", "GREEN", "RED", "WHITE"),
    _by_initial("AT", "BY", "IN", "WITH"),
    _by_initial(*ascii_uppercase.replace("W", "")),
    dict(zip("z123456789", _DIGITS, strict=True)),
    _by_initial("AGAIN", "NOW", "PLEASE", "SOON"),
)


def sentence(code: str) -> str | None:
    """The words of a code, such as BIN BLUE AT F TWO NOW for bbaf2n. None for what is not a code."""
    if len(code) != len(SLOTS) or any(letter not in slot for letter, slot in zip(code, SLOTS, strict=True)):
        return None
    return " ".join(slot[letter] for letter, slot in zip(code, SLOTS, strict=True))


def as_isolated(speech: np.ndarray) -> np.ndarray:
    """(samples,) of a sentence as in CHiME-1: without the close microphone's bass, and cut to the words.

    Unfiltered, four fifths of speaker 1's power in the room lie below 180 Hz, and an SNR says little about the
    band that carries the words.
    """
    speech = scipy.signal.sosfilt(scipy.signal.butter(2, _BASS_CUT, "highpass", fs=RATE, output="sos"), speech)
    power = np.abs(scipy.ndimage.uniform_filter1d(speech**2, _WINDOW))
    loud = np.flatnonzero(power >= _SPEECH_RANGE * power.max())
    return speech[max(loud[0] - _MARGIN, 0) : loud[-1] + _MARGIN]


def write_language(folder: Path) -> None:
    """Write grammar.txt and lexicon.txt. The letters A and Z are said as the British speakers say them."""
    slots = [" ".join(slot.values()) for slot in SLOTS]
    write_text(folder / "grammar.txt", "".join(f"{slot}\n" for slot in slots))
    write_cmu_lexicon(folder / "lexicon.txt", slots, {"A": "EY", "Z": "Z EH D"})
