"""Audio of any length, rate and number of channels through a method, in overlapping pieces and bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.array import Array
from lmsenh.dsp.channels import USUAL_MEAN_LOSS, Downmix
from lmsenh.dsp.transfer import transfer
from lmsenh.errors import InputError
from lmsenh.method import Enhanced, Method, NoSettings
from lmsenh.method.settings import Strength
from lmsenh.samples import centre, prepare, resample

# Whole seconds, so that a piece starts on a sample at every rate, and on one of Kaldi's frames.
LONGEST = 30
LENGTH = 24  # of every piece but the last, which therefore lasts at least LONGEST - LENGTH + OVERLAP
OVERLAP = 2
_FRAMES_A_SECOND = 100
# One gain suits all channels if they hold one scene: from this coherence on, and up to this delay in seconds.
_SCENE_COHERENCE, _SCENE_DELAY = 0.25, 0.002


@dataclass
class Findings:
    """What the pieces gave besides audio."""

    features: dict[str, list[np.ndarray]] = field(default_factory=dict)  # "feats" and "deltas", in parts to be joined
    details: list[tuple[int, dict[str, Any]]] = field(default_factory=list)  # each piece's start in seconds

    def add(self, result: Enhanced, start: int, is_last: bool) -> None:
        """Features change from one piece to the next in the middle of their overlap."""
        middle = OVERLAP * _FRAMES_A_SECOND // 2
        kept = slice(middle if start else 0, None if is_last else LENGTH * _FRAMES_A_SECOND - middle)
        for name, frames in (("feats", result.features), ("deltas", result.deltas)):
            if frames is not None:
                self.features.setdefault(name, []).append(frames[kept].astype(np.float32))
        self.details.append((start, result.details))


def keeps_channels(output_channels: str | None, default: bool) -> bool:
    """Whether a choice of "same", "one" or None gives an output with the input's channels."""
    if output_channels not in (None, "same", "one"):
        raise InputError(f"the output's channels are `same` or `one`, not `{output_channels}`")
    return output_channels == "same" if output_channels else default


def enhance_seconds(
    method: Method,
    seconds: Iterable[np.ndarray],
    rate: int,
    speaker: str | None,
    findings: Findings | None = None,
    keep_channels: bool = False,
) -> Iterator[np.ndarray]:
    """Turn blocks of one second, (rate, channels), into blocks with the same total length.

    They are (samples,), or (samples, channels) with `keep_channels`.
    """
    overlap = OVERLAP * rate
    tail, reference = None, _chosen_reference(method)
    earlier: int | None = None
    for start, blocks, is_last in _pieces(seconds):
        piece = _Piece(method, speaker, blocks, rate, start, keep_channels, reference, earlier)
        audio = piece.output()
        earlier = piece.array.channels[0] if piece.array else earlier
        if findings:
            findings.add(piece.findings(), start, is_last)
        if tail is not None:
            rise = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32))[:, None] ** 2
            audio[:overlap] = tail + rise * (audio[:overlap] - tail)
        tail = audio[-overlap:]
        audio = audio if is_last else audio[:-overlap]
        yield audio if keep_channels else audio[:, 0]


def _chosen_reference(method: Method) -> int | None:
    choice = method.array_settings
    return choice.reference_channel - 1 if choice and choice.reference_channel else None


def weakened(enhanced: np.ndarray, original: np.ndarray, strength: float) -> np.ndarray:
    """From `original` at a strength of 0 to `enhanced` at 1."""
    return np.float32(strength) * enhanced + np.float32(1 - strength) * original


def input_seconds(seconds: Iterable[np.ndarray], rate: int, keep_channels: bool = False) -> Iterator[np.ndarray]:
    """What `enhance_seconds` gives at a strength of 0, for weakening audio that is already enhanced."""
    return enhance_seconds(_Idle({}, {}, NoSettings(), Strength(0.0)), seconds, rate, None, None, keep_channels)


class _Idle(Method):
    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        return Enhanced(audio[:, 0])


