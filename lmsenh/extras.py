"""What to tell a user who lacks an optional package."""

from importlib.util import find_spec

# The smallest extra of pyproject.toml that brings each module.
EXTRAS = {
    **dict.fromkeys(["jinja2", "matplotlib", "onnxruntime", "pandas", "pocketsphinx", "pystoi"], "compare"),
    **dict.fromkeys(["speechmos", "whisper_normalizer"], "compare"),
    **dict.fromkeys(["torch", "transformers"], "hf"),
    "lhotse": "lhotse",
}


def advice(module: str) -> str:
    extra = EXTRAS.get(module.partition(".")[0], "recipes")
    return f'Install the extra `{extra}`: pip install "lmsenh[{extra}]"'


def lacking(purpose: str, *modules: str) -> str | None:
    """A message if one of the modules is not installed. None of them is imported."""
    absent = next((module for module in modules if not find_spec(module)), None)
    return f"{purpose} needs the package {absent}. {advice(absent)}" if absent else None
