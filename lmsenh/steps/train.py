"""Run a Trainer: extract each shard's features once, then alternate rounds of jobs with an update in this process."""

import resource
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lmsenh.dsp.samples import prepare
from lmsenh.errors import InputError, failure
from lmsenh.io.audio.files import duration, open_audio
from lmsenh.io.kaldi.datadir import Utterance, read_data
from lmsenh.io.model import write_model
from lmsenh.io.model.bundle import read_bundle, write_bundle
from lmsenh.jobs.files import SCRATCH
from lmsenh.jobs.step import Step, Work
from lmsenh.jobs.task import Item, Output, Task
from lmsenh.jobs.utterances import UtteranceTask, map_utterances, unpack
from lmsenh.jobs.work import progress_bar
from lmsenh.method import Arrays, Recording, Trained, Trainer, registry
from lmsenh.steps.shards import make_shards


def train(method: str, data: Path, model: Path, noise: Path | None, preset: str, changes: Mapping[str, Any]) -> Step:
    chosen: dict[str, Any] = {"method": method, "settings": asdict(registry.train_settings(method, preset, changes))}

    def make(work: Work) -> None:
        speech, noises = read_data(data).utterances, read_data(noise).utterances if noise else []
        speech_shards, noise_shards = _shards(work, speech, "speech"), _shards(work, noises, "noise")
        audible = work.map(Extract, chosen, speech_shards + noise_shards, "extract", "shard")
        if not any(audible[shard.key] for shard in speech_shards):
            raise InputError(f"{data}: holds nothing but digital silence")
        heard = {key for shard in noise_shards for key in audible[shard.key]}
        if silent := [f"{one.key}: {one.source.location}: is silent" for one in noises if one.key not in heard]:
            raise failure(silent, len(noises), "no model was trained")
        with threadpool_limits(1):
            trained = _rounds(work, chosen, list(audible))
        write_model(work.output, method, preset, chosen["settings"], trained)
        for note in trained.notes:
            print(note, file=sys.stderr)

    trainer = _trainer(chosen)
    inputs = [data, noise] if noise else [data]
    return Step(model, "model", {**chosen, "preset": preset}, inputs, make, [type(trainer), type(trainer.settings)])


def _trainer(chosen: Mapping[str, Any]) -> Trainer:
    trainer = registry.method_class(chosen["method"]).trainer
    assert trainer
    return trainer(registry.train_settings(chosen["method"], registry.DEFAULT, chosen["settings"]))


class Duration(UtteranceTask):
    def process(self, utterance: Utterance, extra: Any, output: Output) -> float:
        return duration(utterance.source)


def _shards(work: Work, utterances: Sequence[Utterance], kind: str) -> list[Item]:
    seconds, items = map_utterances(work, Duration, None, utterances, f"{kind}_durations"), []
    for number, shard in enumerate(make_shards(utterances, seconds), 1):
        chunks, name = [(key, astuple(chunk)) for key, chunk in shard], f"{kind}-shard-{number}"
        depends = [work.identity(chunk.source) for _, chunk in shard]
        items.append(Item(name, {"name": name, "is_noise": kind == "noise", "pieces": chunks}, depends=depends))
    return items


class Extract(Task):
    def run(self, item: Any, output: Output) -> list[str]:
        """Returns the keys of the utterances that are not digital silence."""
        audible, errors = [], []

        def recordings() -> Iterator[Recording]:
            for key, fields in item["pieces"]:
                chunk = unpack(fields)
                try:
                    with open_audio(chunk.source) as reader:
                        audio = prepare(list(reader.seconds()), reader.rate)
                except InputError as error:
                    errors.append(f"{chunk.key}: {error}")
                    continue
                if audio.any():
                    audible.append(key)
                yield Recording(chunk.key, chunk.speaker, audio, item["is_noise"])
            if errors:
                raise InputError("\n  ".join(errors))

        write_bundle(output(f"{SCRATCH}/{item['name']}"), _trainer(self.settings).extract(recordings()))
        return audible


class Round(Task):
    """An item is a shard, for its statistics, or one of the round's independent parts."""

    def run(self, item: Any, output: Output) -> None:
        trainer, state, folder = (
            _trainer(self.settings),
            Path(self.settings["state"]),
            Path(self.settings["state"]).parent,
        )
        if "part" in item:
            result = trainer.fit(item["part"], read_bundle(state), _read_bundles(folder, self.settings["shards"]))
        else:
            result = trainer.accumulate(read_bundle(state), read_bundle(folder / item["shard"]))
        write_bundle(output(f"{SCRATCH}/{item['name']}"), result)


def _read_bundles(folder: Path, names: Sequence[str]) -> list[Arrays]:
    with suppress(ValueError):  # every mapped file stays open
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    return [read_bundle(folder / name) for name in names]


def _rounds(work: Work, chosen: Mapping[str, Any], shards: list[str]) -> Trained:
    """Run the rounds. Each saves its state under the training's fingerprint, and a run resumes from the last one."""
    trainer, features, prefix = _trainer(chosen), _read_bundles(work.scratch, shards), f"state-{work.fingerprint}"
    number = max((int(path.suffix[1:]) for path in work.scratch.glob(f"{prefix}.*")), default=0)
    if not number:
        write_bundle(work.scratch / f"{prefix}.0", {})
    with progress_bar("train", None, " rounds", initial=number) as bar:
        while True:
            path = work.scratch / f"{prefix}.{number}"
            state = read_bundle(path)
            jobs = [{"part": part} for part in trainer.parts(state, features)] or [{"shard": name} for name in shards]
            items = [Item(f"result-{at}", {**job, "name": f"result-{at}"}) for at, job in enumerate(jobs, 1)]
            names = work.map(Round, {**chosen, "state": str(path), "shards": shards}, items, "round", unit=None)
            result = trainer.update(state, features, _read_bundles(work.scratch, list(names)))
            bar.update()
            if isinstance(result, Trained):
                return result
            number += 1
            write_bundle(work.scratch / f"{prefix}.{number}", result)
            path.unlink()
