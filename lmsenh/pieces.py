"""Audio of any length and rate through a method, in overlapping pieces and bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.method import Enhanced, Method
from lmsenh.samples import prepare, resample

# Whole seconds, so that a piece starts on a sample at every rate, and on one of Kaldi's frames.
LONGEST = 30
LENGTH = 24  # of every piece but the last, which therefore lasts at least LONGEST - LENGTH + OVERLAP
OVERLAP = 2
_FRAMES_A_SECOND = 100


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


def enhance_seconds(
    method: Method, seconds: Iterable[np.ndarray], rate: int, speaker: str | None, findings: Findings | None = None
) -> Iterator[np.ndarray]:
    """Turn blocks of one second, (rate, channels), into blocks of one channel with the same total length."""
    overlap = OVERLAP * rate
    tail = None
    for start, blocks, is_last in _pieces(seconds):
        result = method.enhance(prepare(blocks, rate), speaker)
        if not np.isfinite(result.audio).all():
            raise FloatingPointError(f"the method gave samples that are not finite in the piece at {start} s")
        if findings:
            findings.add(result, start, is_last)
        audio = resample(result.audio.astype(np.float32), RATE, rate, sum(map(len, blocks)))
        if tail is not None:
            rise = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32)) ** 2
            audio[:overlap] = tail + rise * (audio[:overlap] - tail)
        tail = audio[-overlap:]
        yield audio if is_last else audio[:-overlap]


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
