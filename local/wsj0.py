"""WSJ0, as discs or as one tree, in either letter case: its audio, transcripts, 5k bigram and pronunciations."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from lmsenh.asr.language import read_cmudict
from lmsenh.asr.ngrams import Ngrams, parse_arpa
from lmsenh.asr.word_filter import filtered
from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import read_lines

BIGRAM = "bcb05cnp.z"  # closed vocabulary, without spoken punctuation
_LAYOUTS = """
  wsj0/si_tr_s/*/*.wv1  (one merged tree)
  11-1.1/wsj0/si_tr_s/*/*.wv1  (the discs)"""
_LINE = re.compile(r"(?P<words>.*)\((?P<id>[0-9A-Za-z]{8})\)")
_UNSPOKEN = re.compile(r"\[.*\]|[.~]*")  # noises and their overlap marks, pauses and truncations
_TAKEN_BACK = re.compile(r"^<(.+)>$")  # but said, and so scored
_RESPELT = {"%PERCENT": "PERCENT", ".POINT": "POINT", "--DASH": "-DASH"}
# What Kaldi's WSJ recipe does to both sides before it counts errors.
WORD_FILTER = [
    *((mark, "") for mark in ("<NOISE>", "<SPOKEN_NOISE>", "<UNK>", ":", "*")),  # ":" marks a lengthened sound
    ("-HOLDER", "HOLDER"),
    ("COMPAIGN", "CAMPAIGN"),
    ("APPROACHES-", "APPROACHES"),
    ("RESEACHERS", "RESEARCHERS"),
]


class Wsj0:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.training: dict[str, Path] = {}  # SI-TR-S with the Sennheiser microphone, by utterance id
        self.files: dict[str, Path] = {}  # transcripts and the bigram, by lower-case name
        trees = [tree for depth in ("", "*/", "*/*/") for tree in sorted(self.root.glob(f"{depth}[wW][sS][jJ]0"))]
        if any(self.root.glob("[sS][iI]_[tT][rR]_[sS]")):
            trees = [self.root]
        for tree in trees:
            for parent, folders, names in os.walk(tree, followlinks=True):
                folders.sort()
                for name in sorted(name for name in names if not name.startswith(".")):
                    self._add(Path(parent, name))
        if not self.training:
            cause = "holds no WSJ0" if root.is_dir() else "is not a directory"
            raise InputError(f"{root} {cause}. Looked there, and two levels down, in either case, for:{_LAYOUTS}")

    def _add(self, path: Path) -> None:
        name = path.name.lower()
        if name.endswith(".wv1") and path.parents[1].name.lower() == "si_tr_s":
            self.training[path.stem.lower()] = path
        elif name.endswith(".dot") or name == BIGRAM:
            self.files[name] = path

    def transcripts(self, ids: Collection[str]) -> dict[str, str]:
        """The transcripts of those utterances that have one."""
        paths = filter(None, map(self.files.get, sorted(set(map(_dot_name, ids)))))
        found = {path.name.lower(): read_dot(path) for path in paths}
        return {name: found[_dot_name(name)][name] for name in ids if name in found.get(_dot_name(name), {})}

    def why_untranscribed(self, name: str) -> str:
        if path := self.files.get(_dot_name(name)):
            return f"{path}: has no line for {name}"
        return f"{self.root} has no {_dot_name(name)}, which transcribes {name}; is a disc missing?"

    def bigram(self) -> Ngrams:
        """The file is in the format of compress(1), which gzip reads and Python does not."""
        if not (path := self.files.get(BIGRAM)):
            raise InputError(f"{self.root} has no {BIGRAM}, the 5k bigram of doc/lng_modl/base_lm; is a disc missing?")
        with path.open("rb") as file:
            result = subprocess.run(["gzip", "-dcf"], stdin=file, capture_output=True)
        if result.returncode:
            raise InputError(f"{path}: {result.stderr.decode(errors='replace').strip()}")
        lines = enumerate(map(str.strip, result.stdout.decode("utf-8-sig", "replace").splitlines()), 1)
        return parse_arpa(path, ((number, line) for number, line in lines if line))


def _dot_name(name: str) -> str:
    """The name of the .dot file that transcribes the utterance's session."""
    return f"{name[:6]}00.dot"


def normalise(text: str) -> str:
    """The words that are scored."""
    tokens = (token for token in text.upper().replace("\\", "").split() if not _UNSPOKEN.fullmatch(token))
    return filtered(" ".join(_TAKEN_BACK.sub(r"\1", _RESPELT.get(token, token)) for token in tokens), WORD_FILTER)


def read_dot(path: Path) -> dict[str, str]:
    """Lower-case utterance id -> words, from lines of `words (id)`. The last line for an id counts, as in Kaldi."""
    transcripts = {}
    for number, line in read_lines(path):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(f"{path}, line {number}: expected `words (eight-character id)`, found {line[-80:]!r}")
        transcripts[match["id"].lower()] = normalise(match["words"])
    return transcripts


def compounds(words: Iterable[str]) -> dict[str, str]:
    """Phones for the words that the CMU dictionary has only in parts, such as ,COMMA and BUY-BACK."""
    known = read_cmudict()
    parts = {word: re.findall(r"[\w']+", word.lower()) for word in words if word.lower() not in known}
    return {
        word: " ".join(phone for piece in pieces for phone in known[piece][0])
        for word, pieces in parts.items()
        if pieces and known.keys() >= set(pieces)
    }
