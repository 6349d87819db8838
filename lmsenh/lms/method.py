"""LMS behind the common interface: normalise, search, and build the audio and the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.silence import nearest_rows
from lmsenh.errors import InputError
from lmsenh.lms import context
from lmsenh.lms.array import masks, steering
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.array.spatial_model import Excerpt, SpatialModel
from lmsenh.lms.corpus.features import FrontEnd, level
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.corpus.settings import TRAIN_PRESETS, TrainSettings
from lmsenh.lms.corpus.training import LmsTrainer
from lmsenh.lms.default import windows
from lmsenh.lms.default.observation import Spectrogram
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.details import describe
from lmsenh.lms.feats import Feats
from lmsenh.lms.paper import copying
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.searched import Searched
from lmsenh.lms.settings import ENHANCE_PRESETS
from lmsenh.method import Arrays, Enhanced, Method, Turn, TurnEnhancer
from lmsenh.method.settings import ArrayChoice

if TYPE_CHECKING:
    from lmsenh.lms.paper.iteration import PaperSearch


@dataclass(frozen=True)
class EnhanceSettings(PaperSettings, ArraySettings, DefaultSettings):
    """Both systems' settings, since any search works with any output."""


class Lms(Method):
    """An array is beamformed. Frames of digital silence are left out of the search, and stay silent."""

    trainer = LmsTrainer
    train_settings = TrainSettings
    enhance_settings = EnhanceSettings
    train_presets = TRAIN_PRESETS
    enhance_presets = ENHANCE_PRESETS

    def __init__(self, arrays: Arrays, info: Mapping[str, Any], trained_with: Any, settings: Any) -> None:
        super().__init__(arrays, info, trained_with, settings)
        self.corpus = Corpus.from_arrays(arrays)
        self.front = FrontEnd(trained_with)
        self.feats = Feats(settings)
        for name in ("output", "features"):
            if getattr(settings, name) != "posterior" and self.corpus.audio is None:
                raise InputError(
                    f"{name}={getattr(settings, name)} needs the corpus's audio, which this model does not hold: "
                    "train it with `--preset paper` or `--set store_audio=true`"
                )

    @property
    def array_settings(self) -> ArrayChoice | None:
        return self.settings if self.settings.location or self.settings.reference_channel else None

    @property
    def array_strength(self) -> float:
        settings = self.settings
        return (
            1.0 if settings.location and settings.most_microphones > 1 and not settings.post_filter else self.strength
        )

    def plain_features(self, audio: np.ndarray) -> np.ndarray:
        return self.feats.plain(audio)

    @cached_property
    def paper_search(self) -> "PaperSearch":
        from lmsenh.lms.paper.iteration import PaperSearch  # imported late: the default search does not need it

        return PaperSearch(self.corpus, self.front, self.settings)

    @property
    def uses_diarisation(self) -> bool:
        return self.settings.location

    def enhance(self, audio: np.ndarray, speaker: str | None = None) -> Enhanced:
        whole = Turn("", 0, len(audio) / RATE)
        return self.fit_meeting(audio, [whole])(whole, slice(0, len(audio)))

    def fit_meeting(self, audio: np.ndarray, turns: Sequence[Turn]) -> TurnEnhancer:
        settings = self.settings
        audio = steering.usable(audio, settings) if self.array_settings else one_channel(audio)[:, None]
        reference, scale = audio[:, 0].copy(), level(audio[:, 0])
        speech_share = partial(masks.coarse_share, corpus=self.corpus, front=self.front, settings=settings)
        spatial = SpatialModel(audio, turns, speech_share) if audio.shape[1] > 1 else None

        def enhance(turn: Turn, samples: slice) -> Enhanced:
            if not (mono := reference[samples]).any():
                silence = self.feats.plain(mono)
                return Enhanced(mono, silence, kaldi_mfcc.deltas(silence) if settings.features == "corpus" else None)
            padded = context.with_pauses(samples, turn, turns, len(reference))
            if spatial:
                result = self._beamformed(spatial.excerpt(turn, padded), scale)
            else:
                result = self._outputs(self._search(reference[padded]))
            frames = self.feats.kaldi.count(-(-len(mono) * self.feats.kaldi.rate // RATE))
            return context.cropped(result, samples.start - padded.start, len(mono), frames)

        return enhance

    def _beamformed(self, excerpt: Excerpt, scale: float) -> Enhanced:
        found = steering.search_array(excerpt, scale, self.settings, self._search)
        if self.settings.post_filter:
            return self._outputs(found)
        return Enhanced(found.audio, self.plain_features(found.audio), None, self._details(found))

    def _search(self, mono: np.ndarray) -> Searched:
        corpus, front, settings = self.corpus, self.front, self.settings
        rms = level(mono)
        spectrogram = Spectrogram(mono / rms)
        spectrum = front.stft.analyse(spectrogram.samples)
        live = np.asarray(spectrum.view(np.float32).any(axis=1))
        y = front.log_mel(front.density(spectrum[live]))
        if settings.search == "windows":
            explanation = windows.explain(y, spectrogram.density[live], corpus, settings)
        else:
            explanation = self.paper_search.explain(y)
        return Searched(mono, rms, spectrogram, live, y, explanation, corpus, front, settings)

    def _details(self, found: Searched) -> dict[str, Any]:
        passes = found.explanation.passes
        positions = passes[-1].best_frames()
        return describe(passes, positions, self.corpus, self.info["keys"], self.front, found.live, found.rms)

    def _outputs(self, found: Searched) -> Enhanced:
        corpus, front, settings = self.corpus, self.front, self.settings
        mono, rms, live, explanation = found.audio, found.rms, found.live, found.explanation
        details = self._details(found)
        if (settings.output, settings.features) != ("posterior", "posterior"):
            positions = explanation.passes[-1].best_frames()
        if "posterior" in (settings.output, settings.features):
            posterior = found.posterior()
            details["noise_confidence"] = round(posterior.noise_confidence, 2)
            details["channel_confidence"] = round(float(posterior.channel_confidence.max()), 2)
        if settings.output == "posterior":
            enhanced = posterior.audio()
        else:
            spectrum = front.stft.analyse(mono / rms)
            matched = copying.corpus_spectra(corpus, front, positions)
            spectrum[live] = copying.rebuild(spectrum[live], matched, front, explanation.passes[-1], settings)
            enhanced = front.stft.synthesise(spectrum, len(mono))
        if settings.features == "corpus":
            copied = self.feats.copied(corpus, positions[nearest_rows(live)], len(mono), rms)
            return Enhanced(enhanced * rms, *copied, details)
        return Enhanced(enhanced * rms, self.feats.estimated(posterior, rms), None, details)
