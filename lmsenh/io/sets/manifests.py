"""lhotse's manifests, seen as the tables of a data directory. lhotse itself, which brings torch, is not imported."""

import gzip
import json
import math
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from lmsenh.errors import InputError
from lmsenh.io.audio.channel_files import joined
from lmsenh.io.kaldi.tables import MAX_LINE
from lmsenh.io.sets.folder import UNKNOWN_SPEAKER, as_word

_LINES = (".jsonl", ".jsonl.gz")
_ARRAYS = (".json", ".json.gz")
_YAML = (".yaml", ".yml", ".yaml.gz", ".yml.gz")
SUFFIXES = _LINES + _ARRAYS + _YAML
_LHOTSE_KEY = re.compile(r'"(sources|recording_id|supervisions)"\s*:')
_PAIRED = re.compile(r"(.*)(?:recordings|supervisions)(.*)")
_TOLERANCE = 1e-3  # seconds within which lhotse takes a part of a recording for the whole

Item = dict[str, Any]


@dataclass(frozen=True)
class Manifests:
    """One set: a file of cuts, or one of recordings with the supervisions beside it, if any."""

    main: Path
    supervisions: Path | None = None


@dataclass(frozen=True)
class _Part:
    """One utterance, as a stretch of an audio file."""

    key: str
    recording: str
    path: str
    segment: str  # start, end and perhaps channel, as in a `segments` table
    is_whole: bool
    speaker: str
    text: str | None


def is_manifest(path: Path) -> bool:
    """A manifest, or a directory with manifests and no wav.scp."""
    if path.is_dir():
        return not (path / "wav.scp").exists() and bool(_files_in(path))
    return path.name.endswith(SUFFIXES)


def _files_in(folder: Path) -> list[Path]:
    named = (path for path in folder.iterdir() if _PAIRED.match(path.name) or "cuts" in path.name)
    visible = (path for path in named if not path.name.startswith("."))
    return sorted(path for path in visible if path.name.endswith(_LINES) or _is_lhotse_array(path))


def _is_lhotse_array(path: Path) -> bool:
    """Other programs leave files such as recordings.json in folders of audio."""
    if path.name.endswith(_ARRAYS):
        with suppress(InputError), _open(path) as file:
            head = file.read(1 << 16).lstrip()
            return head.startswith("[") and bool(_LHOTSE_KEY.search(head))
    return False


def find_manifests(path: Path) -> Manifests:
    """The set that a file belongs to, or the only one in a directory. Pairs are found by lhotse's naming."""
    if path.is_dir():
        sets = list(dict.fromkeys(map(find_manifests, _files_in(path))))
        if len(sets) != 1:
            names = ", ".join(found.main.name for found in sets)
            raise InputError(f"{path}: holds {len(sets)} sets of lhotse manifests; name the file of one: {names}")
        return sets[0]
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if not (match := _PAIRED.fullmatch(path.name)):
        return Manifests(path)
    recordings, supervisions = (path.with_name(kind.join(match.groups())) for kind in ("recordings", "supervisions"))
    if not recordings.exists():
        raise InputError(f"{path}: its recordings are missing: expected {recordings.name} beside it")
    return Manifests(recordings, supervisions if supervisions.exists() else None)


@contextmanager
def _open(path: Path) -> Iterator[IO[str]]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as a lhotse manifest: {error}") from None


def _read_items(path: Path) -> Iterator[tuple[str, Item]]:
    """Each object of an array or of the lines of a file, after its place, for messages."""
    if path.name.endswith(_YAML):
        raise _needs_lhotse(f"{path}: a manifest in YAML")
    with _open(path) as file:
        is_array = file.read(1 << 10).lstrip().startswith("[")
        file.seek(0)
        if is_array:
            text = file.read()
            with _reading(str(path)):
                array = json.loads(text)
            entries = ((f"{path}, item {number}", entry) for number, entry in enumerate(array, 1))
        else:
            lines = enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1)
            entries = ((f"{path}, line {number}", line) for number, line in lines if line.strip())
        for where, entry in entries:
            with _reading(where):
                item = {**(entry if is_array else json.loads(entry))}
            yield where, item


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{where}: not a lhotse recording, supervision or cut: {cause}") from None


def manifest_tables(path: Path) -> dict[str, dict[str, str]]:
    """An utterance for each cut, else for each supervision, else for each recording."""
    manifests = find_manifests(path)
    if manifests.supervisions is None:
        return tables_of(_read_items(manifests.main), path)
    recordings = {}
    for where, recording in _read_items(manifests.main):
        with _reading(where):
            if recording["id"] in recordings:
                raise InputError(f"duplicate id {recording['id']}")
            recordings[recording["id"]] = recording

    def as_cuts(supervisions: Path) -> Iterator[tuple[str, Item]]:
        for where, item in _read_items(supervisions):
            with _reading(where):
                if item["recording_id"] not in recordings:
                    raise InputError(f"{manifests.main} has no recording {item['recording_id']}")
                labels = {"recording": recordings[item["recording_id"]], "supervisions": [{**item, "start": 0}]}
            yield where, {"channel": 0, **item, **labels}

    return tables_of(as_cuts(manifests.supervisions), path)


