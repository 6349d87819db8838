"""What the scripts for the two licensed corpora share: they are the user's own copies, and come mixed."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio import duration
from lmsenh.io.datadir import write_data
from lmsenh.recipe.corpus import Entry, add_corpus_arguments
from lmsenh.steps.measure import LENGTH_SLACK


def add_licensed_arguments(parser: argparse.ArgumentParser, corpus: str) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--speech", type=Path, help=f"your copy of {corpus}")
    parser.add_argument("--partial", choices=["true", "false"], default="false", help="accept unexpected counts")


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


def write_mixed(folder: Path, conditions: Mapping[str, Sequence[Entry]], references: Mapping[str, Path]) -> None:
    """Write one set of all conditions, from entries and references that both go by the clean utterance's key."""
    mixed = {f"{entry.key}-{name}": (name, entry) for name, entries in conditions.items() for entry in entries}
    tables: dict[str, dict[str, object]] = {
        "wav.scp": {key: entry.audio for key, (_, entry) in mixed.items()},
        "utt2spk": {key: entry.speaker for key, (_, entry) in mixed.items()},
        "text": {key: entry.text for key, (_, entry) in mixed.items()},
        "utt2condition": {key: name for key, (name, _) in mixed.items()},
    }
    if references:
        tables["spk1.scp"] = {key: references[entry.key] for key, (_, entry) in mixed.items()}
        lengths = {key: duration(path) for key, path in references.items()}
        for _, entry in mixed.values():
            if abs((seconds := duration(entry.audio)) - lengths[entry.key]) > LENGTH_SLACK / RATE:
                raise InputError(
                    f"{entry.audio} lasts {seconds:.2f} s, but its clean version {references[entry.key]} lasts "
                    f"{lengths[entry.key]:.2f} s; is one cut short?"
                )
    write_data(folder, tables)
    print(f"{folder.name}: {len(mixed)} utterances in {len(conditions)} conditions")
