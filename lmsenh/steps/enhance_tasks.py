"""The work on one utterance: a method of ours, or an outside program."""

import json
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.api import open_enhancer
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, write_text
from lmsenh.io.audio import Reader, open_audio, write_blocks
from lmsenh.io.bundle import write_bundle
from lmsenh.io.datadir import Utterance
from lmsenh.io.folder import PRIVATE
from lmsenh.io.source import Source, end_of
from lmsenh.jobs.contents import Contents
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask
from lmsenh.pieces import Findings, enhance_seconds
from lmsenh.processes import guarded, shell
from lmsenh.samples import resample

_DEEPER = {"FLOAT": "FLOAT", "DOUBLE": "FLOAT", "PCM_24": "PCM_24", "PCM_32": "PCM_24"}
_LENGTH_SLACK = 0.1  # seconds by which an outside program's output may differ from its input


def findings_path(key: str, suffix: str) -> str:
    """Where an utterance's features and details wait, below the output directory, to be merged."""
    return f"{PRIVATE}/findings/{file_name(key)}.{suffix}"


def write_output(path: Path, blocks: Iterable[np.ndarray], reader: Reader, for_kaldi: bool) -> dict[str, Any]:
    """Kaldi reads only 16 bits; other outputs keep the input's depth. Returns the length and the clipped samples."""
    subtype = "PCM_16" if for_kaldi else _DEEPER.get(reader.subtype, "PCM_16")
    write_blocks(path, blocks, reader.rate, 1, subtype, like=None if for_kaldi else reader)
    return {"seconds": reader.samples / reader.rate, "clipped": 0}


def _cut_reference(extra: dict[str, Any], output: Output) -> None:
    """The output has no `segments`, so a reference that is part of a recording needs a file of its own."""
    if "reference" in extra:
        with open_audio(Source(*extra["reference"]["source"])) as reader:
            write_blocks(output(extra["reference"]["name"]), reader.seconds(), reader.rate, reader.channels)


class EnhanceByMethod(UtteranceTask):
    """An utterance's extra holds the `name` of its output and whether that is `for_kaldi`."""

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        model = settings["model"]
        self.method = open_enhancer(model or settings["method"], None, settings["settings"]).method
        if model and [Contents().of_path(Path(model))] != settings["inputs"]:
            raise InputError(f"{model}: was trained again while this run was using it")

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, Any]:
        findings = Findings() if extra["for_kaldi"] else None
        with open_audio(utterance.source) as reader:
            blocks = enhance_seconds(self.method, reader.seconds(), reader.rate, utterance.speaker, findings)
            result = write_output(output(extra["name"]), blocks, reader, extra["for_kaldi"])
        _cut_reference(extra, output)
        if findings:
            lines = ({"key": utterance.key, "start": start, "details": found} for start, found in findings.details)
            text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
            write_text(output(findings_path(utterance.key, "jsonl")), text)
            features = {name: np.concatenate(parts) for name, parts in findings.features.items()}
            if features:
                write_bundle(output(findings_path(utterance.key, "features")), features)
            result |= {"details": True, "frames": {name: len(frames) for name, frames in features.items()}}
        return result


class EnhanceByCommand(UtteranceTask):
    """The program reads a 16-bit WAV copy of the utterance, so it can neither meet a pipe nor harm the original."""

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
                result = write_output(output(extra["name"]), _fitted(enhanced, reader), reader, extra["for_kaldi"])
        _cut_reference(extra, output)
        return result


def _fitted(enhanced: Reader, original: Reader) -> Iterator[np.ndarray]:
    """The mean of the program's channels, at the input's rate and of exactly its length."""
    seconds, wanted = enhanced.samples / enhanced.rate, original.samples / original.rate
    if abs(seconds - wanted) > _LENGTH_SLACK:
        raise InputError(f"the command turned {wanted:.2f} s of audio into {seconds:.2f} s")
    audio = np.concatenate([block.mean(axis=1) for block in enhanced.seconds()])
    audio = resample(audio, enhanced.rate, original.rate)[: original.samples]
    yield audio
    yield np.zeros(original.samples - len(audio), np.float32)


def warn_of_clipping(results: dict[str, dict[str, Any]]) -> None:
    if clipped := {key: result["clipped"] for key, result in results.items() if result["clipped"]}:
        worst = max(clipped, key=clipped.__getitem__)
        print(
            f"{len(clipped)} output(s) clipped, {worst} most: {clipped[worst]} samples",
            file=sys.stderr,
        )
