"""command:PROGRAM {in}: any program that prints the words of an audio file."""

import re
import shlex
import tempfile
from pathlib import Path

from lmsenh.asr.inputs import Spoken
from lmsenh.asr.recogniser import Recogniser, Summary, Training
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio.files import write_audio
from lmsenh.io.audio.source import Source
from lmsenh.jobs.work import Work
from lmsenh.runtime.processes import end_of, guarded, shell

_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ufeff]")
_MAX_BYTES = 1 << 22


class Command(Recogniser):
    is_outside = True

    @classmethod
    def files(cls, argument: str) -> list[Path]:
        if "{in}" not in argument:
            raise InputError(f"the command `{argument}` must hold {{in}}, which stands for the audio file")
        return [*map(Path, Source(f"{argument} |").files())]

    @classmethod
    def programs(cls, argument: str) -> list[str]:
        return Source(f"{argument} |").words()

    @classmethod
    def scripts(cls, argument: str) -> list[str]:
        return Source(f"{argument} |").scripts()

    @classmethod
    def prepare(cls, work: Work, training: Training) -> Summary:
        """The description names programs alone, since the rest of the line may hold paths and keys."""
        try:
            first = next((word for word in shlex.split(training.argument, comments=True) if "=" not in word), "")
        except ValueError as error:
            raise InputError(f"the command `{training.argument}`: {error}") from None
        names = [Path(first).name, *(path.name for path in cls.files(training.argument)[:1])]
        return Summary(f"the command {' '.join(dict.fromkeys(names))}", source={"command": training.argument})

    def recognise(self, spoken: Spoken) -> list[str]:
        command = self.summary.source["command"]
        with (
            tempfile.TemporaryDirectory() as scratch,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as log,
        ):
            write_audio(path := Path(scratch, "in.wav"), spoken.audio(), RATE)
            line = re.sub(r"""(["']?)\{in\}\1""", lambda _: shlex.quote(str(path)), command)
            with guarded(shell(line), stdout=out, stderr=log) as program:
                if status := program.wait():
                    raise InputError(f"command `{command}` failed with status {status}: {end_of(log)}")
            out.seek(0)
            printed = out.read(_MAX_BYTES + 1)
        if len(printed) > _MAX_BYTES:
            raise InputError(f"command `{command}` printed more than the limit of {_MAX_BYTES} bytes")
        try:
            words = _UNPRINTABLE.sub(" ", _COLOURS.sub("", printed.decode())).split()
        except UnicodeDecodeError:
            raise InputError(f"command `{command}` printed something other than UTF-8 text") from None
        return [" ".join(words)] if words else []
