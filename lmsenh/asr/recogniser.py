"""The interface of a recogniser, and the directory that stage 5 makes for one."""

import json
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from lmsenh.asr.features import FRONT_END
from lmsenh.asr.inputs import SpeechTask, Spoken
from lmsenh.asr.language import ARPA, GRAMMAR, LEXICON
from lmsenh.asr.text import is_written
from lmsenh.errors import InputError
from lmsenh.io.atomic import Output
from lmsenh.jobs.task import Item, Task
from lmsenh.jobs.work import Work

SUMMARY = "recogniser.json"


@dataclass(frozen=True)
class Training:
    """What stage 5 is given. A recogniser reads only what it needs."""

    data: Path
    language: Path
    input: str = "audio"  # or feats, or auto
    leaves: int = 0  # 0: from the amount of speech
    gaussians: int = 0
    passes: int = 20
    speaker_dependent: bool = False
    argument: str = ""  # what follows the colon in the name of an external recogniser
    c0: bool = True
    lda: bool = False

    @property
    def language_files(self) -> list[Path]:
        """Every file that the language folder may hold."""
        return [self.language / name for name in (LEXICON, ARPA, f"{ARPA}.gz", GRAMMAR)]

    def run_on_language(self, work: Work, task: type[Task], sentences: list[list[str]]) -> Any:
        """Run a task as one job, since an ARPA model can be large. Its item is [language folder, sentences]."""
        files = [work.contents.of_path(path) for path in self.language_files]
        item = Item("language", [str(self.language.absolute()), sentences], depends=files)
        return work.map(task, None, [item], "language", None)[item.key]


@dataclass(frozen=True)
class Summary:
    """The content of recogniser.json."""

    description: str  # for the report
    fixed_grammar: bool = False
    choices: list[int] = field(default_factory=list)  # how many words that grammar allows at each place
    speakers: dict[str, str] = field(default_factory=dict)  # the model file of each speaker who has one
    source: dict[str, Any] = field(default_factory=dict)  # where an external recogniser is, and how it is run
    name: str = ""  # in the table of recognisers; stage 5 fills it in
    content: str = ""  # the fingerprint of what it runs, if that is not in its directory; stage 5 fills it in
    c0: bool = True  # whether its features include C0
    lda: bool = False  # whether they are spliced cepstra, projected by final.mat

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / SUMMARY).read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{folder}: not a recogniser; stage 5 (steps/asr/train.sh) makes one") from None


class Weights(NamedTuple):
    lm_weight: int | None = None
    penalty: int | None = None  # for each word


class Recogniser(SpeechTask):
    """A job of stage 6 uses one instance for all its utterances, so it must carry no state from one to the next."""

    is_trainable = False  # learns from the training speech, and so can be trained on a system's output
    takes_features = False  # can decode an enhancer's feats.scp
    has_own_vocabulary = False  # its words are not the recipe's, and are put in the references' letter case
    is_outside = False  # made elsewhere, and named as NAME:ARGUMENT
    takes_language = False  # is told the language of the speech

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.folder = Path(settings["folder"])
        self.summary = Summary.read(self.folder)
        self.beam: int | None = settings["beam"]
        self.max_active: int | None = settings["max_active"]
        self.language: str = settings.get("language", "")  # empty if it is unknown

    @classmethod
    def missing(cls) -> str | None:
        """What must be installed before it can run, as a message."""
        return None

    @classmethod
    def files(cls, argument: str) -> list[Path]:
        """What an external recogniser consists of. All is decoded again when one of these changes."""
        return []

    @classmethod
    def programs(cls, argument: str) -> list[str]:
        """What it may run, as names on PATH or absolute paths. It is made again when one of these changes."""
        return []

    @classmethod
    def scripts(cls, argument: str) -> list[str]:
        """The Python programs among its files and programs. What they import counts as its code."""
        return []

    @classmethod
    @abstractmethod
    def prepare(cls, work: Work, training: Training) -> Summary:
        """Stage 5: write any files of its directory through `work.output`. Heavy work belongs in jobs."""

    @property
    def description(self) -> str:
        """The recogniser's description in the report."""
        return self.summary.description

    @property
    def weights(self) -> list[Weights]:
        """What the dev set chooses from. The first wins a tie. With one, no dev set is needed."""
        return [Weights()]

    @property
    def front_end(self) -> str:
        """The features that it takes, in the form of `kaldi_options`. Empty if that form cannot express them."""
        return FRONT_END

    def normaliser(self, references: Collection[str]) -> str:
        """What `--normaliser auto` stands for: none, where it can only spell words as the references do."""
        return "auto" if self.is_outside or (self.has_own_vocabulary and is_written(references)) else "none"

    @abstractmethod
    def recognise(self, spoken: Spoken) -> list[str]:
        """Stage 6: the hypothesis under each of `weights`, or no sentence if nothing was found."""

    def run(self, item: str, output: Output) -> list[str]:
        return self.recognise(self.speech.spoken[item])
