"""The interface of every enhancement method. Methods take and return arrays, and never see paths."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

if TYPE_CHECKING:  # `lmsenh --help` reads the table of methods, and loads no numerical library
    import numpy as np

    from lmsenh.dsp.channels import Channels
    from lmsenh.method.settings import ArrayChoice

Arrays = Mapping[str, "np.ndarray"]


@dataclass(frozen=True)
class NoSettings:
    """The settings of a method that has none."""


@dataclass(frozen=True)
class Recording:
    """Up to 30 s of training audio."""

    key: str
    speaker: str
    audio: np.ndarray  # (samples, channels) float32 at RATE; finite, not empty
    is_noise: bool = False


@dataclass(frozen=True)
class Trained:
    """The result of training, to be stored as a model."""

    arrays: Mapping[str, np.ndarray | Sequence[np.ndarray]]  # a sequence is joined along axis 0 as it is written
    info: dict[str, Any]  # JSON: facts for the manifest, such as the speakers and the corpus's length
    notes: Sequence[str] = ()  # lines for the user, such as "the corpus is small: 64 Gaussians"


@dataclass(frozen=True)
class Enhanced:
    """A method's output for one chunk of audio."""

    audio: np.ndarray  # (samples,) with the input's length, timing and level
    features: np.ndarray | None = None  # (Kaldi frames, 13): MFCCs for feats.scp
    deltas: np.ndarray | None = None  # (Kaldi frames, 26): dynamic features that do not follow from `features`
    details: dict[str, Any] = field(default_factory=dict)  # small JSON: what the method estimated


class Turn(NamedTuple):
    """One speaker's segment of a meeting. Other speakers' turns may overlap it."""

    speaker: str
    start: float  # seconds
    end: float


TurnEnhancer = Callable[[Turn, slice], Enhanced]
"""A turn, and the samples of up to about 30 s of it -> its speaker alone."""


class Trainer(ABC):
    """Training as rounds of map and reduce over shards of the corpus.

    The caller cuts the corpus into shards that depend on the data alone, and calls `extract` once on each.
    Each round then calls `accumulate` on every shard, in any process, and `update` once. The first round's
    state is empty. A round that has `parts` calls `fit` on each of them instead of `accumulate` on each shard.
    A trainer keeps nothing between calls, so any call can be repeated after a crash.
    """

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def extract(self, recordings: Iterable[Recording]) -> Arrays:
        """The features of one shard. A shard holds speech or noise, never both."""

    def accumulate(self, state: Arrays, shard: Arrays) -> Arrays:
        """One shard's statistics under the current state."""
        return {}

    def parts(self, state: Arrays, shards: Sequence[Arrays]) -> Sequence[str]:
        """The names of this round's independent fits. If there are none, the round accumulates statistics."""
        return ()

    def fit(self, part: str, state: Arrays, shards: Sequence[Arrays]) -> Arrays:
        """One of `parts`, from all shards. `update` gets the results as its `stats`, in the order of `parts`."""
        raise NotImplementedError(f"{type(self).__name__} names parts, and has no `fit`")

    @abstractmethod
    def update(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Arrays | Trained:
        """The next round's state, or the finished model. Shards and statistics come memory-mapped, in order."""


class Method(ABC):
    """A loaded enhancer.

    Settings are frozen dataclasses of bool, int, float and str fields, whose defaults are the `default` preset.
    `settings.setting` declares a field with its description and its range.
    """

    trainer: ClassVar[type[Trainer] | None] = None  # None: the method needs no model
    train_settings: ClassVar[type] = NoSettings
    enhance_settings: ClassVar[type] = NoSettings
    train_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # name -> fields that differ from the defaults
    enhance_presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    settings: Any = NoSettings()

    def __init__(self, arrays: Arrays, info: Mapping[str, Any], trained_with: Any, settings: Any) -> None:
        self.arrays = arrays  # read-only, memory-mapped
        self.info = info
        self.trained_with = trained_with
        self.settings = settings

    @property
    def strength(self) -> float:
        """The enhanced signal's weight in the output. The caller of `enhance` mixes in 1 - strength of the input."""
        return getattr(self.settings, "strength", 1.0)

    @property
    def array_settings(self) -> ArrayChoice | None:
        """Not None for a method that takes any microphone array, and estimates the speech at its first channel.

        Such a method is given an array's working channels with the reference first, and anything else as one channel.
        """
        return None

    @property
    def array_strength(self) -> float:
        """`strength` for an array."""
        return self.strength

    @property
    def uses_diarisation(self) -> bool:
        """Whether the method has `fit_meeting`. Any other is given each turn of a meeting as it is cut out."""
        return False

    def fit_meeting(self, audio: np.ndarray, turns: Sequence[Turn]) -> TurnEnhancer:
        """Learn from up to two minutes of a meeting, given as to `enhance`. Turns may reach beyond its ends."""
        raise NotImplementedError(f"{type(self).__name__} uses diarisation, and has no `fit_meeting`")

    def plain_features(self, audio: np.ndarray) -> np.ndarray:
        """The features of unprocessed (samples,) audio, of the same kind that `enhance` returns."""
        from lmsenh.dsp.kaldi_mfcc import mfcc

        return mfcc(audio)

    def beamforms(self, channels: int) -> bool:
        """Whether the method uses spatial information when there are so many channels.

        It is then given them all, unless they hold different speakers, and a stereo file comes back as one channel. Any
        other method is given their downmix.
        """
        return False

    def enhance_channels(self, analysis: Channels, speaker: str | None = None) -> Enhanced:
        """`enhance` for the channels of one group. A method that needs their analysis overrides this."""
        beamforms = self.beamforms(analysis.audio.shape[1])
        return self.enhance(analysis.audio if beamforms else analysis.combined[:, None], speaker)

    @abstractmethod
    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        """Enhance (samples, channels) float32 audio at RATE. The same input always gives the same bytes.

        The audio is finite, has no DC offset, and lasts from one sample to about 30 s. It may have any level,
        and may be digital silence in part or in whole. `dsp.channels.one_channel` combines its channels.
        """
