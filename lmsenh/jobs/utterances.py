"""The resumable map for the utterances of a data directory."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

from lmsenh.io.audio.files import estimated_seconds
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import Utterance
from lmsenh.jobs.task import Item, Output, Task
from lmsenh.jobs.work import Work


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


def map_utterances(
    work: Work,
    task: type[UtteranceTask],
    settings: Any,
    utterances: Sequence[Utterance],
    name: str,
    extras: Mapping[str, Any] | None = None,
    orders: Mapping[str, tuple[int, str]] = {},
) -> dict[str, Any]:
    """`Work.map`, balanced by duration. An utterance is done again when its audio or its extra changes.

    A recording's segments are consecutive, so that it is read once. Those that have `orders` come in that order,
    and those with the same first value in it are a batch.
    """

    def place(one: Utterance) -> tuple[Any, ...]:
        return one.source.location, one.source.channel, orders.get(one.key, ()), one.source.start

    items = []
    for one in sorted(utterances, key=place):
        batch = f"{one.source.location} {one.source.channel} {orders[one.key][0]}" if one.key in orders else None
        seconds = estimated_seconds(one.source) if work.jobs > 1 else 1
        value = [astuple(one), (extras or {}).get(one.key)]
        items.append(Item(one.key, value, seconds, work.identity(one.source), batch))
    results = work.map(task, settings, items, name, "utt")
    return {one.key: results[one.key] for one in utterances}
