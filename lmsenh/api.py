"""The Python interface: load a model, enhance an array."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from lmsenh.dsp import RATE
from lmsenh.dsp.samples import HEADROOM, MAX_CHANNELS, check_samples, check_shape
from lmsenh.errors import InputError
from lmsenh.io.audio.files import MAX_OVERSHOOT
from lmsenh.io.kaldi.feature_config import with_feature_config
from lmsenh.io.model import find_model, read_arrays, read_manifest
from lmsenh.io.sets.rttm import read_rttm as read_rttm
from lmsenh.method import Method, NoSettings, Turn, registry
from lmsenh.method.chunks import SideOutputs, enhance_stream, keeps_channels
from lmsenh.method.meeting import Meeting, turn_order

_thread_pools = cache(ThreadpoolController)  # finding them takes as long as a baseline does on a short utterance

_REOPENED = 8  # enhancers that a process keeps open for its unpickled copies


@dataclass(frozen=True)
class _Origin:
    """What another process needs to open the same enhancer."""

    model: str | Path  # the name of a method that needs no model, or an absolute path
    preset: str
    settings: tuple[tuple[str, Any], ...]
    manifest: int | None = None  # a checksum of the model's manifest


@dataclass(frozen=True)
class Enhancer:
    """A method with its model and settings.

    It is pickled as the model's path, so that all processes map the same files. The copy opens them when it is first
    used, because an error in unpickling would leave a `multiprocessing.Pool` waiting for ever.
    """

    name: str
    preset: str
    method: Method = field(repr=False)
    _origin: _Origin | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "method" or not self._origin}

    def __getattr__(self, name: str) -> Method:
        if name != "method" or not self._origin:
            raise AttributeError(f"'Enhancer' object has no attribute {name!r}")
        return _reopened(self._origin)

    def enhance(
        self, audio: ArrayLike, rate: int = RATE, speaker: str | None = None, output_channels: str | None = None
    ) -> np.ndarray:
        """(samples,) or (samples, channels) -> (samples,), and (channels, samples) -> (1, samples).

        The result is float32, at the same rate and level. With `output_channels="same"` it has the input's shape.
        Floats have a full scale of 1, to which int16 and int32 samples are converted. Audio within full scale stays
        within it, and is scaled down if need be.
        """
        return self._run(audio, int(rate), speaker, output_channels, None)

    def enhance_turns(
        self, audio: ArrayLike, turns: Iterable[tuple[str, float, float]], rate: int = RATE
    ) -> list[np.ndarray]:
        """Enhance the turns of a meeting, given as (speaker, start, end) in seconds, into one array each."""
        given = _InputAudio(_as_floats(audio), int(rate))
        wanted = [Turn(str(speaker), float(start), float(end)) for speaker, start, end in turns]
        for turn in wanted:
            is_inside = 0 <= turn.start < turn.end <= given.duration + MAX_OVERSHOOT
            if not (is_inside and any(map(len, given.seconds(turn.start, turn.end)))):
                raise InputError(f"{turn} is no stretch of the audio's {given.duration:.3f} s")
        meeting = Meeting(self.method, given.seconds, given.rate, given.duration)
        results = {
            turn: given.result(meeting.enhance(turn, given.seconds(turn.start, turn.end), wanted))
            for turn in sorted(set(wanted), key=turn_order)
        }
        return [results[turn] for turn in wanted]

    def features(self, audio: ArrayLike, rate: int = RATE, speaker: str | None = None) -> np.ndarray:
        """The (frames, features) float32 matrix that feats.scp would list for this audio."""
        self._run(audio, int(rate), speaker, None, side_outputs := SideOutputs())
        if "feats" not in side_outputs.features:
            raise InputError(f"{self.name} gives no features of its own: compute them from its audio")
        return np.concatenate(side_outputs.features["feats"])

    def _run(
        self,
        audio: ArrayLike,
        rate: int,
        speaker: str | None,
        output_channels: str | None,
        side_outputs: SideOutputs | None,
    ) -> np.ndarray:
        given = _InputAudio(_as_floats(audio), rate)
        keep = keeps_channels(output_channels, default=False) and given.audio.ndim == 2
        return given.result(enhance_stream(self.method, given.seconds(), rate, speaker, side_outputs, keep))


class _InputAudio:
    """The caller's audio, in its own layout and as (samples, channels)."""

    def __init__(self, audio: np.ndarray, rate: int) -> None:
        self.audio, self.rate = audio, rate
        self.has_channels_first = audio.ndim == 2 and audio.shape[1] > max(MAX_CHANNELS, len(audio))
        self.samples = np.ascontiguousarray(audio.T if self.has_channels_first else audio.reshape(len(audio), -1))
        check_shape(rate, self.samples.shape[1], f"audio of shape {audio.shape}")
        check_samples(self.samples, "audio")
        self.duration, self.peak = len(self.samples) / rate, np.abs(self.samples).max()

    def seconds(self, start: float = 0, end: float | None = None) -> Iterator[np.ndarray]:
        part = self.samples[round(start * self.rate) : None if end is None else round(end * self.rate)]
        return (part[first : first + self.rate] for first in range(0, len(part), self.rate))

    def result(self, blocks: Iterator[np.ndarray]) -> np.ndarray:
        """Join the enhanced blocks, in the caller's layout and range."""
        with _thread_pools().limit(limits=1):  # sums split over threads would round differently from the command's
            enhanced = np.concatenate(list(blocks))
        if self.peak <= 1 < (peak := np.abs(enhanced).max()):
            enhanced = enhanced * (HEADROOM / peak)
        return np.ascontiguousarray(enhanced.reshape(len(enhanced), -1).T) if self.has_channels_first else enhanced


