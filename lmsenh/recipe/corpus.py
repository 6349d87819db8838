"""What the scripts in local/ share: finding a corpus, and writing its sets and its lexicon."""

import argparse
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lmsenh.asr.language import read_cmudict
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.kaldi.datadir import write_data


@dataclass(frozen=True)
class Entry:
    key: str
    speaker: str
    audio: Path | str  # a file, or a command that ends in "|"
    text: str


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments with which run.sh calls every script of stage 0."""
    parser.add_argument("--downloads", type=Path, required=True, help="where downloads are kept")
    parser.add_argument("data", type=Path, help="where to write")


def find_root(path: Path, layouts: Mapping[str, str]) -> Path:
    """The folder, up to two levels below `path`, in which one of the globs matches. Their keys describe them."""
    for depth in ("", "*/", "*/*/"):
        for pattern in layouts.values():
            if found := sorted(path.glob(depth + pattern)):
                return found[0].parents[pattern.count("/")]
    looked_for = "".join(f"\n  {pattern}  ({name})" for name, pattern in layouts.items())
    cause = "holds no corpus" if path.is_dir() else "is not a directory"
    raise InputError(f"{path} {cause}. Looked there, and two levels down, for:{looked_for}")


def write_set(folder: Path, entries: Iterable[Entry]) -> None:
    tables: dict[str, dict[str, object]] = {"wav.scp": {}, "utt2spk": {}, "text": {}}
    for entry in entries:
        if entry.key in tables["wav.scp"]:
            raise InputError(f"{entry.audio} and {tables['wav.scp'][entry.key]} are both the utterance {entry.key}")
        if isinstance(entry.audio, Path) and not entry.audio.is_file():
            raise InputError(f"{entry.audio}: no such file")
        tables["wav.scp"][entry.key] = entry.audio.absolute() if isinstance(entry.audio, Path) else entry.audio
        tables["utt2spk"][entry.key], tables["text"][entry.key] = entry.speaker, entry.text
    if not tables["wav.scp"]:
        raise InputError(f"the corpus has no utterances for {folder}")
    write_data(folder, tables)
    print(f"{folder.name}: {len(tables['text'])} utterances of {len(set(tables['utt2spk'].values()))} speaker(s)")


def write_cmu_lexicon(path: Path, texts: Iterable[str], overrides: Mapping[str, str] = {}) -> None:
    """Write the pronunciations that PocketSphinx's CMU dictionary has for the words of the texts, as spelt there."""
    known = read_cmudict()
    known |= {word.lower(): [tuple(phones.split())] for word, phones in overrides.items()}
    words = sorted({word for text in texts for word in text.split()})
    write_text(
        path, "".join(f"{word} {' '.join(phones)}\n" for word in words for phones in known.get(word.lower(), []))
    )