@dataclass(frozen=True)
class _Piece:
    method: Method
    speaker: str | None
    blocks: list[np.ndarray]
    rate: int
    start: int  # seconds
    keep_channels: bool
    reference: int | None = None  # the channel that an array's output must stand for
    earlier: int | None = None  # the one that it stood for in the last piece

    @cached_property
    def _prepared(self) -> np.ndarray:
        return prepare(self.blocks, self.rate)

    @cached_property
    def array(self) -> Array | None:
        """The channels that go to a method which takes any array, if they are one."""
        count = self.blocks[0].shape[1]
        if (self.reference or 0) >= count:
            raise InputError(f"reference_channel={(self.reference or 0) + 1}: the audio has only {count} channel(s)")
        if count == 1 or not self.method.array_settings:
            return None
        return Array.find(self._prepared, self.reference, self.earlier)

    @cached_property
    def _downmix(self) -> Downmix:
        """The one channel that the method's output stands for."""
        if self.array:
            count = self.blocks[0].shape[1]
            return Downmix(np.eye(count)[self.array.channels[0]], np.zeros(count), 1.0)
        return Downmix.of(self._prepared)

    @cached_property
    def result(self) -> Enhanced:
        result = self.method.enhance(self._input(), self.speaker)
        if not np.isfinite(result.audio).all():
            raise FloatingPointError(f"the method gave samples that are not finite in the piece at {self.start} s")
        return result

    def _input(self) -> np.ndarray:
        """An array, or else every channel, unless the method does not beamform and their mean would not do."""
        audio, downmix, method = self._prepared, self._downmix, self.method
        if self.array:
            return self.array(audio)
        mean_would_do = not self.keep_channels and downmix.weights.min() > 0 and downmix.mean_loss < USUAL_MEAN_LOSS
        takes_all = not method.array_settings and (mean_would_do or method.beamforms(audio.shape[1]))
        return audio if takes_all or audio.shape[1] == 1 else downmix(audio)[:, None]

    @property
    def _strength(self) -> float:
        return self.method.array_strength if self.array and len(self.array.channels) > 1 else self.method.strength

    def findings(self) -> Enhanced:
        """The result, with its features at the method's strength."""
        result, strength = self.result, self._strength
        if strength == 1 or result.features is None:
            return result
        plain = self.method.plain_features(self._downmix(self._prepared))
        deltas = None if result.deltas is None else weakened(result.deltas, kaldi_mfcc.deltas(plain), strength)
        return replace(result, features=weakened(result.features, plain, strength), deltas=deltas)

    def output(self) -> np.ndarray:
        """(samples, channels) or (samples, 1), with the whole band, at the method's strength."""
        if (strength := self._strength) == 1:
            return self._in_full()
        original = self._centred() if self.keep_channels else self._downmix(self._centred(), self.rate)[:, None]
        return weakened(self._in_full(), original, strength) if strength else original

    def _in_full(self) -> np.ndarray:
        count = self.blocks[0].shape[1]
        if self.keep_channels and count > 1:
            whole = Downmix.of(self._prepared) if self.array else self._downmix
            is_faulty = self.array and len(self.array.channels) == 1
            if is_faulty or whole.coherence < _SCENE_COHERENCE or np.ptp(whole.delays) > _SCENE_DELAY:
                return self._one_by_one()
            channels = self._centred()
            return transfer(channels, self._downmix(channels, self.rate), self._enhanced(), self.rate)
        if count == 2 and self._downmix.is_call:  # in their sum, one talker could be taken for the other's noise
            return self._downmix(self._one_by_one(), self.rate)[:, None]
        if self.rate <= RATE:
            return self._enhanced()[:, None]
        source = self._downmix(self._centred(), self.rate)
        return transfer(source[:, None], source, self._enhanced(), self.rate)

    def _one_by_one(self) -> np.ndarray:
        return np.hstack([self._of_channel(index)._in_full() for index in range(self.blocks[0].shape[1])])

    def _of_channel(self, index: int) -> "_Piece":
        """The piece whose output stands for one channel: with the others, if they are an array."""
        if self.array and index in self.array.channels:
            return replace(self, keep_channels=False, reference=index)
        return replace(self, blocks=[block[:, [index]] for block in self.blocks], reference=None)

    def _centred(self) -> np.ndarray:
        audio = np.concatenate(self.blocks)
        for channel in audio.T:
            centre(channel, self.rate)
        return audio

    def _enhanced(self) -> np.ndarray:
        return resample(self.result.audio.astype(np.float32), RATE, self.rate, sum(map(len, self.blocks)))


def _pieces(seconds: Iterable[np.ndarray]) -> Iterator[tuple[int, list[np.ndarray], bool]]:
    start, blocks = 0, []
    for block in seconds:
        blocks.append(block)
        if len(blocks) > LONGEST:
            piece = blocks[:LENGTH]
            yield start, piece, False
            piece.clear()  # the caller still holds the list while the next piece is read
            del blocks[: LENGTH - OVERLAP]
            start += LENGTH - OVERLAP
    yield start, blocks, True
