from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from lmsenh.io.datadir import Utterance
from lmsenh.jobs.runner import Item, Runner
from lmsenh.jobs.utterances import UtteranceTask, estimated_seconds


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
