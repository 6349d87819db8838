"""LMS's estimates as the features that the user's Kaldi options describe."""

import numpy as np

from lmsenh.dsp import RATE, kaldi_options
from lmsenh.dsp.kaldi_features import SCALE
from lmsenh.dsp.samples import resample
from lmsenh.errors import InputError
from lmsenh.lms.corpus.features import CENTRE, FLOOR, HOP, band_to_bin
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.posterior import Posterior
from lmsenh.lms.paper.copying import corpus_features
from lmsenh.lms.settings import SharedSettings


class Feats:
    """Audio is (samples,) at RATE. `level` is the RMS by which it was divided for the search."""

    def __init__(self, settings: SharedSettings) -> None:
        self.kaldi = kaldi_options.parse(settings.feature_options)
        if settings.features == "corpus" and self.kaldi.rate != RATE:
            raise InputError(f"features=corpus needs --sample-frequency={RATE}; otherwise `--set features=posterior`")

    def plain(self, audio: np.ndarray) -> np.ndarray:
        return self.kaldi.of_frames(self._frames(audio))

    def estimated(self, posterior: Posterior, level: float) -> np.ndarray:
        """Each of Kaldi's own spectra takes the changes of the searched frame that is nearest in time."""
        kaldi, frames = self.kaldi, self._frames(posterior.samples)
        gains, share, estimate = posterior.band_changes()
        rows = self._rows(len(frames), len(gains))
        spread = band_to_bin(len(share), kaldi.size * RATE // kaldi.rate // 2 + 1)[:, : kaldi.size // 2 + 1]
        share = (share @ spread).astype(np.float32)

        def change(spectra: np.ndarray, white: np.ndarray) -> np.ndarray:
            spectra = (spectra + np.float32(FLOOR * SCALE**2)) * np.exp(gains[rows] @ spread, dtype=np.float32)
            if not share.any():
                return spectra
            taken = np.exp(estimate[rows] @ spread, dtype=np.float32) * white * (kaldi.rate / RATE)
            return spectra ** (1 - share) * taken**share

        return kaldi.of_frames(frames, level, change)

    def copied(
        self, corpus: Corpus, positions: np.ndarray, samples: int, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The static and dynamic features of the corpus frames at `positions`, one for each frame of the search."""
        rows = self._rows(self.kaldi.count(samples), len(positions))
        return corpus_features(corpus, positions[rows], level, self.kaldi)

    def _frames(self, audio: np.ndarray) -> np.ndarray:
        return self.kaldi.frames(resample(audio, RATE, self.kaldi.rate))

    def _rows(self, count: int, searched: int) -> np.ndarray:
        centre = (self.kaldi.first_sample + self.kaldi.length / 2) * RATE / self.kaldi.rate
        return np.clip(np.arange(count) + round((centre - CENTRE) / HOP), 0, searched - 1)
