"""What the scripts for the two licensed corpora share: they are the user's own copies, and come mixed."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from omissions import Omission, Omissions
from scipy.signal import correlate

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, publish
from lmsenh.io.audio.files import duration, read_audio, write_audio
from lmsenh.io.kaldi.datadir import write_data
from lmsenh.recipe.corpus import Entry, add_corpus_arguments

SHORTEST = RATE // 10  # samples: less holds no sentence
MARGIN = RATE // 4  # samples by which a reference may differ in length and still be taken for the same speech

Conditions = Mapping[str, Sequence[Entry]]  # entries go by the clean utterance's key


def add_licensed_arguments(parser: argparse.ArgumentParser, corpus: str) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help=f"your copy of {corpus}")
    parser.add_argument("--partial", choices=["true", "false"], default="false", help="accept a copy with gaps")


def check_counts(counts: Mapping[str, tuple[int, int]], partial: bool) -> None:
    """`counts` maps what was counted to the number found and the number in a whole copy."""
    wrong = "".join(f"\n  {name}: {found}, not {whole}" for name, (found, whole) in counts.items() if found != whole)
    if wrong and not partial:
        raise InputError(
            f"this copy has unexpected counts:{wrong}\n"
            "To go on with it, add --partial true. The results then cannot be compared with the paper's."
        )
    if wrong:
        print(f"Going on with unexpected counts:{wrong}")


def length_of(path: Path) -> int:
    """A file's length in samples at RATE. An InputError says why it cannot be used as an utterance."""
    if (samples := round(duration(path) * RATE)) < SHORTEST:
        raise InputError(f"{path}: lasts only {samples / RATE:.3f} s")
    return samples


def readable(set_name: str, entries: Sequence[Entry], omissions: Omissions, condition: str = "") -> list[Entry]:
    kept = []
    for entry in entries:
        try:
            length_of(Path(entry.audio))
            kept.append(entry)
        except InputError as error:
            omissions.add(set_name, key_in(entry.key, condition), Omission.AUDIO, error)
    omissions.refuse_empty(set_name, f"the {set_name} set" + f"'s condition {condition}" * bool(condition), len(kept))
    return kept


def key_in(key: str, condition: str) -> str:
    return f"{key}-{condition}" if condition else key


def fitted(reference: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """The reference, cut or padded to the mixture's length at the ends where that makes the two agree best.

    Both are (samples, channels).
    """
    padding = max(len(mixture) - len(reference), 0)
    padded = np.pad(reference, ((padding, padding), (0, 0)))
    start = int(np.abs(correlate(padded.mean(axis=1), mixture.mean(axis=1), "valid", "fft")).argmax())
    return padded[start : start + len(mixture)]


def _reference(folder: Path, key: str, mixture: Path, clean: Path | None, omissions: Omissions) -> Path:
    """A reference of the mixture's own length. Where there is none it is silence, which stage 4 leaves unscored."""
    length = length_of(mixture)
    try:
        if not clean:
            raise InputError(f"{mixture} has no clean version that can be read")
        if (own := length_of(clean)) == length:
            return clean
        cause = f"{mixture} lasts {length / RATE:.3f} s, but its clean version {clean} lasts {own / RATE:.3f} s"
        if abs(own - length) > MARGIN:
            raise InputError(cause)
        audio = fitted(read_audio(clean, RATE)[0], read_audio(mixture, RATE)[0])
        omissions.add(folder.name, key, Omission.MARGIN, cause)
    except InputError as error:
        audio = np.zeros(length)
        omissions.add(folder.name, key, Omission.MEASURES, error)
    path = folder.parent.absolute() / "references" / folder.name / f"{file_name(key)}.wav"
    write_audio(path, audio, RATE)
    return path


def write_mixed(folder: Path, conditions: Conditions, references: Mapping[str, Path], omissions: Omissions) -> None:
    """Write one set of all conditions. An utterance without a usable reference stays, as recognition needs none."""
    mixed = {key_in(entry.key, name): (name, entry) for name, entries in conditions.items() for entry in entries}
    tables: dict[str, dict[str, object]] = {
        "wav.scp": {key: entry.audio for key, (_, entry) in mixed.items()},
        "utt2spk": {key: entry.speaker for key, (_, entry) in mixed.items()},
        "text": {key: entry.text for key, (_, entry) in mixed.items()},
        "utt2condition": {key: name for key, (name, _) in mixed.items()},
    }
    if references:
        tables["spk1.scp"] = {
            key: _reference(folder, key, Path(entry.audio), references.get(entry.key), omissions)
            for key, (_, entry) in mixed.items()
        }
    write_data(folder, tables)
    print(f"{folder.name}: {len(mixed)} utterances in {len(conditions)} conditions")


def set_aside(folder: Path) -> None:
    """Back up a set that these options do not make, since later stages would use the one that an earlier run left."""
    for place in publish(folder.parent, {}, [folder.name], lambda _: False):
        print(f"{folder.name} is not wanted with these options, and has moved to {place}")
