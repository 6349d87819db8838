"""Enhance a data directory into a data directory."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

from lmsenh.api import open_enhancer
from lmsenh.dsp.samples import MAX_SECONDS
from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic, file_name
from lmsenh.io.audio.channel_files import grouped, joined
from lmsenh.io.audio.files import file_source
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.ark import write_ark
from lmsenh.io.kaldi.datadir import DataDir, Utterance, is_data_dir, read_data, speakers_out_of_order
from lmsenh.io.mixing.conditions import read_conditions
from lmsenh.io.model import find_model
from lmsenh.io.model.bundle import read_bundle
from lmsenh.io.sets.folder import as_word
from lmsenh.io.sets.rttm import with_rttm
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.method import Turn
from lmsenh.method.meeting import reach, turn_order
from lmsenh.method.registry import MODEL_FREE
from lmsenh.method.settings import Strength, with_values
from lmsenh.steps.enhance_tasks import EnhanceByCommand, EnhanceByMethod, side_output_path

Tables = dict[str, Mapping[str, object]]


@dataclass(frozen=True)
class Enhancement:
    """A method with its model, or an external program, and the task that runs it."""

    task: type[UtteranceTask]
    settings: dict[str, Any]
    inputs: list[Path]  # the model, or the script and weights that the command names
    code: Sequence[type | str]
    programs: Sequence[str] = ()
    uses_diarisation: bool = False

    @classmethod
    def by_method(cls, model: str, preset: str | None, changes: Mapping[str, str], options: Mapping[str, Any]) -> Self:
        enhancer, stored = (
            open_enhancer(model, preset, changes),
            [] if model in MODEL_FREE else [find_model(model).absolute()],
        )
        method = enhancer.method
        settings = {"method": enhancer.name, "model": next(iter(stored), None), "settings": asdict(method.settings)}
        code = [type(method), type(method.settings)]
        return cls(EnhanceByMethod, {**settings, **options}, stored, code, uses_diarisation=method.uses_diarisation)

    def with_overrides(self, other: "Enhancement", conditions: Path) -> Self:
        """Use `other`'s settings for the utterances whose condition, in `conditions`, has no channel distortion."""
        names = [condition.name for condition in read_conditions(conditions) if not condition.channel]
        overrides = {"conditions": names, "settings": other.settings["settings"]}
        return replace(self, settings={**self.settings, "without_channel": overrides})

    @classmethod
    def by_command(cls, command: str, options: Mapping[str, Any], changes: Mapping[str, str] = {}) -> Self:
        if "{in}" not in command or "{out}" not in command:
            raise InputError(f"the command `{command}` must hold both {{in}} and {{out}}")
        options = {**options, **asdict(with_values(Strength, changes, "an external program"))}
        line = Source(f"{command} |")
        files = [*map(Path, line.files())]
        return cls(EnhanceByCommand, {"command": command, **options}, files, line.scripts(), line.words())

    def step(self, path: Path, out: Path, kind: str, make: Callable[[Work], None], always: bool = False) -> Step:
        inputs = [path, *self.inputs]
        return Step(out, kind, self.settings, inputs, make, self.code, always=always, programs=self.programs)

    def map(self, work: Work, utterances: Sequence[Utterance], extras: Mapping[str, Any]) -> dict[str, Any]:
        utterances = [replace(one, speaker=self.settings["speaker"] or one.speaker) for one in utterances]
        settings = {**self.settings, "inputs": [work.contents.of_path(path) for path in self.inputs]}
        orders = {key: turn_order(extra["turn"]) for key, extra in extras.items() if "turn" in extra}
        return map_utterances(work, self.task, settings, utterances, "enhance", extras, orders)


def enhance_data(enhancement: Enhancement, path: Path, out: Path) -> Step:
    return _data_step(enhancement, [path], lambda: read_data(path), out)


def enhance_rttm(enhancement: Enhancement, paths: Sequence[Path], rttm: Path, out: Path) -> Step:
    """Enhance the turns of an RTTM, in a folder, a data directory, or the channel files of one recording."""

    def read() -> DataDir:
        if paths[0].is_dir() or is_data_dir(paths[0]):
            return with_rttm(read_data(paths[0]).tables["wav.scp"], rttm)
        (name, files), *others = grouped(paths)
        location = joined(paths if others else files) if len(paths) > 1 else file_source(paths[0]).location
        return with_rttm({as_word(name.stem): location}, rttm)

    return _data_step(enhancement, [*paths, rttm], read, out)


