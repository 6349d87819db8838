"""Drive a Trainer: extract each shard once, then rounds of statistics in jobs and an update here."""

import resource
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lmsenh.errors import InputError
from lmsenh.io.audio import duration, open_audio
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.io.folder import PRIVATE
from lmsenh.io.model import MANIFEST, array_path, read_manifest, write_model
from lmsenh.jobs.bundle import read_bundle, write_bundle
from lmsenh.jobs.runner import Item, Runner, failure, progress_bar
from lmsenh.jobs.stamps import fingerprint, step
from lmsenh.jobs.utterances import UtteranceTask, map_utterances, unpack
from lmsenh.jobs.worker import Output, Task
from lmsenh.method import Recording, Trained, Trainer, registry
from lmsenh.samples import prepare
from lmsenh.steps.shards import make_shards

_WORK = f"{PRIVATE}/work"


def _trainer(settings: Mapping[str, Any]) -> Trainer:
    trainer = registry.method_class(settings["method"]).trainer
    assert trainer
    return trainer(registry.train_settings(settings["method"], registry.DEFAULT, settings["settings"]))


class Measure(UtteranceTask):
    def process(self, utterance: Utterance, extra: Any, output: Output) -> float:
        return duration(utterance.source)


class Extract(Task):
    def run(self, item: Any, output: Output) -> list[str]:
        """Returns the keys of the utterances that are not digital silence."""
        audible, errors = [], []

        def recordings() -> Iterator[Recording]:
            for key, fields in item["pieces"]:
                piece = unpack(fields)
                try:
                    with open_audio(piece.source) as reader:
                        audio = prepare(list(reader.seconds()), reader.rate)
                except InputError as error:
                    errors.append(f"{piece.key}: {error}")
                    continue
                if audio.any():
                    audible.append(key)
                yield Recording(piece.key, piece.speaker, audio, item["is_noise"])
            if errors:
                raise InputError("\n  ".join(errors))

        write_bundle(output(f"{_WORK}/{item['name']}"), _trainer(self.settings).extract(recordings()))
        return audible


class Accumulate(Task):
    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.trainer, self.state = _trainer(settings), read_bundle(Path(settings["state"]))

    def run(self, item: Any, output: Output) -> None:
        shard = read_bundle(Path(self.settings["state"]).with_name(item))
        write_bundle(output(f"{_WORK}/{item}.stats"), self.trainer.accumulate(self.state, shard))


def train(
    runner: Runner, method: str, data: Path, model: Path, noise: Path | None, preset: str, changes: Mapping[str, Any]
) -> None:
    """An earlier model in the directory stays whole until the new one is written."""
    chosen: dict[str, Any] = {"method": method, "settings": asdict(registry.train_settings(method, preset, changes))}
    speech, noises = read_data(data).utterances, read_data(noise).utterances if noise else []
    files: list[Path] = []
    with step(model, "model", {**chosen, "preset": preset}, filter(None, [data, noise]), files) as is_needed:
        if not is_needed:
            print(f"{model} is up to date", file=sys.stderr)
            return
        speech_shards, noise_shards = _shards(runner, speech, model, "speech"), _shards(runner, noises, model, "noise")
        shards = speech_shards + noise_shards
        audible = runner.map(Extract, chosen, shards, model, "extract", "shard")
        if not any(audible[shard.key] for shard in speech_shards):
            raise InputError(f"{data}: holds nothing but digital silence")
        heard = {key for shard in noise_shards for key in audible[shard.key]}
        if silent := [f"{one.key}: {one.source.location}: is silent" for one in noises if one.key not in heard]:
            raise failure(silent, len(noises), "no model was trained")
        with threadpool_limits(1):
            trained = _rounds(runner, chosen, shards, model)
        earlier = _arrays(model)
        write_model(model, method, preset, chosen["settings"], trained)
        files += [model / MANIFEST, *_arrays(model)]
        for path in set(earlier) - set(files):
            path.unlink(missing_ok=True)
        for note in trained.notes:
            print(note, file=sys.stderr)
        for folder in (model / PRIVATE / "done", model / _WORK):
            shutil.rmtree(folder, ignore_errors=True)  # NFS keeps files that are still mapped
    print(f"Wrote the {method} model {model}", file=sys.stderr)


def _arrays(model: Path) -> list[Path]:
    try:
        return [array_path(model, name) for name in read_manifest(model).arrays]
    except InputError:
        return []


def _shards(runner: Runner, utterances: Sequence[Utterance], model: Path, kind: str) -> list[Item]:
    if any(utterance.source.is_command for utterance in utterances):
        seconds = map_utterances(runner, Measure, None, utterances, model, f"measure_{kind}")
    else:
        seconds, errors = {}, []
        for utterance in utterances:
            try:
                seconds[utterance.key] = duration(utterance.source)
            except InputError as error:
                errors.append(f"{utterance.key}: {error}")
        if errors:
            raise failure(errors, len(utterances), "no model was trained")
    items = []
    for number, shard in enumerate(make_shards(utterances, seconds), 1):
        pieces, name = [(key, astuple(piece)) for key, piece in shard], f"{kind}-shard-{number}"
        depends = fingerprint([piece.source.identity() for _, piece in shard])
        items.append(Item(name, {"name": name, "is_noise": kind == "noise", "pieces": pieces}, depends=depends))
    return items


def _rounds(runner: Runner, chosen: Mapping[str, Any], shards: Sequence[Item], model: Path) -> Trained:
    """Each round's state is kept under the fingerprint of this training, and the last one is where a run resumes."""
    with suppress(ValueError):  # every mapped shard holds a file open
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    work, trainer = (model / _WORK).absolute(), _trainer(chosen)
    prefix = f"state-{fingerprint([chosen, [astuple(shard) for shard in shards]])}"
    number = max((int(path.suffix[1:]) for path in work.glob(f"{prefix}.*")), default=0)
    if not number:
        write_bundle(work / f"{prefix}.0", {})
    features = [read_bundle(work / shard.key) for shard in shards]
    items = [Item(shard.key, shard.key) for shard in shards]
    with progress_bar("train", None, " rounds", initial=number) as bar:
        while True:
            state = work / f"{prefix}.{number}"
            runner.map(Accumulate, {**chosen, "state": str(state)}, items, model, "accumulate", unit=None)
            result = trainer.update(
                read_bundle(state), features, [read_bundle(work / f"{shard.key}.stats") for shard in shards]
            )
            bar.update()
            if isinstance(result, Trained):
                return result
            number += 1
            write_bundle(work / f"{prefix}.{number}", result)
            state.unlink()
