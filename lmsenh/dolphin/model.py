"""The trained model, and its layout as named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lmsenh.dolphin.features import delay_and_sum
from lmsenh.dolphin.location import delays
from lmsenh.dolphin.priors import Regression
from lmsenh.dsp.gmm import Gmm
from lmsenh.method import Arrays


def named(prefix: str, part: Gmm | Regression) -> dict[str, np.ndarray]:
    """The arrays under which `Model` finds a part again."""
    return {f"{prefix}_{field.name}": getattr(part, field.name) for field in fields(part)}


@dataclass(frozen=True)
class Model:
    """The speech priors lie end to end: first the speaker-independent one, then those of `info["speakers"]`."""

    arrays: Arrays
    info: Mapping[str, Any]

    def _part(self, prefix: str, kind: type, rows: slice = slice(None)) -> Any:
        return kind(*(np.asarray(self.arrays[f"{prefix}_{field.name}"][rows]) for field in fields(kind)))

    def _rows(self, sizes: np.ndarray, speaker: str | None) -> slice:
        index = self.info["speakers"].index(speaker) + 1 if speaker in self.info["speakers"] else 0
        return slice(int(sizes[:index].sum()), int(sizes[: index + 1].sum()))

    @property
    def to_bands(self) -> Regression:
        return self._part("bands", Regression)

    @property
    def to_bins(self) -> Regression:
        return self._part("bins", Regression)

    def speech(self, speaker: str | None) -> Gmm:
        """The speaker's MFCC-GMM."""
        return self._part("speech", Gmm, self._rows(self.arrays["speech_sizes"], speaker))

    def transitions(self, speaker: str | None) -> np.ndarray:
        """(from, to): the probabilities with which the Gaussians of `speech` follow each other."""
        flat = self.arrays["transitions"][self._rows(self.arrays["speech_sizes"] ** 2, speaker)]
        return np.asarray(flat).reshape(len(self.speech(speaker).weights), -1)

    def speech_spectra(self, speaker: str | None) -> Gmm:
        """The speaker's GMM of high-resolution spectra."""
        return self._part("spectra", Gmm, self._rows(self.arrays["spectra_sizes"], speaker))

    @property
    def noise(self) -> Gmm | None:
        """The noise's MFCC-GMM, if there were noise recordings."""
        return self._part("noise", Gmm) if "noise_means" in self.arrays else None

    @property
    def noise_spectra(self) -> Gmm | None:
        return self._part("noise_spectra", Gmm) if "noise_spectra_means" in self.arrays else None

    def location(self, source: str, channels: int) -> np.ndarray | None:
        """(bins, channels, channels) for "speech" or "noise", if it was trained with so many channels."""
        found = self.arrays.get(f"{source}_location")
        return np.asarray(found) if found is not None and found.shape[-1] == channels else None

    def steering(self, channels: int) -> np.ndarray:
        """Delay-and-sum weights towards the talker of the training set, or else the channels' mean."""
        location = self.location("speech", channels)
        return delay_and_sum(np.zeros(channels) if location is None else delays(location))
