"""A recogniser's directory, and which recogniser this machine can run."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json
from lmsenh.jobs.stamps import stale

SUMMARY = "recogniser.json"
# One program from each of the directories in which Kaldi's own build leaves them.
_PROGRAMS = ("gmm-latgen-faster", "compile-graph", "subset-feats", "lattice-best-path", "arpa2fst", "fstcompile")


@dataclass(frozen=True)
class Recogniser:
    name: str  # kaldi or pocketsphinx
    description: str
    fixed_grammar: bool = False
    speakers: dict[str, str] = field(default_factory=dict)  # the model file of each speaker who has one

    def save(self, folder: Path) -> None:
        write_json(folder / SUMMARY, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if reason := stale(folder):
            raise InputError(f"{reason}; run stage 5 (steps/asr/train.sh) again")
        if not (folder / SUMMARY).exists():
            raise InputError(f"{folder}: not a recogniser; stage 5 (steps/asr/train.sh) makes one")
        return cls(**json.loads((folder / SUMMARY).read_bytes()))


def has_kaldi() -> bool:
    return shutil.which(_PROGRAMS[0]) is not None


def require_kaldi() -> None:
    for program in _PROGRAMS:
        if not shutil.which(program):
            raise InputError(f"Kaldi's {program} is not on PATH; set KALDI_ROOT, or run utils/install_kaldi.sh")
