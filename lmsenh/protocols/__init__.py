"""A protocol makes noisy test and training conditions from clean speech. registry.py lists the protocols."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lmsenh.protocols.conditions import CLEAN, Condition
from lmsenh.protocols.room import Room
from lmsenh.protocols.signals import draw, mono_at_level

SetToMix = tuple[str, str, str, str]
"""A role, and the names below data/ of the speech, the noise and the result."""


@dataclass(frozen=True)
class Protocol(ABC):
    """Audio is at RATE, and speech is (samples, channels). Every random choice is seeded by the utterance's key."""

    snrs: Sequence[float]
    noises: Mapping[str, np.ndarray]  # type -> (samples,): the part of it that this set may use
    channels: Sequence[np.ndarray] = ()  # impulse responses, (taps,) each
    room: Room | None = None
    # In place of `noises` where the option `room` is left empty: length -> (length, channels), as recorded there.
    recorded_noise: Callable[[int, np.random.Generator], np.ndarray] | None = None

    options: ClassVar[tuple[str, ...]] = ()  # which of `channels` and `room` it uses
    simulates_room: ClassVar[bool] = False  # whether an empty `room` means a simulated one, and not `recorded_noise`
    room_roles: ClassVar[tuple[str, ...]] = ()  # the roles of `unmixed`
    keeps_noise_apart: ClassVar[bool] = False  # whether noise is trained on even without multi-condition training
    layout: ClassVar[str] = "plain"  # of its report

    @classmethod
    def sets(cls, mix: bool, multi: bool) -> list[SetToMix]:
        """The sets that stage 1 makes. `mix` is false for a premixed corpus; `multi` asks for multi-condition
        training.
        """
        training = [("train", "train", "noise", "train_multi")] if multi else []
        return [*training, *((name, f"{name}_clean", "noise", name) for name in ("dev", "test"))] if mix else []

    @abstractmethod
    def conditions(self) -> list[Condition]:
        """All conditions, in the order of the tables."""

    @abstractmethod
    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        """(samples,) or (samples, channels): an utterance in one condition, at the level of its reference."""

    def reference(self, speech: np.ndarray) -> np.ndarray:
        """(samples,): what the mixtures are measured against."""
        return mono_at_level(speech)

    def own_reference(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray | None:
        """A mixture's own reference, if that depends on the mixture. It then replaces `reference`."""
        return None

    def choose(self, key: str, role: str) -> list[Condition]:
        """The conditions of one utterance: all in a dev or test set, and one for training."""
        conditions = {condition.name: condition for condition in self.conditions()}
        return [conditions[draw(conditions, key)]] if role == "train" else list(conditions.values())

    def noises_in(self, condition: Condition) -> list[str]:
        """The noises that a condition is made from. It is mixed again when one of them changes."""
        if condition.noise in self.noises:
            return [condition.noise]
        return [] if self.is_clean(condition) else list(self.noises)

    def unmixed(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """An utterance of a set that has no conditions, for one of `room_roles`."""
        raise NotImplementedError

    @staticmethod
    def is_clean(condition: Condition) -> bool:
        """Whether a condition is the reference itself."""
        return condition.name == CLEAN


@dataclass(frozen=True)
class Session:
    """One recording, in which several utterances are spoken."""

    room: str  # seeds every random choice, and with the condition names the recording
    condition: Condition
    keys: Sequence[str]  # of the utterances, in the order of their turns


@dataclass(frozen=True)
class MixedSession:
    audio: np.ndarray  # (samples, channels)
    starts: Sequence[int]  # each turn's first sample
    references: Sequence[np.ndarray]  # each turn's (samples,)


class SessionProtocol(Protocol):
    """A protocol whose sets are whole recordings, with `segments`."""

    @abstractmethod
    def sessions(self, speakers: Mapping[str, str], role: str) -> list[Session]:
        """Arrange the utterances in sessions, given each one's speaker. No utterance is twice in one condition."""

    @abstractmethod
    def session(self, session: Session, speakers: Sequence[str], speech: Sequence[np.ndarray]) -> MixedSession:
        """Mix one session from each turn's speaker and speech."""

    def mixture(self, key: str, speech: np.ndarray, condition: Condition) -> np.ndarray:
        """A session of one turn."""
        mixed = self.session(Session(key, condition, [key]), [""], [speech])
        return mixed.audio[mixed.starts[0] :][: len(speech)]
