"""Kaldi's feature options as text: `mfcc` or `fbank`, then `name=value` for each option, all joined by commas."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from lmsenh.dsp.kaldi_features import WINDOWS, KaldiFeatures
from lmsenh.errors import InputError

_TYPES: dict[str, Any] = {field.name.replace("_", "-"): field.type for field in fields(KaldiFeatures)[1:]}
_ONLY_IN = {"num-ceps": "mfcc", "cepstral-lifter": "mfcc", "use-log-fbank": "fbank", "use-power": "fbank"}
_FIXED: dict[str, Any] = {  # the one value that is supported
    "frame-shift": 10.0,
    "subtract-mean": False,
    "vtln-warp": 1.0,
    "vtln-map": "",
    "utt2spk": "",
    "channel": -1,
    "min-duration": 0.0,
    "output-format": "kaldi",
}
_WITHOUT_EFFECT = {  # on the values of the features, here
    *("allow-downsample", "allow-upsample", "vtln-low", "vtln-high"),
    *("debug-mel", "max-feature-vectors", "print-args", "verbose", "write-utt2dur"),
}
_BOOLEANS = {"true": True, "t": True, "1": True, "": True, "false": False, "f": False, "0": False}


def parse(text: str) -> KaldiFeatures:
    kind, *words = text.split(",")
    return from_options(kind, dict(word.partition("=")[::2] for word in words))


def as_text(features: KaldiFeatures) -> str:
    """The features in text form, with only the options that differ from Kaldi's defaults."""
    default = from_options(features.kind, {})
    values = {name: [getattr(one, name.replace("-", "_")) for one in (features, default)] for name in _TYPES}
    return ",".join([features.kind, *(f"{name}={now}".lower() for name, (now, was) in values.items() if now != was)])


def from_options(kind: str, options: Mapping[str, str]) -> KaldiFeatures:
    """Names and values are read as Kaldi reads them. Where a name has two spellings, the later one counts."""
    if kind not in ("mfcc", "fbank"):
        raise InputError(f"the features are mfcc or fbank, not `{kind}`")
    values: dict[str, Any] = {"kind": kind, "use_energy": kind == "mfcc"}
    for spelling, text in options.items():
        name = spelling.lower().replace("_", "-")
        if name in _FIXED:
            if _converted(name, text, type(_FIXED[name])) != _FIXED[name]:
                raise InputError(f"--{name}={text} is not supported: only Kaldi's default is")
        elif _ONLY_IN.get(name, kind) != kind:
            raise InputError(f"--{name} is an option of {_ONLY_IN[name]} features, not of {kind}")
        elif name in _TYPES:
            values[name.replace("-", "_")] = _converted(name, text, _TYPES[name])
        elif name not in _WITHOUT_EFFECT:
            raise InputError(f"--{name} is not supported as an option of compute-{kind}-feats")
    _check(features := KaldiFeatures(**values))
    return features


def _converted(name: str, text: str, kind: type) -> Any:
    try:
        value = _BOOLEANS[text.lower()] if kind is bool else kind(text)
        if kind is not float or math.isfinite(value):
            return value
    except (KeyError, ValueError):
        pass
    wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
    raise InputError(f"--{name} takes {wanted}, not `{text}`")


def _check(features: KaldiFeatures) -> None:
    def require(holds: bool, name: str, rule: str) -> None:
        if not holds:
            value = getattr(features, name.replace("-", "_"))
            raise InputError(f"--{name}={value if isinstance(value, str) else f'{value:g}'} is not supported: {rule}")

    require(features.sample_frequency in (8000, 16000), "sample-frequency", "it must be 8000 or 16000")
    require(10 <= features.frame_length <= 100, "frame-length", "it must be from 10 to 100")
    require(features.size % 2 == 0, "frame-length", "an FFT that is not rounded needs an even number of samples")
    require(features.window_type in WINDOWS, "window-type", f"it must be one of {', '.join(WINDOWS)}")
    require(0 <= features.blackman_coeff <= 1, "blackman-coeff", "it must be from 0 to 1")
    require(0 <= features.preemphasis_coefficient <= 1, "preemphasis-coefficient", "it must be from 0 to 1")
    require(0 <= features.dither <= 32768, "dither", "it must be from 0 to 32768")
    require(0 < features.top_freq <= features.rate / 2, "high-freq", "it must lie within half the sample frequency")
    require(0 <= features.low_freq < features.top_freq, "low-freq", "it must be from 0 to below --high-freq")
    require(features.num_mel_bins >= 3, "num-mel-bins", "it must be 3 or more")
    is_filled = features.num_mel_bins <= features.size and bool((features.bank.max(axis=1) > 1e-6).all())
    require(is_filled, "num-mel-bins", "with so many, one of them would hold no bin of the FFT")
    if features.kind == "mfcc":
        require(1 <= features.num_ceps <= features.num_mel_bins, "num-ceps", "it must be from 1 to --num-mel-bins")
