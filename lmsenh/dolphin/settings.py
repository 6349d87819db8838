"""The settings of DOLPHIN and its comparison systems."""

from dataclasses import dataclass, field
from typing import Any

from lmsenh.errors import InputError


def _setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


def _check(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


@dataclass(frozen=True)
class TrainSettings:
    gaussians: int = _setting(256, "Gaussians in each speaker's mixture, and in the noise's")

    def __post_init__(self) -> None:
        _check(1 <= self.gaussians <= 1024, f"gaussians={self.gaussians}: must be from 1 to 1024")


@dataclass(frozen=True)
class LocationSettings:
    location: bool = _setting(True, "use the location models, if the input has the training set's two or more channels")


@dataclass(frozen=True)
class DolphinSettings(LocationSettings):
    steps: int = _setting(3, "MAP steps; 0 gives the start alone")
    noise: str = _setting("gm", "the noise's prior: gm (a Gaussian fitted to the input) or gmm (trained on noise)")
    start: str = _setting("hmm", "hmm (LogMax over all Gaussians) or paper (the input; with location, dolphin-conv)")
    refine: bool = _setting(True, "build equation 15's spectra on the mel estimates, not on their 13 MFCCs alone")
    adapt: bool = _setting(True, "with location: fit the location models and the beamformer to the input")

    def __post_init__(self) -> None:
        _check(0 <= self.steps <= 1000, f"steps={self.steps}: must be from 0 to 1000")
        for name, choices in (("noise", ("gm", "gmm")), ("start", ("hmm", "paper"))):
            _check(getattr(self, name) in choices, f"{name}={getattr(self, name)}: must be {' or '.join(choices)}")


PAPER = {"steps": 10, "start": "paper", "refine": False, "adapt": False}
