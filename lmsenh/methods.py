"""The table of methods, and their settings from presets and `--set`."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmsenh.errors import InputError

if TYPE_CHECKING:
    from lmsenh.method import Method

TRAINED = {
    "lms": "lmsenh.lms.method:Lms",
    "dolphin": "lmsenh.dolphin.method:Dolphin",
    "vts": "lmsenh.dolphin.vts:Vts",
    "dolphin-conv": "lmsenh.dolphin.conventional:ConventionalDolphin",
}
MODEL_FREE = {
    "logmmse": "lmsenh.baselines.logmmse:LogMmse",
    "wiener": "lmsenh.baselines.wiener:Wiener",
    "klt": "lmsenh.baselines.klt:Klt",
    "mband": "lmsenh.baselines.mband:MultiBand",
}
METHODS = TRAINED | MODEL_FREE
DEFAULT = "default"


def imported(name: str) -> Any:
    """The object that "module:name" stands for."""
    module, attribute = name.split(":")
    return getattr(import_module(module), attribute)


def method_class(name: str) -> "type[Method]":
    if name not in METHODS:
        raise InputError(f"unknown method {name}; the methods are {', '.join(METHODS)}")
    return imported(METHODS[name])


def presets(name: str) -> list[str]:
    method = method_class(name)
    return list(dict.fromkeys([DEFAULT, *method.train_presets, *method.enhance_presets]))


def train_settings(name: str, preset: str, changes: Mapping[str, Any]) -> Any:
    method = method_class(name)
    return _settings(name, preset, method.train_settings, {**method.train_presets.get(preset, {}), **changes})


def enhance_settings(name: str, preset: str, changes: Mapping[str, Any]) -> Any:
    method = method_class(name)
    return _settings(name, preset, method.enhance_settings, {**method.enhance_presets.get(preset, {}), **changes})


def parse_changes(texts: Iterable[str]) -> dict[str, str]:
    """The values of `--set`, each of which holds any number of `name=value` words."""
    changes = {}
    for word in " ".join(texts).split():
        name, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not `{word}`")
        changes[name.replace("-", "_")] = value
    return changes


def _settings(name: str, preset: str, kind: type, values: Mapping[str, Any]) -> Any:
    if preset not in presets(name):
        raise InputError(f"{name} has no preset {preset}; it has {', '.join(presets(name))}")
    defaults = dataclasses.asdict(kind())
    for field in values:
        if field not in defaults:
            raise InputError(f"{name} has no setting {field} here; it has {', '.join(defaults) or 'none'}")
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    return kind(**{field: _convert(field, str(value), types[field]) for field, value in values.items()})


def _convert(field: str, text: str, kind: Any) -> Any:
    if kind is bool:
        if text.lower() not in ("true", "false"):
            raise InputError(f"the setting {field} is true or false, not `{text}`")
        return text.lower() == "true"
    try:
        value = kind(text)
        if kind is not float or math.isfinite(value):
            return value
    except ValueError:
        pass
    raise InputError(f"the setting {field} takes {'a whole' if kind is int else 'a finite'} number, not `{text}`")
