"""The Python interface: load a model, enhance an array."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.feature_config import with_feature_config
from lmsenh.io.model import find_model, read_arrays, read_manifest
from lmsenh.method import Method, NoSettings, registry
from lmsenh.pieces import Findings, enhance_seconds, keeps_channels
from lmsenh.samples import HEADROOM, check_samples, check_shape


@dataclass(frozen=True)
class Enhancer:
    """A method with its model and settings."""

    name: str
    preset: str
    method: Method

    def enhance(
        self, audio: ArrayLike, rate: int = RATE, speaker: str | None = None, output_channels: str | None = None
    ) -> np.ndarray:
        """(samples,) or (samples, channels) -> (samples,) float32, at the same rate and level.

        With `output_channels="same"` the result has the input's shape. Floats have a full scale of 1, to which int16
        and int32 samples are converted. Audio within full scale stays within it, and is scaled down if need be.
        """
        return self._run(audio, int(rate), speaker, output_channels, None)

    def features(self, audio: ArrayLike, rate: int = RATE, speaker: str | None = None) -> np.ndarray:
        """The (frames, features) float32 matrix that feats.scp would list for this audio."""
        self._run(audio, int(rate), speaker, None, findings := Findings())
        if "feats" not in findings.features:
            raise InputError(f"{self.name} gives no features of its own: compute them from its audio")
        return np.concatenate(findings.features["feats"])

    def _run(
        self, audio: ArrayLike, rate: int, speaker: str | None, output_channels: str | None, findings: Findings | None
    ) -> np.ndarray:
        samples = _as_samples(np.asarray(audio))
        check_shape(rate, samples.shape[1], f"audio of shape (samples, channels) = {samples.shape}")
        check_samples(samples, "audio")
        keep = keeps_channels(output_channels, default=False) and np.ndim(audio) == 2
        seconds = (samples[start : start + rate] for start in range(0, len(samples), rate))
        with threadpool_limits(1):  # sums split over threads would round differently from the command's
            enhanced = np.concatenate(list(enhance_seconds(self.method, seconds, rate, speaker, findings, keep)))
        peak = np.abs(enhanced).max()
        return enhanced * (HEADROOM / peak) if np.abs(samples).max() <= 1 < peak else enhanced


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
        return Enhancer(model, preset, registry.method_class(model)({}, {}, NoSettings(), chosen))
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
    return Enhancer(manifest.method, preset, method)


def _as_samples(audio: np.ndarray) -> np.ndarray:
    if audio.ndim not in (1, 2) or not audio.size:
        raise InputError(f"audio must be (samples,) or (samples, channels) and not empty, but is {audio.shape}")
    if audio.dtype in (np.int16, np.int32):
        audio = audio.astype(np.float32) / -float(np.iinfo(audio.dtype).min)
    elif audio.dtype.kind != "f":
        raise InputError(f"audio must be float, int16 or int32, but is {audio.dtype}")
    return audio.astype(np.float32, copy=False).reshape(len(audio), -1)
