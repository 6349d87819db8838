"""The tables of methods, protocols, recognisers and measures name their entries as "module:name".

An entry is imported only when it is used, and a result depends on the code of its own entry alone.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from lmsenh.errors import InputError


def imported(entry: str) -> Any:
    module, attribute = entry.split(":")
    return getattr(import_module(module), attribute)


def look_up(table: Mapping[str, str], name: str, kind: str) -> Any:
    """The object that a table lists under a name. `kind` is what the table holds, such as "method"."""
    if name not in table:
        raise InputError(f"unknown {kind} {name}; the {kind}s are {', '.join(table)}")
    return imported(table[name])
