"""The tasks that enhance one utterance: with one of lmsenh's methods, or with an external program."""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.api import open_enhancer
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.samples import resample
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, write_text
from lmsenh.io.audio.files import Reader, open_audio, write_blocks
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import Utterance
from lmsenh.io.model.bundle import write_bundle
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.jobs.contents import Contents
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask
from lmsenh.measures.alignment import aligned_to
from lmsenh.method import Method, Turn
from lmsenh.method.chunks import SideOutputs, at_strength, enhance_stream, keeps_channels, unprocessed_stream
from lmsenh.method.meeting import Meeting
from lmsenh.runtime.processes import end_of, guarded, shell
from lmsenh.steps.enhance_file import stays_stereo, write_output

_LENGTH_SLACK = 0.1  # seconds by which an external program's output may differ from its input


def side_output_path(key: str, suffix: str) -> str:
    """The path, below the output directory, of an utterance's features or details until they are merged."""
    return f"{PRIVATE}/findings/{file_name(key)}.{suffix}"


def _cut_reference(extra: dict[str, Any], output: Output) -> None:
    """The output has no `segments`, so a reference that is part of a recording needs a file of its own."""
    if "reference" in extra:
        with open_audio(Source(*extra["reference"]["source"])) as reader:
            write_blocks(output(extra["reference"]["name"]), reader.seconds(), reader.rate, reader.channels)


class EnhanceByMethod(UtteranceTask):
    """An utterance's `extra` holds the `name` of its output, and `for_kaldi` if it goes into a data directory.

    For a segment it may also hold its `turn`, and the `turns` around it.
    """

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        model = settings["model"]
        self._last_meeting: dict[tuple[Method, str, int], Meeting] = {}
        self.method = open_enhancer(model or settings["method"], None, settings["settings"]).method
        if overrides := settings.get("without_channel"):
            self.without_channel = open_enhancer(model or settings["method"], None, overrides["settings"]).method
        if model and [Contents().of_path(Path(model))] != settings["inputs"]:
            raise InputError(f"{model}: was trained again while this run was using it")

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, Any]:
        for_kaldi = extra["for_kaldi"]
        side_outputs = SideOutputs() if for_kaldi else None
        method = self.without_channel if extra.get("without_channel") else self.method
        with open_audio(utterance.source) as reader:
            stereo = not for_kaldi and stays_stereo(method, reader)
            keep = keeps_channels(self.settings.get("output_channels"), stereo)
            if "turn" in extra:
                meeting, turns = self._meeting_of(method, utterance.source, reader), starmap(Turn, extra["turns"])
                blocks = meeting.enhance(Turn(*extra["turn"]), reader.seconds(), list(turns), side_outputs, keep)
            else:
                blocks = enhance_stream(method, reader.seconds(), reader.rate, utterance.speaker, side_outputs, keep)
            result = write_output(output(extra["name"]), blocks, reader, keep, for_kaldi)
        _cut_reference(extra, output)
        if side_outputs:
            lines = ({"key": utterance.key, "start": start, "details": found} for start, found in side_outputs.details)
            text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
            write_text(output(side_output_path(utterance.key, "jsonl")), text)
            features = {name: np.concatenate(parts) for name, parts in side_outputs.features.items()}
            if features:
                write_bundle(output(side_output_path(utterance.key, "features")), features)
            result |= {"details": True, "frames": {name: len(frames) for name, frames in features.items()}}
        return result

    def _meeting_of(self, method: Method, source: Source, reader: Reader) -> Meeting:
        """The recording's `Meeting`. The last one is cached, as the segments of a recording are consecutive."""

        def read(start: float, end: float) -> Iterator[np.ndarray]:
            with open_audio(replace(source, start=start, end=end)) as part:
                yield from part.seconds()

        if (key := (method, source.location, source.channel)) not in self._last_meeting:
            self._last_meeting = {key: Meeting(method, read, reader.rate, reader.recording.length / reader.rate)}
        return self._last_meeting[key]


class EnhanceByCommand(UtteranceTask):
    """The program reads a 16-bit WAV copy of the utterance, so it never gets a pipe and cannot alter the original."""

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, Any]:
        command = self.settings["command"]
        with (
            tempfile.TemporaryDirectory() as scratch,
            tempfile.TemporaryFile() as log,
            open_audio(utterance.source) as reader,
        ):
            paths = {"in": Path(scratch, "in.wav"), "out": Path(scratch, "out.wav")}
            write_blocks(paths["in"], reader.seconds(), reader.rate, reader.channels)
            line = re.sub(r"""(["']?)\{(in|out)\}\1""", lambda match: shlex.quote(str(paths[match[2]])), command)
            with guarded(shell(line), stdout=log, stderr=log) as program:
                status = program.wait()
            if status or not paths["out"].exists():
                outcome = f"failed with status {status}" if status else "wrote no {out}"
                raise InputError(f"command `{command}` {outcome}: {end_of(log)}")
            with open_audio(paths["out"]) as enhanced:
                stereo = not extra["for_kaldi"] and reader.channels == enhanced.channels == 2
                keep = keeps_channels(self.settings.get("output_channels"), stereo)
                audio = _fitted(enhanced, reader, keep)
            if (strength := self.settings["strength"]) < 1:
                with open_audio(utterance.source) as again:
                    original = np.concatenate(list(unprocessed_stream(again.seconds(), again.rate, keep)))
                original = original.reshape(audio.shape)
                audio = at_strength(aligned_to(audio, original, reader.rate), original, strength)
            result = write_output(output(extra["name"]), [audio], reader, keep, extra["for_kaldi"])
        _cut_reference(extra, output)
        return result


def _fitted(enhanced: Reader, original: Reader, keep: bool) -> np.ndarray:
    """The program's output at the input's rate and of exactly its length, with one channel or as many as the input."""
    seconds, wanted = enhanced.samples / enhanced.rate, original.samples / original.rate
    if abs(seconds - wanted) > _LENGTH_SLACK:
        raise InputError(f"the command turned {wanted:.2f} s of audio into {seconds:.2f} s")
    audio = np.concatenate(list(enhanced.seconds()))
    if not keep or enhanced.channels != original.channels:
        audio = np.tile(one_channel(audio, enhanced.rate)[:, None], original.channels if keep else 1)
    audio = resample(audio, enhanced.rate, original.rate)[: original.samples]
    return np.pad(audio, [(0, original.samples - len(audio)), (0, 0)])
