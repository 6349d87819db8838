"""The trained model, and its layout as named arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lmsenh.dolphin.regression import Regression
from lmsenh.dsp.gmm import Gmm
from lmsenh.method import Arrays


@dataclass(frozen=True)
class Model:
    """The model for one speaker. The speakers' priors lie end to end, and the speaker-independent one is last."""

    arrays: Arrays
    speaker: int = -1
    channels: np.ndarray | None = None  # those of the training set that the input has; None for another array

    def _part(self, prefix: str, kind: type, rows: slice = slice(None)) -> Any:
        return kind(*(np.array(self.arrays[f"{prefix}_{field.name}"][rows]) for field in fields(kind)))

    def _rows(self, sizes: np.ndarray) -> slice:
        first = int(sizes[: self.speaker].sum())
        return slice(first, first + int(sizes[self.speaker]))

    @cached_property
    def to_bands(self) -> Regression:
        return self._part("bands", Regression)

    @cached_property
    def to_bins(self) -> Regression:
        return self._part("bins", Regression)

    @cached_property
    def speech(self) -> Gmm:
        """The MFCC-GMM."""
        return self._part("speech", Gmm, self._rows(self.arrays["speech_sizes"]))

    @cached_property
    def speech_bands(self) -> Gmm:
        """The MFCC-GMM in the mel domain, without the correlations between bands."""
        gmm, regression = self.speech, self.to_bands
        return Gmm(gmm.weights, regression(gmm.means), gmm.variances @ regression.matrix.T**2 + regression.variance)

    @cached_property
    def transitions(self) -> np.ndarray:
        """(from, to): the probabilities with which the Gaussians of `speech` follow each other."""
        sizes = self.arrays["speech_sizes"]
        return np.asarray(self.arrays["transitions"][self._rows(sizes**2)]).reshape(sizes[self.speaker], -1)

    @cached_property
    def speech_spectra(self) -> Gmm:
        """The GMM of high-resolution spectra."""
        return self._part("spectra", Gmm, self._rows(self.arrays["spectra_sizes"]))

    @cached_property
    def noise(self) -> Gmm:
        """The noise's MFCC-GMM: only where there were noise recordings."""
        return self._part("noise", Gmm)

    @cached_property
    def noise_spectra(self) -> Gmm | None:
        return self._part("noise_spectra", Gmm) if "noise_spectra_means" in self.arrays else None

    def location(self, source: str) -> np.ndarray | None:
        """(bins, channels, channels) for "speech" or "noise", if that was trained with the input's channels."""
        found = self.arrays.get(f"{source}_location")
        if found is None or self.channels is None:
            return None
        return np.asarray(found)[:, self.channels[:, None], self.channels]
