"""What a user can set, and the paper's values."""

from dataclasses import dataclass, field
from typing import Any

from lmsenh.errors import InputError


def _setting(default: Any, allowed: range | tuple[Any, ...], text: str) -> Any:
    return field(default=default, metadata={"help": text, "allowed": allowed})


class _Checked:
    __dataclass_fields__: Any

    def __post_init__(self) -> None:
        for name, declared in self.__dataclass_fields__.items():
            value, allowed = getattr(self, name), declared.metadata["allowed"]
            if value not in allowed:
                choices = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else ", ".join(allowed)
                raise InputError(f"setting {name}={value}: LMS takes {choices}")


@dataclass(frozen=True)
class TrainSettings(_Checked):
    bands: int = _setting(64, range(24, 97), "mel bands")
    frame_ms: int = _setting(32, range(20, 33), "length of a frame; frames are 10 ms apart")
    gaussians: int = _setting(1024, range(1, 4097), "size of the corpus GMM")


@dataclass(frozen=True)
class EnhanceSettings(_Checked):
    search: str = _setting("windows", ("windows", "longest"), "average many short matches, or take the paper's longest")
    output: str = _setting(
        "posterior",
        ("posterior", "wiener", "corpus", "corpus-phase"),
        "the audio: posterior estimate, Wiener filter, or corpus magnitudes with the input's or the corpus's phase",
    )
    features: str = _setting("posterior", ("posterior", "corpus"), "feats.scp: estimated, or copied from the corpus")
    iterations: int = _setting(2, range(1, 21), "most passes of matching, then refitting the noise and the channel")
    candidates: int = _setting(40, range(1, 257), "corpus segments that the scan hands on for each stretch of input")
    channel: bool = _setting(True, (True, False), "estimate a channel; false says that there is none")


TRAIN_PRESETS = {"paper": {"bands": 50, "frame_ms": 20, "gaussians": 4096}}
ENHANCE_PRESETS = {
    "paper": {"search": "longest", "output": "corpus", "features": "corpus", "iterations": 6, "candidates": 4}
}
