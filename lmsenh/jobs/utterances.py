"""The resumable map for the utterances of a data directory."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.io.audio import duration
from lmsenh.io.datadir import Utterance
from lmsenh.io.source import Source
from lmsenh.jobs.runner import Item, Runner
from lmsenh.jobs.worker import Output, Task

_BYTES_A_SECOND = 32000


class UtteranceTask(Task):
    @abstractmethod
    def process(self, utterance: Utterance, extra: Any, output: Output) -> Any:
        """Write any files through `output`, and return JSON. An InputError fails this utterance alone."""

    def run(self, item: Any, output: Output) -> Any:
        return self.process(unpack(item[0]), item[1], output)


def unpack(fields: Sequence[Any]) -> Utterance:
    """The inverse of `dataclasses.astuple`."""
    key, source, speaker = fields
    return Utterance(key, Source(*source), speaker)


def estimated_seconds(source: Source) -> float:
    """Good enough for balancing: no command is run, and bad files are left for their job to report."""
    if source.end >= 0:
        return source.end - source.start
    if source.is_command:
        return max([os.path.getsize(path) / _BYTES_A_SECOND for path in source.files()], default=1.0)
    try:
        return duration(source)
    except InputError:
        return 0.0


def map_utterances(
    runner: Runner,
    task: type[UtteranceTask],
    settings: Any,
    utterances: Sequence[Utterance],
    out: Path,
    name: str,
    extras: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """`Runner.map`, balanced by duration. An utterance is done again when its audio, extra or the settings change."""
    items = [
        Item(one.key, [astuple(one), (extras or {}).get(one.key)], estimated_seconds(one.source), one.source.identity())
        for one in utterances
    ]
    return runner.map(task, settings, items, out, name, "utt")