def tables_of(items: Iterable[tuple[str, Item]], path: Path) -> dict[str, dict[str, str]]:
    """The tables for cuts or recordings. There is a `text` only if every utterance has one."""
    parts: dict[str, _Part] = {}
    files: dict[str, str] = {}
    for where, item in items:
        with _reading(where):
            part = _part({**item, "start": 0, "recording": item} if "sources" in item else item)
            if part.key in parts:
                raise InputError(f"duplicate id {part.key}")
            if files.setdefault(part.recording, part.path) != part.path:
                raise InputError(f"the recording id {part.recording} is used for two files")
            parts[part.key] = part
    if not parts:
        raise InputError(f"{path}: lists no utterances")
    tables = {"utt2spk": {key: part.speaker for key, part in parts.items()}}
    if all(part.is_whole for part in parts.values()):
        tables["wav.scp"] = {key: part.path for key, part in parts.items()}
    else:
        tables["wav.scp"] = files
        tables["segments"] = {key: f"{part.recording} {part.segment}" for key, part in parts.items()}
    texts = {key: part.text for key, part in parts.items() if part.text is not None}
    return tables | ({"text": texts} if len(texts) == len(parts) else {})


def speaker_of(names: Iterable[str | None]) -> str:
    """The speaker of a cut, if all of its supervisions name the same."""
    speakers = set(names)
    return as_word(str(speakers.pop() or UNKNOWN_SPEAKER)) if len(speakers) == 1 else UNKNOWN_SPEAKER


def _needs_lhotse(what: str) -> InputError:
    return InputError(f"{what}, which only lhotse reads: `lmsenh import-lhotse MANIFEST DIR` makes a data directory")


def _part(cut: Item) -> _Part:
    if cut.get("type") in ("MixedCut", "PaddingCut"):
        raise _needs_lhotse(f"a {cut['type']}")
    if not cut.get("recording") and ("features" in cut or "supervisions" in cut):
        raise InputError(f"the cut {cut['id']} has no audio: it names no recording, and features cannot be enhanced")
    recording = cut["recording"]
    if any(transform["name"] != "Resample" for transform in recording.get("transforms") or []):
        raise _needs_lhotse("audio with transforms")
    sources, channel = _sources(recording["sources"], cut.get("channel"))
    for source in sources:
        if source["type"] != "file" or source["source"].endswith("|"):
            raise _needs_lhotse(f"a source that is no plain file (type {source['type']})")
    paths = [os.path.join(os.getcwd(), source["source"]) for source in sources]  # lhotse's are relative to it too
    start, duration = float(cut["start"]), float(cut["duration"])
    if not (start >= 0 and 0 < duration < math.inf and math.isfinite(start)):
        raise InputError(f"expected start >= 0 and duration > 0, but found {start} and {duration}")
    supervisions = sorted(cut.get("supervisions", []), key=lambda item: item["start"])
    # If the cut's edge falls within a supervision, its transcript has words that the cut's audio lacks.
    is_transcribed = supervisions and all(
        item.get("text") is not None and -_TOLERANCE <= item["start"] <= duration + _TOLERANCE - item["duration"]
        for item in supervisions
    )
    is_part = len(sources) < len(recording["sources"])
    suffix = "".join(f"-{source['channels'][0]}" for source in sources) if is_part else ""
    if not cut["id"] or not recording["id"] or "\0" in "".join(paths):
        raise InputError("an id is empty, or a path is not valid")
    return _Part(
        key=as_word(cut["id"]),
        recording=as_word(recording["id"] + suffix),
        path=joined(paths) if len(paths) > 1 else paths[0],
        segment=f"{start!r} {start + duration!r}" + ("" if channel is None else f" {channel}"),
        is_whole=channel is None and start == 0 and abs(duration - recording["duration"]) <= _TOLERANCE,
        speaker=speaker_of(item.get("speaker") for item in supervisions),
        text=" ".join(word for item in supervisions for word in item["text"].split()) if is_transcribed else None,
    )


def _sources(sources: list[Item], channel: int | list[int] | None) -> tuple[list[Item], int | None]:
    """The sources that hold the wanted channels, and the channel's place in its source unless all are wanted."""
    if channel is None:
        channel = [number for source in sources for number in source["channels"]]
    wanted = {channel} if isinstance(channel, int) else set(channel)
    holders = sorted((one for one in sources if wanted & set(one["channels"])), key=lambda one: min(one["channels"]))
    if holders and wanted == {number for source in holders for number in source["channels"]}:
        return holders, None
    if holders and len(wanted) == 1:
        return holders[:1], holders[0]["channels"].index(*wanted)
    if len(wanted) < 2:
        raise InputError(f"its recording has no channel {channel}")
    raise _needs_lhotse("several channels that are not those of whole files")
