"""Cut a training corpus into shards that depend on the data alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lmsenh.io.kaldi.datadir import Utterance
from lmsenh.method.chunks import LONGEST

SHARD_SECONDS = 300
_MIN_SHARDS = 8  # so that a small corpus still runs in parallel
_SHORTEST_SHARD = 15  # seconds


def cut(utterance: Utterance, seconds: float) -> list[Utterance]:
    """Chunks of about equal length, at most LONGEST seconds. Each has `@` and its start in seconds after the key."""
    if seconds <= LONGEST:
        return [utterance]
    source, length = utterance.source, math.ceil(seconds / math.ceil(seconds / LONGEST))
    starts = list(range(0, math.ceil(seconds), length))
    ends = [source.start + end for end in starts[1:]] + [source.end]
    return [
        Utterance(f"{utterance.key}@{start}", replace(source, start=source.start + start, end=end), utterance.speaker)
        for start, end in zip(starts, ends, strict=True)
    ]


def make_shards(utterances: Sequence[Utterance], seconds: Mapping[str, float]) -> list[list[tuple[str, Utterance]]]:
    """Runs of consecutive chunks, of about equal duration. Each chunk comes with the key of its utterance."""
    total = sum(seconds[utterance.key] for utterance in utterances)
    count = max(math.ceil(total / SHARD_SECONDS), min(_MIN_SHARDS, math.ceil(total / _SHORTEST_SHARD)))
    shards: list[list[tuple[str, Utterance]]] = [[] for _ in range(count)]
    elapsed = 0.0
    for utterance in utterances:
        chunks = cut(utterance, seconds[utterance.key])
        length = seconds[utterance.key] / len(chunks)
        for chunk in chunks:
            shards[min(int((elapsed + length / 2) / total * count), count - 1)].append((utterance.key, chunk))
            elapsed += length
    return [shard for shard in shards if shard]
