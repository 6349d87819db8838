"""The transcripts that lie beside the audio in a folder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import CONTROL_CHARACTER

MAX_BYTES = 1 << 24
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")  # of UTF-16, which Notepad calls Unicode


@dataclass
class Transcripts:
    texts: dict[Path, str] = field(default_factory=dict)  # by audio file
    used: set[Path] = field(default_factory=set)  # the files that hold them
    errors: list[str] = field(default_factory=list)  # of those that cannot be read


def transcripts_of(audio: Iterable[Path], files: Iterable[Path]) -> Transcripts:
    """The transcript of a.wav is a.wav.txt, a.txt, or a line `a WORDS` of a *.trans.txt or `text` in its folder."""
    found, own, listed = Transcripts(), dict[Path, Path](), dict[Path, tuple[Path, str]]()
    for path in files:
        if path.name.lower().endswith(".trans.txt") or path.name == "text":
            lines = (line.split(None, 1) for line in _read(path, found).splitlines() if line.strip())
            listed |= {path.parent / key: (path, "".join(words)) for key, *words in lines}
        elif path.suffix.lower() == ".txt":
            own[path.with_suffix("")] = path
    for path in audio:
        if file := own.get(path) or own.get(path.with_suffix("")):
            text = _read(file, found)
        else:
            file, text = listed.get(path) or listed.get(path.with_suffix("")) or (None, "")
        if file:
            found.used.add(file)
            found.texts[path] = " ".join(text.split())
    return found


def _read(path: Path, found: Transcripts) -> str:
    try:
        return read_text(path)
    except InputError as error:
        found.errors.append(str(error))
        return ""


def read_text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a transcript must be a regular file of at most {MAX_BYTES} bytes")
    try:
        content = path.read_bytes()
        text = content.decode("utf-16" if content.startswith(_BYTE_ORDER_MARKS) else "utf-8").replace("\ufeff", "")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if CONTROL_CHARACTER.search(text):
        raise InputError(f"{path}: holds control characters; save it as UTF-8 text")
    return text
