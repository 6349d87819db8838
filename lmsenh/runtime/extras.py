"""What to tell a user who lacks an optional package."""

import sys
from importlib.util import find_spec

# The smallest extra of pyproject.toml that brings each module.
EXTRAS = {
    **dict.fromkeys(["jinja2", "matplotlib", "onnxruntime", "pandas", "pocketsphinx"], "compare"),
    **dict.fromkeys(["speechmos", "whisper_normalizer"], "compare"),
    **dict.fromkeys(["torch", "transformers"], "hf"),
    "lhotse": "lhotse",
}
# The newest Python on which that extra brings it.
_LAST_PYTHON = {"pocketsphinx": (3, 13), "onnxruntime": (3, 14), "h5py": (3, 14)}


def advice(module: str) -> str:
    package = module.partition(".")[0]
    if (last := _LAST_PYTHON.get(package)) and sys.version_info[:2] > last:
        return f"No extra brings it on this Python: try `pip install {package}`, or use Python {last[0]}.{last[1]}"
    extra = EXTRAS.get(package, "recipes")
    return f'Install the extra `{extra}`: pip install "lmsenh[{extra}]"'


def lacking(purpose: str, *modules: str) -> str | None:
    """A message if one of the modules is not installed. None of them is imported."""
    absent = next((module for module in modules if not find_spec(module)), None)
    return f"{purpose} needs the package {absent}. {advice(absent)}" if absent else None
