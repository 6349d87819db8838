"""One channel after its search, from which every output is made."""

from dataclasses import dataclass, replace

import numpy as np

from lmsenh.lms.corpus.features import FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default.observation import Spectrogram
from lmsenh.lms.default.posterior import NoiseRevision, Posterior
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.explanation import Explanation


@dataclass(frozen=True)
class Searched:
    audio: np.ndarray  # (samples,) as it was given
    rms: float  # the level that the audio was divided by
    spectrogram: Spectrogram  # of the audio at that level
    live: np.ndarray  # (frames,): the frames that are not digital silence
    y: np.ndarray  # (live frames, bands) log-mel
    explanation: Explanation
    corpus: Corpus
    front: FrontEnd
    settings: DefaultSettings
    revise_noise: NoiseRevision | None = None

    def posterior(self) -> Posterior:
        found = self.y, self.live, self.explanation
        return Posterior(self.spectrogram, *found, self.corpus, self.front, self.settings, self.revise_noise)

    def rough_speech(self) -> np.ndarray:
        """(samples,): the audio under the basic filter: no fine structure, clean-speech bypass or band restoration."""
        plain = replace(self.settings, sparing=False, harmonics=False, noise_detail=False)
        posterior = replace(self, settings=plain).posterior()
        return posterior.stft.synthesise(posterior.spectrum * posterior.gain, len(self.audio)) * self.rms

    def with_audio(self, audio: np.ndarray) -> "Searched":
        """The same matches, for another signal with the same speech at the same level, such as a later beam."""
        spectrogram = Spectrogram(audio / self.rms)
        y = self.front.log_mel(self.front.density(self.front.stft.analyse(spectrogram.samples)[self.live]))
        return replace(self, audio=audio, spectrogram=spectrogram, y=y)