def load(
    model: str | os.PathLike[str],
    /,
    preset: str | None = None,
    *,
    mfcc_config: str | os.PathLike[str] | None = None,
    fbank_config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Enhancer:
    """Open a model directory, the built-in model by its name "lms", or a method that needs no model by its name.

    `preset` defaults to the one that the model was trained with, and `settings` change single values of it.
    Either config is a file of Kaldi's options, which `Enhancer.features` then follows.
    """
    return open_enhancer(model, preset, with_feature_config(settings, mfcc=mfcc_config, fbank=fbank_config))


def open_enhancer(model: str | os.PathLike[str], preset: str | None, settings: Mapping[str, Any]) -> Enhancer:
    if isinstance(model, str) and model in registry.MODEL_FREE:
        preset = preset or registry.DEFAULT
        chosen = registry.enhance_settings(model, preset, settings)
        method = registry.method_class(model)({}, {}, NoSettings(), chosen)
        return Enhancer(model, preset, method, _Origin(model, preset, tuple(vars(chosen).items())))
    path = find_model(model)
    if str(model) in registry.TRAINED and not path.exists():
        raise InputError(f"{model} needs a model directory: make one with `lmsenh train {model} DATA MODEL`")
    manifest = read_manifest(path)
    try:
        trained_with = registry.train_settings(manifest.method, manifest.preset, manifest.settings)
    except InputError as error:
        raise InputError(f"{path}: a model of another release: {error}") from None
    preset = preset or manifest.preset
    chosen = registry.enhance_settings(manifest.method, preset, settings)
    kind = registry.method_class(manifest.method)
    try:
        method = kind(read_arrays(path, manifest), manifest.info, trained_with, chosen)
    except KeyError as error:
        raise InputError(f"{path}: not a whole {manifest.method} model: it lacks {error}") from None
    origin = _Origin(path.resolve(), preset, tuple(vars(chosen).items()), zlib.crc32(repr(manifest).encode()))
    return Enhancer(manifest.method, preset, method, origin)


@lru_cache(maxsize=_REOPENED)
def _reopened(origin: _Origin) -> Method:
    """Cached, because a process pool unpickles the enhancer again for each task."""
    enhancer = open_enhancer(origin.model, origin.preset, dict(origin.settings))
    if enhancer._origin != origin:
        raise InputError(f"{origin.model}: was trained again since this enhancer was loaded from it")
    return enhancer.method


def _as_floats(audio: Any) -> np.ndarray:
    """float32 with a full scale of 1. Python's integers have no width, and are taken as 16-bit samples."""
    if hasattr(audio, "detach"):  # torch's tensor, which numpy refuses on a GPU, with a gradient or as bfloat16
        audio = (audio.float() if audio.is_floating_point() else audio).detach().cpu()
    try:
        array = np.asarray(audio)
    except ValueError:
        raise InputError("audio must have channels of one length") from None
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"audio must be 1-D or 2-D and not empty, but has the shape {array.shape}")
    if array.dtype == np.int64 and np.array_equal(array, narrow := array.astype(np.int16)):
        array = narrow
    if array.dtype.kind == "i" and array.itemsize in (2, 4):
        return array.astype(np.float32) / -float(np.iinfo(array.dtype).min)
    if array.dtype.kind != "f":
        raise InputError(f"audio must be float, int16 or int32, but is {array.dtype}")
    return array.astype(np.float32, copy=False)
