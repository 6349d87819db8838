"""Choose the strength of an enhancement by a recogniser's errors on the dev set, and apply it.

Nothing is enhanced again: a weaker output is a mixture of the finished one and its input.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lmsenh.api import open_enhancer
from lmsenh.asr import summaries
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name, write_json
from lmsenh.io.audio.files import open_audio, write_blocks
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import Utterance, read_data
from lmsenh.jobs.records import read_record
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.measures.alignment import aligned_to
from lmsenh.method import Method
from lmsenh.method.chunks import at_strength, enhance_stream, unprocessed_stream
from lmsenh.recipe.systems import TUNED, TUNING, UNPROCESSED, audio_of
from lmsenh.steps.score import Scoring, score_dev

_FEATURE_TABLES = ("feats.scp", "deltas.scp", "utt2num_frames")


class Tuning(NamedTuple):
    """One system in a recipe's directory, after stage 3."""

    root: Path
    system: str
    after: str = UNPROCESSED  # the system whose output was its input

    def pair(self, set_name: str) -> tuple[Path, Path]:
        """The system's input and output directories for a set."""
        return audio_of(self.root, self.after, set_name), audio_of(self.root, self.system, set_name)


def tune(model: Path, tuning: Tuning, strengths: Sequence[float], options: Scoring) -> Iterator[Step]:
    """The steps that make the system SYSTEM-tuned. Each must be run before the next is requested."""
    root, system, _ = tuning
    choice, tables = root / TUNING.format(system), {}
    for strength in sorted(set(strengths)):
        trial, audio = choice.parent / f"{strength:g}", tuning.pair("dev")[1]
        if strength < 1:
            yield apply_strength(*tuning.pair("dev"), audio := trial / "dev", strength)
        yield (step := score_dev(model, audio, trial, options))
        tables[strength] = step.result
    yield _choose(tables, tuning.pair("dev")[1], choice)
    for set_name in ("dev", "test"):
        strength = json.loads(choice.read_bytes())["share"]
        yield apply_strength(*tuning.pair(set_name), audio_of(root, system + TUNED, set_name), strength)


def _choose(tables: dict[float, Path], enhanced: Path, choice: Path) -> Step:
    """Choose the strength with the fewest errors, and the lowest one in a tie."""

    def make(work: Work) -> None:
        rates = {share: summaries.error_rate(table) for share, table in tables.items()}
        best, made_with = min(rates, key=rates.__getitem__), _made_with(enhanced)
        full = made_with.get("settings", made_with).get("strength", 1.0)  # a preset may itself be weaker than 1
        trials = [{"strength": round(share * full, 4), "wer": rate} for share, rate in rates.items()]
        write_json(work.output(choice.name), {"share": best, "strength": round(best * full, 4), "trials": trials})

    return Step(choice, "strength", {"shares": list(tables)}, [*tables.values(), enhanced], make, is_file=True)


def _made_with(enhanced: Path) -> dict[str, Any]:
    """The settings of the step that made a data directory."""
    return read_record(enhanced, enhanced).get("settings", {})


def apply_strength(original: Path, enhanced: Path, out: Path, strength: float) -> Step:
    """The data directory that `--set strength=` would have given, without its features."""

    def make(work: Work) -> None:
        before, after = read_data(original), read_data(enhanced)
        if odd := before.tables["utt2spk"].keys() ^ after.tables["utt2spk"].keys():
            raise InputError(f"{enhanced} is not an enhancement of {original}: only one of them has {min(odd)}")
        extras = {
            one.key: {"source": astuple(one.source), "identity": work.identity(one.source)} for one in after.utterances
        }
        settings = {"strength": strength, "enhancement": _made_with(enhanced)}
        names = map_utterances(work, ApplyStrength, settings, before.utterances, "weaken", extras)
        tables = {name: table for name, table in after.tables.items() if name not in _FEATURE_TABLES}
        work.write_data({**tables, "wav.scp": {key: out.resolve() / name for key, name in names.items()}})

    return Step(out, "data", {"strength": strength}, [original, enhanced], make)


class ApplyStrength(UtteranceTask):
    """Mix an input utterance with its enhanced version, which `extra` names. The result needs no backup."""

    @cached_property
    def _passthrough(self) -> Method | None:
        """The method at strength 0, which returns the reference channel that its enhanced output estimates."""
        made_with = self.settings["enhancement"]
        if "method" not in made_with:
            return None
        settings = made_with["settings"] | {"strength": 0}
        return open_enhancer(made_with["model"] or made_with["method"], None, settings).method

    def process(self, utterance: Utterance, extra: Any, output: Output) -> str:
        name = f"wav/{file_name(utterance.key)}.wav"
        with open_audio(utterance.source) as before, open_audio(Source(*extra["source"])) as after:
            if (before.rate, before.samples) != (after.rate, after.samples):
                raise InputError(f"{extra['source'][0]}: has another rate or length than its input")
            keep = after.channels > 1
            if before.channels > 1 and self._passthrough:
                blocks = enhance_stream(self._passthrough, before.seconds(), before.rate, utterance.speaker, None, keep)
            else:
                blocks = unprocessed_stream(before.seconds(), before.rate, keep)
            original, enhanced = np.concatenate(list(blocks)), np.concatenate(list(after.seconds()))
            original = original.reshape(enhanced.shape)
            if "command" in self.settings["enhancement"]:
                enhanced = aligned_to(enhanced, original, after.rate)
            audio = at_strength(enhanced, original, self.settings["strength"])
            write_blocks(output(name), [audio], after.rate, after.channels)
        return name
