"""Stage 5: make a recogniser's directory."""

from dataclasses import asdict, replace
from pathlib import Path

from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import SUMMARY, Training
from lmsenh.asr.registry import recogniser_class, resolve, split
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json
from lmsenh.jobs.contents import fingerprint
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work
from lmsenh.runtime.source_code import code_fingerprints, library_versions


def train_asr(spec: str, training: Training, out: Path) -> Step:
    """`spec` names an entry of the recognisers' table, or is `auto`. An external recogniser ignores `training`."""
    name, argument = split(spec := resolve(spec))
    recogniser = recogniser_class(name)
    speech = Speech.of(training.data, training.input if recogniser.is_trainable else "audio")
    settings: dict[str, object] = {"recogniser": spec}
    if recogniser.is_trainable:
        settings |= {option: value for option, value in asdict(training).items() if not isinstance(value, Path)}
        settings["input"] = speech.kind
        del settings["argument"]
    files, programs, scripts = recogniser.files(argument), recogniser.programs(argument), recogniser.scripts(argument)

    def make(work: Work) -> None:
        if missing := recogniser.missing():
            raise InputError(missing)
        code = code_fingerprints(scripts), library_versions(scripts)
        content = fingerprint([*map(work.contents.of_path, files), work.programs, code])
        summary = replace(recogniser.prepare(work, replace(training, argument=argument)), name=name, content=content)
        write_json(work.output(SUMMARY), asdict(summary))

    inputs = files if recogniser.is_outside else [*speech.inputs(), *training.language_files]
    return Step(out, "recogniser", settings, inputs, make, [recogniser.prepare, *scripts], programs=programs)
