"""The delay and polarity of a program's output, which measures that compare waveforms must not count as noise."""

from typing import NamedTuple

import numpy as np

from lmsenh.dsp import RATE, fft
from lmsenh.measures import TINY

DELAY, INVERTED = "delay_ms", "inverted"  # in a table of measures, the rows of an utterance that was aligned
REACH = 0.5  # seconds, either way
_SEARCHED = 60  # seconds: those of the audio's loudest part
_STEPS = 12  # of a sample, so that a whole delay at 2, 3 or 6 times the rate is found exactly
_CLEAR_PEAK = 15  # times the correlation's RMS. Audio whose phase is unrelated to the original's stays under it


class Shift(NamedTuple):
    """A delay and a polarity. It is false if there is nothing to undo."""

    delay: float = 0.0  # in samples; negative if the audio is early
    is_inverted: bool = False

    def __bool__(self) -> bool:
        return bool(self.delay) or self.is_inverted

    @classmethod
    def of(cls, audio: np.ndarray, original: np.ndarray, rate: int = RATE) -> "Shift":
        """Estimate it from the peak of two (samples,) arrays' cross-correlation, whitened to suppress the pitch peaks.

        A delay under a quarter of a sample is none.
        """
        span, reach = _SEARCHED * rate, round(REACH * rate)
        start = max(range(0, len(original), span), key=lambda at: np.square(original[at : at + span]).sum())
        audio, original = audio[start : start + span], original[start : start + span]
        size = fft.fast_size(max(len(audio), len(original)) + reach)
        cross = fft.rfft(audio, size) * fft.rfft(original, size).conj()
        cross /= np.abs(cross) ** 0.75 + TINY  # full whitening would amplify empty bands
        reach = min(reach, len(original) // 2)
        correlation = fft.irfft(cross, size)[np.arange(-reach, reach + 1)]
        peak = int(np.abs(correlation).argmax())
        if not abs(correlation[peak]) > _CLEAR_PEAK * np.sqrt(np.mean(correlation**2)):
            return cls()
        sign, turn = np.sign(correlation[peak]), 2j * np.pi * np.arange(len(cross)) / size
        delays = peak - reach + np.arange(-_STEPS // 2, _STEPS // 2 + 1) / _STEPS
        delay = float(max(delays, key=lambda one: sign * (cross @ np.exp(turn * one)).real))
        return cls(delay if abs(delay) >= 0.25 else 0.0, bool(sign < 0))

    def undone(self, audio: np.ndarray, samples: int) -> np.ndarray:
        """So many samples of (samples,) or (samples, channels) audio at its original's timing, filled with zeros."""
        whole = round(self.delay)
        if fraction := self.delay - whole:
            size = fft.fast_size(len(audio) + RATE // 10)
            advance = np.exp(2j * np.pi * fraction * fft.rfftfreq(size))
            audio = fft.irfft(fft.rfft(audio.T, size) * advance, size).T[: len(audio)].astype(audio.dtype)
        moved = np.zeros((samples, *audio.shape[1:]), audio.dtype)
        kept = audio[max(whole, 0) :][: samples - max(-whole, 0)]
        moved[max(-whole, 0) :][: len(kept)] = -kept if self.is_inverted else kept
        return moved


def aligned_to(audio: np.ndarray, original: np.ndarray, rate: int) -> np.ndarray:
    """Audio at the timing and polarity of an original of its shape, so that a mixture of the two does not cancel."""
    own, other = (one.reshape(len(one), -1)[:, 0] for one in (audio, original))
    return Shift.of(own, other, rate).undone(audio, len(audio))


def aligned(reference: np.ndarray, audio: np.ndarray, original: np.ndarray) -> tuple[np.ndarray, slice, Shift]:
    """The audio at the reference's timing and length, the stretch that no delay pushed past an end, and the shift.

    Audio that is not aligned with the reference is aligned with `original`, the program's input, so that it gains
    nothing over that input where a channel delays both.
    """
    shift = Shift.of(audio, reference)
    if shift and original is not reference:
        shift = Shift.of(audio, original)
    whole = round(shift.delay)
    present = slice(max(-whole, 0), max(len(audio), len(reference)) - whole)
    return shift.undone(audio, len(reference)), present, shift
