"""Transcribe speech with a pretrained recogniser. No reference transcripts are needed."""

from collections.abc import Iterator
from pathlib import Path

from lmsenh.asr.decoding import decode
from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import Training
from lmsenh.asr.registry import check, recogniser_class
from lmsenh.errors import InputError
from lmsenh.io.kaldi.tables import write_table
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work
from lmsenh.steps.train_asr import train_asr


def transcribe(spec: str, data: Path, out: Path, language: str) -> Iterator[Step]:
    """The steps for `out`/recogniser and for `out`/text, which has a line for every utterance."""
    kind, model, speech = recogniser_class(spec), out / "recogniser", Speech(data, "audio")
    if kind.is_trainable:
        raise InputError(f"the recogniser {spec} must be trained: use `lmsenh train-asr` and `lmsenh score`")
    check(spec)
    keys = [utterance.key for utterance in speech.data.utterances]
    yield train_asr(spec, Training(out / "no training speech", out / "no language"), model)

    def make(work: Work) -> None:
        recogniser = kind({"folder": str(model.absolute()), "beam": None, "max_active": None, "language": language})
        heard = decode(work, recogniser, speech)
        write_table(work.output("text"), {key: heard.get(key, [""])[0] for key in keys})

    yield Step(out / "text", "transcripts", {"language": language}, [model, data], make, [kind], is_file=True)
