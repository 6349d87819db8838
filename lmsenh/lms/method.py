"""LMS behind the common interface: normalise, search, and build the audio and the features."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lmsenh.dsp import kaldi_mfcc
from lmsenh.lms import copying, iteration, windows
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.details import describe
from lmsenh.lms.features import FrontEnd, level
from lmsenh.lms.posterior import Posterior
from lmsenh.lms.settings import ENHANCE_PRESETS, TRAIN_PRESETS, EnhanceSettings, TrainSettings
from lmsenh.lms.training import LmsTrainer
from lmsenh.method import Arrays, Enhanced, Method


class Lms(Method):
    """Several channels are averaged. Frames of digital silence are left out of the search, and stay silent."""

    trainer = LmsTrainer
    train_settings = TrainSettings
    enhance_settings = EnhanceSettings
    train_presets = TRAIN_PRESETS
    enhance_presets = ENHANCE_PRESETS

    def __init__(self, arrays: Arrays, info: Mapping[str, Any], trained_with: Any, settings: Any) -> None:
        super().__init__(arrays, info, trained_with, settings)
        self.corpus = Corpus.from_arrays(arrays)
        self.front = FrontEnd(trained_with)

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        corpus, front, settings = self.corpus, self.front, self.settings
        mono = audio.mean(axis=1)
        rms = level(mono) or 1.0
        spectrum = front.stft.analyse(mono / rms)
        live = np.count_nonzero(spectrum, axis=1) > 0
        if not live.any():
            silence = kaldi_mfcc.mfcc(mono)
            return Enhanced(mono, silence, kaldi_mfcc.deltas(silence) if settings.features == "corpus" else None)
        nearest = np.maximum(np.cumsum(live) - 1, 0)
        y = front.log_mel(front.density(spectrum[live]))
        if settings.search == "windows":
            explanation = windows.explain(y, corpus, settings)
        else:
            explanation = iteration.explain(y, corpus, front, settings)
        positions = explanation.passes[-1].best_frames()
        posterior = Posterior(mono / rms, y, nearest, explanation, corpus, front)
        if settings.output == "posterior":
            enhanced = posterior.audio()
        else:
            matched = copying.corpus_spectra(corpus, front, positions)
            spectrum[live] = copying.rebuild(spectrum[live], matched, front, explanation.passes[-1], settings.output)
            enhanced = front.stft.synthesise(spectrum, len(mono))
        details = describe(explanation.passes, positions, corpus, self.info["keys"], front, live, rms)
        if settings.features == "corpus":
            copied = positions[nearest[1 : 1 + len(kaldi_mfcc.frames(mono))]]
            return Enhanced(enhanced * rms, *copying.corpus_features(corpus, copied, rms), details)
        return Enhanced(enhanced * rms, kaldi_mfcc.cepstra(posterior.energies() * rms**2), None, details)
