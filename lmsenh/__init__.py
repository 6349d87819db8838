"""Speech enhancement from a clean corpus: LMS and DOLPHIN.

>>> enhancer = lmsenh.load("lms")  # the built-in model, or a model directory
>>> clean = enhancer.enhance(noisy, rate)
"""

from typing import TYPE_CHECKING, Any

from lmsenh.compile_cache import use_compile_cache
from lmsenh.errors import InputError

if TYPE_CHECKING:
    from lmsenh.api import Enhancer, load

__all__ = ["Enhancer", "InputError", "load"]

use_compile_cache()


def __getattr__(name: str) -> Any:
    """Import numpy only when it is needed, which keeps `lmsenh --help` and the launchers quick."""
    if name in __all__:
        from lmsenh import api

        return getattr(api, name)
    raise AttributeError(f"module 'lmsenh' has no attribute {name!r}")
