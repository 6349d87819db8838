"""Speech enhancement from a clean corpus: LMS and DOLPHIN.

>>> enhancer = lmsenh.load("lms")  # the built-in model, or a model directory
>>> clean = enhancer.enhance(noisy, rate)
"""

TYPE_CHECKING = False  # nothing is imported here, since the command cannot handle Ctrl-C until this has run
if TYPE_CHECKING:
    from lmsenh.api import Enhancer, Turn, load, read_rttm
    from lmsenh.errors import InputError

__all__ = ["Enhancer", "InputError", "Turn", "load", "read_rttm"]


def __getattr__(name: str) -> object:
    """Import numpy only when it is needed, which keeps `lmsenh --help` and the launchers quick."""
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("lmsenh.errors" if name == "InputError" else "lmsenh.api"), name)
    raise AttributeError(f"module 'lmsenh' has no attribute {name!r}")
