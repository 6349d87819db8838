"""Stage 5: make a recogniser's directory."""

from dataclasses import asdict, replace
from pathlib import Path

from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import SUMMARY, Training
from lmsenh.asr.registry import recogniser_class, resolve
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work


def train_asr(name: str, training: Training, out: Path) -> Step:
    """`name` is in the table of recognisers, or auto."""
    name = resolve(name)
    recogniser = recogniser_class(name)
    speech = Speech.of(training.data, training.input if recogniser.is_trainable else "audio")
    settings: dict[str, object] = {"recogniser": name}
    if recogniser.is_trainable:
        settings |= {option: value for option, value in asdict(training).items() if not isinstance(value, Path)}
        settings["input"] = speech.kind

    def make(work: Work) -> None:
        if missing := recogniser.missing():
            raise InputError(missing)
        summary = replace(recogniser.prepare(work, training), name=name)
        write_json(work.output(SUMMARY), asdict(summary))

    inputs = [*speech.inputs(), *training.language_files]
    return Step(out, "recogniser", settings, inputs, make, code=[recogniser.prepare])
