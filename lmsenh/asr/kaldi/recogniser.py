"""Decode with Kaldi, and take the best path under each LM weight and insertion penalty."""

import io
import shutil
import subprocess
from functools import cached_property, lru_cache
from itertools import product, starmap
from pathlib import Path
from typing import Any

import kaldiio

from lmsenh.asr.features import columns, projected, read_matrix
from lmsenh.asr.inputs import Spoken
from lmsenh.asr.kaldi.installation import kaldi_programs
from lmsenh.asr.kaldi.lattice import Lattice
from lmsenh.asr.kaldi.likelihoods import StateScorer
from lmsenh.asr.kaldi.training import train
from lmsenh.asr.recogniser import Recogniser, Weights
from lmsenh.errors import InputError
from lmsenh.runtime.processes import end_of

SEARCH_WEIGHT = 14  # the LM weight under which lattices are made
LM_WEIGHTS = (8, 11, 14, 17, 20)
PENALTIES = (-1, 0, 1, 2, 3)
_LATTICE_BEAM = 3
# One program from each of the directories in which Kaldi's own build leaves them.
_PROGRAMS = ("gmm-latgen-faster", "compile-graph", "subset-feats", "arpa2fst", "fstcompile")


class Kaldi(Recogniser):
    is_trainable = takes_features = True
    prepare = staticmethod(train)  # so that an edit of this module does not train the recogniser again

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        # A grammar is searched with a wide beam, so that its sentences reach their end.
        beam, max_active = (25, 1000) if self.summary.fixed_grammar else (12, 400)
        self.beam, self.max_active = self.beam or beam, self.max_active or max_active
        self._scorer = lru_cache(maxsize=64)(lambda model: _read_scorer(self.folder / model))

    @classmethod
    def missing(cls) -> str | None:
        for program in _PROGRAMS:
            if not shutil.which(program):
                return f"Kaldi's {program} is not on PATH; set KALDI_ROOT, or run utils/install_kaldi.sh"
        return None

    @classmethod
    def programs(cls, argument: str) -> list[str]:
        return kaldi_programs()

    @property
    def weights(self) -> list[Weights]:
        """The weights to try, those nearest the search's first. A grammar needs no penalty: its sentences have one
        length.
        """
        grid = product(LM_WEIGHTS, [0] if self.summary.fixed_grammar else PENALTIES)
        return [Weights(*point) for point in sorted(grid, key=lambda at: (abs(at[0] - SEARCH_WEIGHT), abs(at[1])))]

    def recognise(self, spoken: Spoken) -> list[str]:
        text = self.lattice(spoken)
        if len(text.split()) < 2:  # a key at most
            return []
        return [" ".join(self._words[word] for word in path) for path in starmap(Lattice(text).best_path, self.weights)]

    def lattice(self, spoken: Spoken) -> str:
        """An archive in text form. It is empty for an utterance that is shorter than one frame.

        Each utterance has a process of its own: the decoder keeps the size of its hash table from one utterance to
        the next, and with it the order in which states are pruned.
        """
        model = self.summary.speakers.get(spoken.speaker, "final.mdl")
        features = spoken.features()[:, columns(self.summary.c0)]
        if not len(features):
            return ""
        if self.summary.lda:
            features = projected(features, read_matrix(str(self.folder / "final.mat"), 0))
        kaldiio.save_ark(likelihoods := io.BytesIO(), {"utterance": self._scorer(model)(features)})
        options = [
            f"--acoustic-scale={1 / SEARCH_WEIGHT}",
            f"--beam={self.beam}",
            f"--max-active={self.max_active}",
            f"--lattice-beam={_LATTICE_BEAM}",
            "--min-active=50",
            "--prune-interval=100",
            "--allow-partial",
        ]
        command = ["latgen-faster-mapped", *options, model, "HCLG.fst", "ark:-", "ark,t:-"]
        return _output_of(command, self.folder, likelihoods.getvalue())

    @cached_property
    def _words(self) -> list[str]:
        return [line.split()[0] for line in (self.folder / "words.txt").read_text(encoding="utf-8").splitlines()]


def _read_scorer(model: Path) -> StateScorer:
    return StateScorer(_output_of(["gmm-copy", "--binary=false", model.name, "-"], model.parent))


def _output_of(command: list[str], folder: Path, source: bytes = b"") -> str:
    """A command's output, which is empty if a decoder found no path."""
    result = subprocess.run(command, input=source, capture_output=True, cwd=folder)
    if result.returncode and b"Done 0 utterances, failed for 1" not in result.stderr:
        raise InputError(f"{command[0]} failed with status {result.returncode}:\n{end_of(io.BytesIO(result.stderr))}")
    return result.stdout.decode()
