"""The one exception that reaches users as a message instead of a traceback."""

import logging
from collections.abc import Sequence
from functools import cache

_ERRORS_SHOWN = 20


class InputError(Exception):
    """A file, option or model cannot be used. The message names it and the cause."""


def failure(errors: Sequence[str], total: int, outcome: str) -> InputError:
    """One error for the inputs that failed among `total`."""
    lines = [f"{len(errors)} of {total} failed; {outcome}:", *errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        lines.append(f"and {len(errors) - _ERRORS_SHOWN} more")
    return InputError("\n  ".join(lines))


@cache
def warn_once(message: str) -> None:
    logging.getLogger("lmsenh").warning("%s", message)


def first_names(names: Sequence[str], count: int) -> str:
    """Up to `count` of them, for a message."""
    return ", ".join(names[:count]) + ", ..." * (len(names) > count)
