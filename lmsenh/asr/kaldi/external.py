"""kaldi:DIR: a GMM or nnet3 model and a graph that the user made with Kaldi."""

import shutil
from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property
from itertools import product
from pathlib import Path

from lmsenh.asr.inputs import Spoken
from lmsenh.asr.kaldi.installation import kaldi_programs
from lmsenh.asr.kaldi.lattice import Lattice
from lmsenh.asr.kaldi.layout import Layout
from lmsenh.asr.kaldi.pipeline import Pipeline, fit
from lmsenh.asr.recogniser import Recogniser, Summary, Training, Weights
from lmsenh.asr.text import is_spelt_otherwise
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.jobs.work import Work

LM_WEIGHTS = (7, 8, 10, 12, 14, 17, 20)
PENALTIES = (0, 1, -1)
_SILENCE = ("!SIL", "!sil")
_PROGRAMS = ("gmm-latgen-faster", "nnet3-latgen-faster", "compute-mfcc-feats", "lattice-to-post", "weight-silence-post")


class ExternalKaldi(Recogniser):
    is_outside = takes_features = True

    @classmethod
    def missing(cls) -> str | None:
        absent = next((program for program in _PROGRAMS if not shutil.which(program)), None)
        return absent and f"Kaldi's {absent} is not on PATH; source the path.sh of your Kaldi recipe"

    @classmethod
    def files(cls, argument: str) -> list[Path]:
        return Layout.find(Path(argument)).files

    @classmethod
    def programs(cls, argument: str) -> list[str]:
        return kaldi_programs()

    @classmethod
    def prepare(cls, work: Work, training: Training) -> Summary:
        pipeline = fit(Layout.find(Path(training.argument)))
        return Summary(pipeline.description, source=asdict(pipeline))

    @property
    def weights(self) -> list[Weights]:
        """The weights to try. The first is that of the search, and is used if there is no dev set."""
        own = self._pipeline.lattice_scale / self._pipeline.acoustic_scale
        return [Weights(*point) for point in product(sorted(LM_WEIGHTS, key=lambda one: abs(one - own)), PENALTIES)]

    @property
    def front_end(self) -> str:
        return self._pipeline.front_end

    def normaliser(self, references: Collection[str]) -> str:
        """Words count as in compute-wer, unless the references are not in the model's letter case and punctuation."""
        return "basic" if is_spelt_otherwise(references, self._words.values()) else "none"

    def recognise(self, spoken: Spoken) -> list[str]:
        pipeline = self._pipeline
        speech = spoken.matrix(columns=pipeline.stored_size) if spoken.locations else spoken.audio(pipeline.rate)
        text = pipeline.lattice(speech, self.beam or 13, self.max_active or 7000)
        if len(text.split()) < 2:  # a key at most
            return []
        lattice = Lattice(text)
        scale = pipeline.lattice_scale
        paths = (lattice.best_path((weight or 1) / scale, penalty or 0) for weight, penalty in self.weights)
        return [" ".join(self._words[word] for word in path if self._words[word] not in _SILENCE) for path in paths]

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(**self.summary.source)

    @cached_property
    def _words(self) -> dict[int, str]:
        lines = (line.rsplit(None, 1) for _, line in read_lines(Path(self._pipeline.graph, "words.txt")))
        return {int(number): word for word, number in lines}
