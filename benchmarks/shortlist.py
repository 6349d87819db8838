"""How often the scan's shortlist holds the best segment of the paper's exact search, and what the misses cost.

The exact search evaluates eq. 3 at every corpus position and takes the segment of eq. 8. It is so slow that the corpus
is cut down to a few excerpts, and only some start frames are tried. A miss costs the exact segment's log-likelihood
less that of the shortlist's best segment of the same length, a frame. A miss is "too short", and left out of the
costs, when the whole shortlist runs into utterances' ends before that length. Both searches use the model that the real
iteration had reached, in its first and in its last pass. A second table gives the quality of the whole method, on the
whole corpus, with each size of shortlist.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from quality import HEADINGS, drawn, quality

import lmsenh
from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.lms.corpus.features import HOP, level
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.method import Lms
from lmsenh.lms.paper import iteration
from lmsenh.lms.paper.likelihood import Levels, match_likelihoods
from lmsenh.lms.paper.longest import Compensation, LinearCorpus, log_odds
from lmsenh.lms.paper.settings import PaperSettings
from lmsenh.lms.paper.shortlist import shortlists
from lmsenh.lms.scan import STEP
from lmsenh.runtime.program import positive, run_main

PAPER = PaperSettings()
LONGEST = PAPER.paper_longest_frames
SIZES = (4, 16, 64)
EXCERPT = 400  # frames from one corpus utterance, at most
BLOCK = 256  # positions evaluated at a time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an LMS model, best one trained with --preset paper")
    parser.add_argument("data", type=Path, metavar="DATA", help="a data directory of noisy speech, with spk1.scp")
    parser.add_argument("--corpus-seconds", type=positive, default=15, help="of the model's corpus to search")
    parser.add_argument("--utterances", type=positive, default=4, help="drawn from DATA")
    parser.add_argument("--first-starts", type=positive, default=4, help="start frames an utterance, in the first pass")
    parser.add_argument("--last-starts", type=positive, default=20, help="in the last pass, a tenth as costly each")
    parser.add_argument("--scored", type=positive, default=12, help="utterances drawn for the table of quality")


def excerpts(corpus: Corpus, frames: int, rng: np.random.Generator) -> Corpus:
    """The same GMM with the frames of a few random utterances."""
    parts: list[np.ndarray] = []
    for utterance in rng.permutation(len(corpus.starts) - 1):
        if sum(map(len, parts)) < frames:
            parts.append(np.arange(*corpus.starts[utterance : utterance + 2])[:EXCERPT])
    kept, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
    return replace(corpus, labels=corpus.labels[kept], features=corpus.features[kept], starts=starts)


def exact_search(
    start: int,
    y: np.ndarray,
    linear: LinearCorpus,
    model: Compensation,
    noises: np.ndarray,
    levels: Levels,
    mismatch: np.ndarray,
) -> np.ndarray:
    """Each corpus position's log-likelihood a frame, at the length that eq. 8 chooses for the segment from `start`."""
    y, added, corpus = y[start : start + LONGEST], model.noise[:, start : start + LONGEST], linear.corpus
    gaussians, span = model.filtered(linear.gaussians), np.arange(len(y))
    positions, blocks = np.arange(len(corpus.labels)), []
    for first in positions[::BLOCK]:
        labels = corpus.labels.take(positions[first : first + BLOCK, None] + span, mode="clip")
        speech = gaussians[:, labels] + added[:, None]
        match = match_likelihoods(np.broadcast_to(y, speech.shape[1:]), speech, noises, levels, 1, len(y))
        blocks.append(match[:, 0].max(axis=(2, 3)))
    room = corpus.starts[corpus.utterance(positions) + 1] - positions
    match = np.where(span < room[:, None], np.concatenate(blocks), -np.inf)
    last = log_odds(match, mismatch[start, : len(y)]).argmax()
    return match[:, last] / (last + 1)


def record_search(method: Lms, corpus: Corpus, audio: np.ndarray) -> list[tuple[Any, Any]]:
    """For each real pass, the arguments of its ranking and of its search, less the settings and shortlists."""
    front = method.front
    y = front.log_mel(front.density(front.stft.analyse(audio / level(audio))))
    with (
        patch.object(iteration, "shortlists", wraps=iteration.shortlists) as rankings,
        patch.object(iteration, "longest_matches", wraps=iteration.longest_matches) as searches,
    ):
        iteration.PaperSearch(corpus, front, method.settings).explain(y)
    calls = zip(rankings.call_args_list, searches.call_args_list, strict=True)
    return [(ranking.args[:-1], (*search.args[:-2], search.args[-1])) for ranking, search in calls]


def costs(ranking: Any, search: Any, count: int, rng: np.random.Generator) -> Iterator[list[float]]:
    """For `count` random start frames, what a shortlist of each size loses a frame, which is 0 for a hit."""
    guess, corpus, pool = ranking
    lists = [shortlists(guess, corpus, pool, replace(PAPER, candidates=size)) for size in SIZES]
    for start in rng.permutation(max(len(guess.y) - LONGEST, 1))[:count]:
        scores, (row, offset) = exact_search(start, *search), divmod(start, STEP)
        yield [scores.max() - scores[one.positions[row, one.frames[row] > 0] + offset].max() for one in lists]


def run(args: argparse.Namespace) -> int:
    method, rng = lmsenh.load(args.model, "paper").method, np.random.default_rng(0)
    if not isinstance(method, Lms):
        raise InputError(f"{args.model}: is not an LMS model")
    corpus = excerpts(method.corpus, args.corpus_seconds * RATE // HOP, rng)
    utterances = read_data(args.data).utterances
    lost: dict[str, list[list[float]]] = {"first": [], "last": []}
    for index in rng.permutation(len(utterances))[: args.utterances]:
        passes = record_search(method, corpus, read_audio(utterances[index].source, RATE)[0].mean(axis=1))
        lost["first"] += costs(*passes[0], args.first_starts, rng)
        lost["last"] += costs(*passes[-1], args.last_starts, rng)
    print(f"{len(corpus.labels)} corpus positions. Costs are in nats a frame.\n")
    print("| Pass | Shortlist | Holds the best | Too short | Mean cost of a miss | Mean cost over all |")
    print("|---|---|---|---|---|---|")
    for name, rows in lost.items():
        for size, cost in zip(SIZES, np.transpose(rows), strict=True):
            hits = f"{np.sum(cost == 0)} of {len(cost)} ({np.mean(cost == 0):.0%})"
            known = cost[np.isfinite(cost)]
            means = (f"{part.mean():.2f}" if len(part) else "" for part in (known[known > 0], known))
            print(f"| {name} | {size} | {hits} | {len(cost) - len(known)} | {' | '.join(means)} |")
    print(f"\n| Shortlist | {HEADINGS} | CPU against the first |\n|---|---|---|---|---|---|")
    data = drawn(args.data, args.scored)
    results = [quality(lmsenh.load(args.model, "paper", candidates=size).method, data) for size in SIZES]
    for size, found in zip(SIZES, results, strict=True):
        print(f"| {size} | {found} | {found.cpu / results[0].cpu:.1f} |")
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
