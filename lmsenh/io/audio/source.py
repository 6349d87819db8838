"""Where audio comes from: a file, an entry of a Kaldi archive or a shell command, whole or in part."""

import errno
import glob
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from lmsenh.errors import InputError
from lmsenh.io.audio.channel_files import members
from lmsenh.io.audio.span import Span
from lmsenh.runtime.processes import end_of, guarded, shell

MAX_COMMAND_BYTES = 1 << 32  # the most that a WAV header can describe
_SIGPIPE_STATUS = 141  # a later stage of the pipeline had read all it wanted
_CANNOT_RUN_STATUS = (126, 127)
_ARCHIVE_ENTRY = re.compile(r"(.+):([0-9]{1,18})")


@dataclass(frozen=True)
class Source:
    """An entry of wav.scp, and the part of it that `segments` selects."""

    location: str  # a path, `archive:offset`, a path for each channel, or a command that ends in "|"
    start: float = 0.0  # seconds
    end: float = -1.0  # seconds; -1 is the end of the recording
    channel: int = -1  # -1 is every channel

    @property
    def is_command(self) -> bool:
        return self.location.endswith("|")

    def files(self) -> list[str]:
        """The files or the archive, or the existing ones that the command names but does not redirect its output to."""
        if not self.is_command:
            return members(self.location) or [_place(self.location)[0]]
        return list(filter(os.path.isfile, dict.fromkeys(_place(word)[0] for word in _words(self.location))))

    def words(self) -> list[str]:
        """What the shell finds for a command: its words that may be on PATH, and the paths that its wildcards match."""
        words = dict.fromkeys(_words(self.location) if self.is_command else [])
        matches = (sorted(glob.glob(word)) for word in words if "/" in word and "*" in word)
        return [word for word in words if "/" not in word] + [os.path.abspath(one) for own in matches for one in own]

    def scripts(self) -> list[str]:
        """The Python programs that a command names, by their path or on PATH."""
        paths = [*self.files(), *filter(None, map(shutil.which, self.words()))]
        return [os.path.realpath(path) for path in paths if _is_python(path)]


def _is_python(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return path.endswith(".py") or bool(re.match(rb"#!.*python", file.readline(256)))
    return False


def file_identity(path: str | os.PathLike[str]) -> tuple[int, ...]:
    """What changes when a file is written or replaced; empty for a missing file."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _words(command: str) -> list[str]:
    """The words of a command and of the commands quoted in it, and the values of its `name=value` words."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words, previous = [], ""
    with suppress(ValueError):  # an open quote, which is for the shell to report
        for word in lexer:
            if not previous.endswith(">"):
                words.append(os.path.expanduser(os.path.expandvars(word)))
                if re.search("[ =]", word) and word != command:
                    words += _words(word) + re.split("[=,]", word)
            previous = word
    return words


def _place(location: str) -> tuple[str, int | None]:
    """The file, and the offset if it is an archive. A file whose own name ends like an offset is not an archive."""
    entry = _ARCHIVE_ENTRY.fullmatch(location)
    return (entry[1], int(entry[2])) if entry and not os.path.exists(location) else (location, None)


def open_bytes(source: Source) -> Span:
    """The bytes of the whole recording. A command is run for them."""
    if source.is_command:
        return _output(source.location)
    path, offset = _place(source.location)
    if not os.path.exists(path):
        hint = '; a command must end in "|"' if "|" in path else ""
        raise InputError(f"{path}: no such file{hint}")
    if not os.path.isfile(path):
        raise InputError(f"{path}: not a regular file")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it")
    with open(path, "rb") as file:
        whole = Span.of(file)
    if not whole.size:
        raise InputError(f"{path}: the file is empty")
    return whole if offset is None else _archive_entry(whole, offset, source.location)


def _archive_entry(archive: Span, offset: int, location: str) -> Span:
    """Kaldi stores a WAV file as it is. kaldiio puts "AUDIO", a size's width and the size before other formats."""
    head = archive.at(offset, 14)
    if head.startswith(b"RIFF"):
        return archive.part(offset, offset + 8 + int.from_bytes(head[4:8], "little"))
    if head.startswith(b"AUDIO") and len(head) == 14:
        start = offset + 6 + head[5]
        return archive.part(start, start + int.from_bytes(head[6 : 6 + head[5]], "little"))
    cause = "no audio starts at that offset" if head else f"cut short: it has only {archive.size} bytes"
    raise InputError(f"{location}: {cause}; is the table that of this archive?")


def _output(location: str) -> Span:
    """Run a command to its end, and return its output."""
    line = location[:-1]
    with _temporary_file(location) as errors, guarded(shell(line), stdout=subprocess.PIPE, stderr=errors) as process:
        assert process.stdout
        output = spooled(_limited(process.stdout, location), f"command `{location}`")
        if process.wait() in _CANNOT_RUN_STATUS and os.path.isfile(line.strip()) and output.size == 0:
            advice = 'if it is audio, remove the "|", which marks a command'
            raise InputError(f"`{location}` names a file that cannot be run: {advice}: {end_of(errors)}")
        if process.returncode not in (0, _SIGPIPE_STATUS):
            raise InputError(f"command `{location}` failed with status {process.returncode}: {end_of(errors)}")
        if not output.size:
            raise InputError(f"command `{location}` wrote nothing: {end_of(errors)}")
    return output


def _limited(pipe: IO[bytes], location: str) -> Iterator[bytes]:
    size = 0
    while block := pipe.read(1 << 20):
        if (size := size + len(block)) > MAX_COMMAND_BYTES:
            raise InputError(f"command `{location}` wrote more than the limit of 4 GiB")
        yield block


def spooled(blocks: Iterable[bytes], name: str) -> Span:
    """Write the blocks to an unnamed file, which is deleted with its last span."""
    with _temporary_file(name) as file:
        file.writelines(blocks)
        return Span.of(file)


@contextmanager
def _temporary_file(name: str) -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "free some space there, or set TMPDIR to another directory"
        raise InputError(f"{name}: TMPDIR ({tempfile.gettempdir()}) is full: {error.strerror}; {advice}") from None
