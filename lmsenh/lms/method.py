"""LMS behind the common interface: normalise, search, and build the audio and the features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.lms.corpus.features import FrontEnd, level
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.corpus.settings import TRAIN_PRESETS, TrainSettings
from lmsenh.lms.corpus.training import LmsTrainer
from lmsenh.lms.default import windows
from lmsenh.lms.default.posterior import Posterior
from lmsenh.lms.default.settings import OutputSettings, SearchSettings
from lmsenh.lms.details import describe
from lmsenh.lms.explanation import nearest_rows
from lmsenh.lms.paper import copying, iteration
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.settings import ENHANCE_PRESETS
from lmsenh.method import Arrays, Enhanced, Method


@dataclass(frozen=True)
class EnhanceSettings(PaperSettings, OutputSettings, SearchSettings):
    """Both systems' settings, since any search works with any output."""


class Lms(Method):
    """Several channels are combined. Frames of digital silence are left out of the search, and stay silent."""

    trainer = LmsTrainer
    train_settings = TrainSettings
    enhance_settings = EnhanceSettings
    train_presets = TRAIN_PRESETS
    enhance_presets = ENHANCE_PRESETS

    def __init__(self, arrays: Arrays, info: Mapping[str, Any], trained_with: Any, settings: Any) -> None:
        super().__init__(arrays, info, trained_with, settings)
        self.corpus = Corpus.from_arrays(arrays)
        self.front = FrontEnd(trained_with)
        for name in ("output", "features"):
            if getattr(settings, name) != "posterior" and self.corpus.audio is None:
                raise InputError(
                    f"{name}={getattr(settings, name)} needs the corpus's audio, which this model does not hold: "
                    "train it with `--preset paper` or `--set store_audio=true`"
                )

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        corpus, front, settings = self.corpus, self.front, self.settings
        mono = one_channel(audio)
        rms = level(mono) or 1.0
        spectrum = front.stft.analyse(mono / rms)
        live = np.count_nonzero(spectrum, axis=1) > 0
        if not live.any():
            silence = kaldi_mfcc.mfcc(mono)
            return Enhanced(mono, silence, kaldi_mfcc.deltas(silence) if settings.features == "corpus" else None)
        y = front.log_mel(front.density(spectrum[live]))
        if settings.search == "windows":
            explanation = windows.explain(y, corpus, settings)
        else:
            explanation = iteration.explain(y, corpus, front, settings)
        positions = explanation.passes[-1].best_frames()
        details = describe(explanation.passes, positions, corpus, self.info["keys"], front, live, rms)
        if "posterior" in (settings.output, settings.features):
            posterior = Posterior(mono / rms, y, live, explanation, corpus, front, settings)
            details["noise_confidence"] = round(posterior.noise_confidence, 2)
            details["channel_confidence"] = round(float(posterior.channel_confidence.max()), 2)
        if settings.output == "posterior":
            enhanced = posterior.audio()
        else:
            matched = copying.corpus_spectra(corpus, front, positions)
            spectrum[live] = copying.rebuild(spectrum[live], matched, front, explanation.passes[-1], settings.output)
            enhanced = front.stft.synthesise(spectrum, len(mono))
        if settings.features == "corpus":
            copied = positions[nearest_rows(live)[1 : 1 + len(kaldi_mfcc.frames(mono))]]
            return Enhanced(enhanced * rms, *copying.corpus_features(corpus, copied, rms), details)
        return Enhanced(enhanced * rms, kaldi_mfcc.cepstra(posterior.energies() * rms**2), None, details)
