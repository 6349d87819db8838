"""The table of methods, and their presets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lmsenh.errors import InputError
from lmsenh.method.settings import with_strength, with_values
from lmsenh.runtime.registry import look_up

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
    "delay-and-sum": "lmsenh.baselines.arrays:DelayAndSum",
    "wpe": "lmsenh.baselines.arrays:Wpe",
    "gss": "lmsenh.baselines.gss:Gss",
}
METHODS = TRAINED | MODEL_FREE
DEFAULT = "default"


def method_class(name: str) -> "type[Method]":
    return look_up(METHODS, name, "method")


def presets(name: str) -> list[str]:
    method = method_class(name)
    return list(dict.fromkeys([DEFAULT, *method.train_presets, *method.enhance_presets]))


def train_settings(name: str, preset: str, changes: Mapping[str, Any]) -> Any:
    method = method_class(name)
    return _settings(name, preset, method.train_settings, {**method.train_presets.get(preset, {}), **changes})


def enhance_settings(name: str, preset: str, changes: Mapping[str, Any]) -> Any:
    method = method_class(name)
    values = {**method.enhance_presets.get(preset, {}), **changes}
    return _settings(name, preset, with_strength(method.enhance_settings), values)


def _settings(name: str, preset: str, kind: type, values: Mapping[str, Any]) -> Any:
    if preset not in presets(name):
        raise InputError(f"{name} has no preset {preset}; it has {', '.join(presets(name))}")
    return with_values(kind, values, name)