def _data_step(enhancement: Enhancement, paths: Sequence[Path], read: Callable[[], DataDir], out: Path) -> Step:
    if "\n" in str(out.absolute()) or "|" in str(out.absolute()):
        raise InputError(f"{out}: Kaldi's tables cannot hold a path with a line break or |")

    def make(work: Work) -> None:
        data, path = read(), paths[0]
        extras = {one.key: _output_names(work, data, one.key) for one in data.utterances}
        if enhancement.uses_diarisation and "segments" in data.tables:
            for key, turn, turns in _turns(data.utterances):
                extras[key] |= {"turn": turn, "turns": turns}
        if overrides := enhancement.settings.get("without_channel"):
            if "utt2condition" not in data.tables:
                raise InputError(f"{path}: has no utt2condition, which --without-channel needs")
            for key, extra in extras.items():
                extra["without_channel"] = data.tables["utt2condition"].get(key) in overrides["conditions"]
        results = enhancement.map(work, data.utterances, extras)
        work.write_data(_audio_tables(data, extras, results, out.resolve()) | _merge(work, results, out.resolve()))
        if disorder := speakers_out_of_order(data.tables["utt2spk"]):
            print(f"Kaldi will refuse {out}, as it would {path}: {disorder}", file=sys.stderr)

    step = enhancement.step(paths[0], out, "data", make)
    return replace(step, inputs=[*step.inputs, *paths[1:]])


def _turns(utterances: Sequence[Utterance]) -> Iterator[tuple[str, Turn, list[Turn]]]:
    """Each segment's key, its turn, and the turns of its recording that lie within its context."""
    recordings: dict[tuple[str, int], dict[str, Turn]] = {}
    for one in utterances:
        source = one.source
        turn = Turn(one.speaker, source.start, MAX_SECONDS if source.end < 0 else source.end)
        recordings.setdefault((source.location, source.channel), {})[one.key] = turn
    for turns in recordings.values():
        near: dict[tuple[float, float], list[Turn]] = {}
        for key, turn in turns.items():
            if (span := reach(turn)) not in near:
                near[span] = [other for other in turns.values() if other.end > span[0] and other.start < span[1]]
            yield key, turn, near[span]


def _output_names(work: Work, data: DataDir, key: str) -> dict[str, Any]:
    extra: dict[str, Any] = {"name": f"wav/{file_name(key)}.wav", "for_kaldi": True}
    if "spk1.scp" in data.tables and key not in data.tables["spk1.scp"]:
        source, name = data.source(key, "spk1.scp"), f"spk1/{file_name(key)}.wav"
        extra["reference"] = {"name": name, "source": astuple(source), "identity": work.identity(source)}
    return extra


def _audio_tables(data: DataDir, extras: Mapping[str, Any], results: Mapping[str, Any], out: Path) -> Tables:
    """The output's tables. Text and speakers are carried over, but nothing about the old audio or features."""
    tables: Tables = {
        name: table
        for name, table in data.subset(results).tables.items()
        if name in ("text", "spk1.scp") or (name.startswith(("utt2", "spk2")) and name != "utt2num_frames")
    }
    if "spk1.scp" in tables:
        tables["spk1.scp"] = {
            key: out / extra["reference"]["name"] if "reference" in extra else tables["spk1.scp"][key]
            for key, extra in extras.items()
        }
    tables["utt2dur"] = tables["reco2dur"] = {key: round(result["seconds"], 7) for key, result in results.items()}
    tables["wav.scp"] = {key: out / extra["name"] for key, extra in extras.items()}
    return tables


def _merge(work: Work, results: Mapping[str, Any], out: Path) -> Tables:
    """Join the utterances' details and features. Returns the tables that list the features."""
    tables: Tables = {}
    if not all(result.get("details") for result in results.values()):
        return tables
    with atomic(work.output("details.jsonl")) as temporary, temporary.open("wb") as file:
        for key in results:
            file.write(work.path(side_output_path(key, "jsonl")).read_bytes())
    for name in ("feats", "deltas"):
        if all(name in result["frames"] for result in results.values()):
            matrices = ((key, read_bundle(work.path(side_output_path(key, "features")))[name]) for key in results)
            tables[f"{name}.scp"] = write_ark(work.output(f"{name}.ark"), matrices, out / f"{name}.ark")
            frames = {key: result["frames"][name] for key, result in results.items()}
            if all(frames.values()):  # Kaldi refuses a 0 there
                tables["utt2num_frames"] = frames
    return tables
