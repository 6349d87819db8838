"""Kaldi's files of options, such as conf/mfcc.conf."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lmsenh.dsp import kaldi_options
from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import read_lines

SETTING = "feature_options"


def with_feature_config(settings: Mapping[str, Any], **paths: str | os.PathLike[str] | None) -> dict[str, Any]:
    """`settings` and the setting that stands for the file given as `mfcc` or `fbank`, if any."""
    given = [(Path(path), kind) for kind, path in paths.items() if path]
    if len(given) + (SETTING in settings) > 1:
        raise InputError(f"give only one of an MFCC config, a filter bank config and the setting {SETTING}")
    return {**settings, SETTING: read_feature_config(*given[0])} if given else dict(settings)


def options_in(path: Path) -> list[str]:
    """The `--name=value` words of a config file, or of a file such as splice_opts. No value can start a command."""
    options = []
    for number, line in read_lines(path):
        for word in re.sub(r"=\s+(?!\s|--)", "=", line.partition("#")[0]).split():
            if not re.fullmatch(r"--[\w-]+(=[^|]*)?", word):
                raise InputError(f"{path}: expected options such as --name=value, found `{word[:80]}` on line {number}")
            options.append(word)
    return options


def read_feature_config(path: Path, kind: str) -> str:
    """The file's options, checked, in the text form of `kaldi_options`."""
    options: dict[str, str] = {}
    for option in options_in(path):
        name, _, value = option[2:].partition("=")
        options.pop(name, None)
        options[name] = value
    try:
        return kaldi_options.as_text(kaldi_options.from_options(kind, options))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
