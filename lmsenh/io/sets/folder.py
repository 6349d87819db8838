"""A folder of audio files, seen as a data directory."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lmsenh.errors import InputError, first_names, warn_once
from lmsenh.io.audio.channel_files import grouped, joined
from lmsenh.io.audio.span import Span
from lmsenh.io.sets.transcripts import Transcripts, transcripts_of

UNKNOWN_SPEAKER = "unknown"
PRIVATE = ".lmsenh"  # the records that a step keeps in its output directory
# A file with one of these suffixes must be readable audio. Any other file is used if FFmpeg can decode it.
SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".spx", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".ac3", ".wma", ".mka"),
    *(".sph", ".wv1", ".wv2", ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".bwf", ".wv", ".amr", ".gsm"),
)
# the same, unless they have no sound track
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".wmv")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_MAX_NAMED = 20


def visible_files(folder: Path) -> list[Path]:
    """Sorted, through subfolders and links, leaving out hidden files and lmsenh's own outputs below the folder."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files, seen = list[Path](), set[str]()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or (seen and PRIVATE in folders):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def audio_files(folder: Path) -> list[Path]:
    """The files that hold sound. The user is told of the others."""
    return _audio_and_transcripts(folder)[0]


def _audio_and_transcripts(folder: Path) -> tuple[list[Path], Transcripts]:
    files = visible_files(folder)
    audio = list(filter(_is_audio, files))
    transcripts = transcripts_of(dict.fromkeys([*audio, *(name for name, _ in grouped(audio))]), files)
    if unused := [str(path.relative_to(folder)) for path in sorted({*files} - {*audio} - transcripts.used)]:
        names = first_names(unused, _MAX_NAMED)
        warn_once(f"{folder.absolute()}: {len(unused)} file(s) hold no audio and are not used: {names}")
    return audio, transcripts


def _is_audio(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return True
    from lmsenh.io.audio.decode import plays  # imported late: FFmpeg's libraries are slow to load

    verdict = None
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            span = Span.of(file)
            verdict = None if _is_text(span.at(0, 4096)) else plays(span, suffix)
    return suffix in _VIDEO_SUFFIXES if verdict is None else verdict


def _is_text(head: bytes) -> bool:
    """Whether a file is text, such as a transcript, which FFmpeg then need not probe."""
    return not _CONTROL_BYTES.search(head) and "\ufffd" not in head.decode(errors="replace")[:-1]


def folder_tables(folder: Path) -> dict[str, dict[str, str]]:
    """The folder's tables. There is a `text` only if every recording has a transcript that can be read."""
    tables, errors = folder_contents(folder)
    if errors or len(tables["text"]) < len(tables["wav.scp"]):
        del tables["text"]
    return tables


def folder_contents(folder: Path) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The tables, whose `text` may have gaps, and the errors of the transcripts that cannot be read.

    A file's key is its path in the folder, joined with "-". Its speaker is the first subfolder. Files that are named as
    the channels of one recording are that recording.
    """
    if (folder / PRIVATE / "kind-data").exists():
        raise InputError(f"{folder}: has no wav.scp, because the step that writes it has not finished; run that again")
    paths, speakers, texts = dict[str, str](), dict[str, str](), dict[str, str]()
    audio, transcripts = _audio_and_transcripts(folder)
    for path, files in _recordings(folder, audio):
        parts = [as_word(part) for part in path.relative_to(folder).with_suffix("").parts]
        key = stem = "-".join(parts)
        copies = 1
        while key in paths:
            copies += 1
            key = f"{stem}-{copies}"
        paths[key] = joined(files) if len(files) > 1 else str(path.absolute())
        speakers[key] = parts[0] if len(parts) > 1 else UNKNOWN_SPEAKER
        if named := next((one for one in (path, *files) if one in transcripts.texts), None):
            texts[key] = transcripts.texts[named]
    if not paths:
        raise InputError(
            f"{folder}: holds neither a wav.scp nor audio files (.wav .flac .mp3 .m4a or others) at any depth"
        )
    return {"wav.scp": paths, "utt2spk": speakers, "text": texts}, transcripts.errors


def _recordings(folder: Path, audio: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each recording's name and files. Names alone do not decide: chapters look like channels, as in book.ch1.wav."""
    for name, files in grouped(audio):
        if len(files) > 1:
            from lmsenh.io.audio.joined import are_channels  # imported late: FFmpeg's libraries are slow to load

            if not are_channels(files):
                cause = "were not recorded together, so each is a recording of its own"
                warn_once(f"{files[0].absolute()} to {files[-1].name} {cause}")
                yield from ((file, [file]) for file in files)
                continue
            warn_once(f"{folder.absolute()}: files such as utt.CH1.wav are taken as the channels of one recording")
        yield name, files


def as_word(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f\ufeff\udc80-\udcff]", "_", name)
