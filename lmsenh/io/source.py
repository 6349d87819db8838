"""Where audio comes from: a file or a shell command, whole or in part."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import IO

from lmsenh.errors import InputError
from lmsenh.processes import guarded, shell

MAX_COMMAND_BYTES = 1 << 32  # the most that a WAV header can describe
_SIGPIPE_STATUS = 141  # a later stage of the pipeline had read all it wanted
_OPEN_ENDED = 0x7FFF0000  # programs that write WAV to a pipe give a size of 0, or one above this


@dataclass(frozen=True)
class Source:
    """An entry of wav.scp, and the part of it that `segments` selects."""

    location: str  # a path, or a command that ends in "|"
    start: float = 0.0  # seconds
    end: float = -1.0  # seconds; -1 is the end of the recording
    channel: int = -1  # -1 is every channel

    @property
    def is_command(self) -> bool:
        return self.location.endswith("|")

    def files(self) -> list[str]:
        """The file, or the existing files that the command names as other than the target of a redirection."""
        if not self.is_command:
            return [self.location]
        return [word for word in dict.fromkeys(_words(self.location)) if os.path.isfile(word)]

    def identity(self) -> list[object]:
        """JSON that changes whenever the audio may have."""
        return [self.location, self.start, self.end, self.channel, *map(file_identity, self.files())]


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


def open_bytes(source: Source) -> int:
    """A new descriptor for the bytes of the whole recording, seekable and with a header that libsndfile can use."""
    location = source.location
    if source.is_command:
        identities = tuple(map(file_identity, source.files()))
        is_part = (source.start, source.end) != (0, -1)
        # The segments of one recording follow each other, and share one run of its command.
        return _rewound(_last_output(location, identities) if is_part else _output(location))
    if not os.path.exists(location):
        hint = '; a command must end in "|"' if "|" in location else ""
        raise InputError(f"{location}: no such file{hint}")
    if not os.path.isfile(location):
        raise InputError(f"{location}: not a regular file")
    if not os.access(location, os.R_OK):
        raise InputError(f"{location}: no permission to read it")
    with open(location, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not size:
            raise InputError(f"{location}: the file is empty")
        if chunk := _wav_data(file):
            offset, claimed = chunk
            if size - offset < claimed < _OPEN_ENDED:
                raise InputError(f"{location}: cut short: holds {size - offset} of the {claimed} bytes in its header")
            if claimed == 0 or (claimed == 0x7FFFF000 < size - offset):
                with tempfile.TemporaryFile() as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy)
                    _open_end(copy, offset)
                    return _rewound(copy)
        return _rewound(file)


def _rewound(file: IO[bytes]) -> int:
    file.flush()
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return os.dup(file.fileno())


def _wav_data(file: IO[bytes]) -> tuple[int, int] | None:
    """The offset of a WAV file's samples, and the size that its header claims for them."""
    file.seek(0)
    header = file.read(12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return None
    for _ in range(100):
        if len(chunk := file.read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", chunk)
        if name == b"data":
            return file.tell(), size
        file.seek(size + size % 2, os.SEEK_CUR)
    return None


def _open_end(file: IO[bytes], offset: int) -> None:
    """Give the one size that libsndfile takes to mean "up to the end of the file"."""
    file.seek(offset - 4)
    file.write(b"\xff" * 4)


def _output(location: str) -> IO[bytes]:
    """Run a command to its end, and return its output in a file without a name."""
    output = tempfile.TemporaryFile()  # noqa: SIM115 (closed when its last user drops it)
    with (
        tempfile.TemporaryFile() as errors,
        guarded(shell(location[:-1]), stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout
        while block := process.stdout.read(1 << 20):
            output.write(block)
            if output.tell() > MAX_COMMAND_BYTES:
                raise InputError(f"command `{location}` wrote more than the limit of 4 GiB")
        if process.wait() not in (0, _SIGPIPE_STATUS):
            raise InputError(f"command `{location}` failed with status {process.returncode}: {end_of(errors)}")
        if not output.tell():
            raise InputError(f"command `{location}` wrote nothing: {end_of(errors)}")
    if (chunk := _wav_data(output)) and not 0 < chunk[1] < _OPEN_ENDED:
        _open_end(output, chunk[0])
    return output


@lru_cache(maxsize=1)
def _last_output(location: str, identities: object) -> IO[bytes]:
    return _output(location)


def end_of(log: IO[bytes], lines: int = 15) -> str:
    """The last lines that a program wrote."""
    log.seek(max(log.seek(0, os.SEEK_END) - 4000, 0))
    return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-lines:]) or "(no message)"
