"""Enhance a data directory into a data directory, or a folder of audio into a folder."""

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.ark import write_ark
from lmsenh.io.atomic import atomic, file_name
from lmsenh.io.datadir import DataDir, Utterance, read_data, speakers_out_of_order, withdraw_data, write_data
from lmsenh.jobs.bundle import read_bundle
from lmsenh.jobs.runner import Runner
from lmsenh.jobs.stamps import owned, step
from lmsenh.jobs.utterances import UtteranceTask, map_utterances
from lmsenh.steps.enhance_tasks import findings_path, warn_of_clipping

_MERGED = ("details.jsonl", "feats.ark", "deltas.ark")


def enhance_folder(
    runner: Runner, task: type[UtteranceTask], settings: Any, folder: Path, out: Path, speaker: str | None = None
) -> None:
    """The output repeats the folder's tree, in WAV files."""
    utterances = _utterances(read_data(folder), folder, out, speaker)
    paths = [Path(one.source.location).relative_to(folder.absolute()) for one in utterances]
    counts = Counter(path.with_suffix("") for path in paths)
    names = [f"{path if counts[path.with_suffix('')] > 1 else path.with_suffix('')}.wav" for path in paths]
    # Records go by the output's name, which keeps its owner when other files come and go.
    utterances = [replace(one, key=name) for one, name in zip(utterances, names, strict=True)]
    extras = {name: {"name": name, "for_kaldi": False} for name in names}
    with owned(out, "folder"):
        warn_of_clipping(map_utterances(runner, task, settings, utterances, out, "enhance", extras))
    print(f"{out} holds the {len(names)} enhanced files", file=sys.stderr)


def enhance_data(
    runner: Runner, task: type[UtteranceTask], settings: Any, path: Path, out: Path, speaker: str | None = None
) -> None:
    """The output has tables only when every utterance is done."""
    data = read_data(path)
    utterances = _utterances(data, path, out, speaker)
    if "\n" in str(out.absolute()) or "|" in str(out.absolute()):
        raise InputError(f"{out}: Kaldi's tables cannot hold a path with a line break or |")
    inputs = [path, *([Path(settings["model"])] if settings.get("model") else [])]
    outputs = [out]
    with step(out, "data", {**settings, "speaker": speaker}, inputs, outputs) as is_needed:
        if not is_needed:
            print(f"{out} is up to date", file=sys.stderr)
            return
        withdraw_data(out, _MERGED)
        extras = {one.key: _extra(data, one.key) for one in utterances}
        results = map_utterances(runner, task, settings, utterances, out, "enhance", extras)
        write_data(out, _audio_tables(data, extras, results, out.resolve()) | _merge(results, out.resolve()))
        outputs += filter(Path.exists, (out / name for name in ("feats.scp", *_MERGED)))
    warn_of_clipping(results)
    if disorder := speakers_out_of_order(data.tables["utt2spk"]):
        print(f"Kaldi will refuse {out}, as it would {path}: {disorder}", file=sys.stderr)
    print(f"{out} holds the {len(results)} enhanced utterances", file=sys.stderr)


def _utterances(data: DataDir, path: Path, out: Path, speaker: str | None) -> Sequence[Utterance]:
    if out.exists() and out.samefile(path):
        raise InputError(f"{out}: is the input; name a new directory for the output")
    inside = os.path.join(out.resolve(), "")
    for one in data.utterances if out.exists() else ():
        for file in one.source.files():
            if os.path.realpath(file).startswith(inside):
                raise InputError(f"{out}: holds the input {file}; name a new directory for the output")
    return [replace(one, speaker=speaker or one.speaker) for one in data.utterances]


def _extra(data: DataDir, key: str) -> dict[str, Any]:
    extra: dict[str, Any] = {"name": f"wav/{file_name(key)}.wav", "for_kaldi": True}
    if "spk1.scp" in data.tables and key not in data.tables["spk1.scp"]:
        source, name = data.source(key, "spk1.scp"), f"spk1/{file_name(key)}.wav"
        extra["reference"] = {"name": name, "source": astuple(source), "identity": source.identity()}
    return extra


def _audio_tables(
    data: DataDir, extras: Mapping[str, Any], results: Mapping[str, Any], out: Path
) -> dict[str, Mapping[str, object]]:
    """What is true of the utterances is carried over; what describes the old audio or features is not."""
    tables: dict[str, Mapping[str, object]] = {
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


def _merge(results: Mapping[str, Any], out: Path) -> dict[str, Mapping[str, object]]:
    """Join the utterances' details and features. Returns the tables that list the features."""
    tables: dict[str, Mapping[str, object]] = {}
    if not all(result.get("details") for result in results.values()):
        return tables
    with atomic(out / "details.jsonl") as temporary, temporary.open("wb") as file:
        for key in results:
            file.write((out / findings_path(key, "jsonl")).read_bytes())
    for name in ("feats", "deltas"):
        if all(name in result["frames"] for result in results.values()):
            matrices = ((key, read_bundle(out / findings_path(key, "features"))[name]) for key in results)
            tables[f"{name}.scp"] = write_ark(out / f"{name}.ark", matrices)
            frames = {key: result["frames"][name] for key, result in results.items()}
            if all(frames.values()):  # Kaldi refuses a 0 there
                tables["utt2num_frames"] = frames
    return tables
