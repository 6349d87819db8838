"""Describe a model and verify its files, or list the settings of a method."""

import argparse
import dataclasses
import json
import textwrap
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from lmsenh.method import registry
from lmsenh.method.settings import with_strength


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=f"a model directory, or one of {', '.join(registry.METHODS)}")


def run(args: argparse.Namespace) -> int:
    from lmsenh.io.model import BUILT_IN, MANIFEST, find_model

    model = find_model(args.model)
    if model == BUILT_IN.get(args.model):
        print(f"The built-in model, in {model}\n")
        _describe_model(model)
        print(f"\n{(model / 'NOTICE').read_text('utf-8')}")
        _describe_method(args.model)
    elif args.model in registry.METHODS and not (model / MANIFEST).exists():
        _describe_method(args.model)
    else:
        _describe_model(model)
    return 0


def _describe_model(model: Path) -> None:
    from lmsenh.io.model import read_arrays, read_manifest, verify_arrays

    manifest = read_manifest(model)
    verify_arrays(model, manifest)
    facts = {
        "method": manifest.method,
        "preset": manifest.preset,
        "format version": manifest.format_version,
        "sample rate": f"{manifest.sample_rate} Hz",
        "trained with": " ".join(f"{name}={_text(value)}" for name, value in manifest.settings.items()),
        **{name.replace("_", " "): _text(value) for name, value in manifest.info.items()},
    }
    for name, array in read_arrays(model, manifest).items():
        facts[f"array {name}"] = f"{array.dtype} {array.shape}, {array.nbytes / 1e6:.2f} MB"
    width = max(map(len, facts))
    for name, fact in facts.items():
        print(f"{name:{width}}  {fact}")


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"{len(value)}: {textwrap.shorten(', '.join(map(str, value)), 80, placeholder=' ...')}"
    return value if isinstance(value, str) else json.dumps(round(value, 6) if isinstance(value, float) else value)


def _describe_method(name: str) -> None:
    method = registry.method_class(name)
    print(f"Presets: {', '.join(registry.presets(name))}")
    _list_settings("train", method.train_settings, method.train_presets)
    _list_settings("enhance", with_strength(method.enhance_settings), method.enhance_presets)


def _list_settings(command: str, kind: type, presets: Mapping[str, Mapping[str, Any]]) -> None:
    if fields := dataclasses.fields(kind):
        print(f"\nlmsenh {command} --set")
    has_main = sum(map(_is_main, fields)) > 1  # every method has `strength`
    for is_main, group in groupby(sorted(fields, key=_is_main, reverse=True), _is_main):
        if has_main and not is_main:
            print("\n  Finer settings:")
        for field in group:
            notes = [f"{name}: {_text(values[field.name])}" for name, values in presets.items() if field.name in values]
            if allowed := field.metadata.get("allowed"):
                notes.insert(0, ", ".join(allowed) if isinstance(allowed, tuple) else str(allowed))
            print(f"  {field.name}={_text(field.default)}", *(f"({note})" for note in notes))
            print(f"      {field.metadata.get('help', '')}")


def _is_main(field: dataclasses.Field) -> bool:
    return field.metadata.get("main", False)
