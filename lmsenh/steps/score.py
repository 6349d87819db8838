"""Stage 6: tune the recogniser's weights on one system's dev set, then decode and score its test set."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from lmsenh.asr import scoring, summaries
from lmsenh.asr.decoding import decode
from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import Recogniser, Summary, Weights
from lmsenh.asr.registry import recogniser_class, those_with
from lmsenh.asr.word_filter import filtered, read_word_filter
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json, write_text
from lmsenh.io.tables import write_table
from lmsenh.jobs.records import why_stale
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work


@dataclass(frozen=True)
class Scoring:
    training: str  # clean or multi
    input: str  # audio, feats, auto or both
    keywords: Sequence[int]
    beam: int | None
    max_active: int | None
    word_filter: Path | None = None


def score(model: Path, dev: Path, test: Path, out: Path, options: Scoring) -> list[Step]:
    """For each input, a step for the dev set if there are weights to tune, and one for the test set."""
    if reason := why_stale(model):
        raise InputError(f"{reason}; run stage 5 (steps/asr/train.sh) again")
    search = {"folder": str(model.absolute()), "beam": options.beam, "max_active": options.max_active}
    recogniser = recogniser_class(Summary.read(model).name)(search)
    if options.input == "feats" and not recogniser.takes_features:
        raise InputError(f"{model} takes audio alone: features need {those_with('takes_features')}")
    if options.training == "multi" and not recogniser.is_trainable:
        raise InputError(f"{model} is not trained: multi-condition scores need {those_with('is_trainable')}")
    asked = ["audio", "auto"] if options.input == "both" else [options.input]
    steps: list[Step] = []
    for kind in dict.fromkeys(Speech.of(test, kind).kind for kind in asked) if recogniser.takes_features else ["audio"]:
        tuning, ending = None, f"{options.training}.{kind}.csv"
        if len(recogniser.weights) > 1:
            steps.append(tuning := _score_set(recogniser, Speech(dev, kind), out / f"dev.{ending}", options, None))
        steps.append(_score_set(recogniser, Speech(test, kind), out / f"test.{ending}", options, tuning))
    return steps


def _score_set(planned: Recogniser, speech: Speech, table: Path, options: Scoring, tuning: Step | None) -> Step:
    """Score with the weights that `tuning` chose, or else with those that give the fewest errors."""

    def make(work: Work) -> None:
        recogniser = type(planned)(planned.settings)  # it may have been trained again while this waited for the lock
        rules = read_word_filter(options.word_filter) if options.word_filter else []
        references = {key: filtered(" ".join(words), rules).split() for key, words in speech.texts.items()}
        if not any(references.values()):
            raise InputError(f"{speech.path}: its text has no words")
        scoring.score(references, {}, keywords=options.keywords)  # refuses impossible keywords before any work
        heard = {key: [filtered(one, rules) for one in own] for key, own in decode(work, recogniser, speech).items()}
        if tuning:
            tuned = json.loads(tuning.result.with_suffix(".json").read_bytes())
            best = recogniser.weights.index(Weights(tuned["lm_weight"], tuned["penalty"]))
        else:
            best = scoring.fewest_errors(references, heard)
        hypotheses = {key: sentences[best].split() for key, sentences in heard.items()}
        scores = scoring.score(references, hypotheses, keywords=options.keywords)
        facts = {"recogniser": recogniser.summary.description, **recogniser.weights[best]._asdict()}
        facts["result"] = summaries.result_line(scores.values())
        facts["keyword_chance"] = scoring.keyword_chance(recogniser.summary.choices, options.keywords)
        write_table(work.output(f"{table.stem}.txt"), {key: " ".join(words) for key, words in hypotheses.items()})
        write_json(work.output(f"{table.stem}.json"), facts)
        write_text(work.output(table.name), summaries.as_csv(scores))
        work.files.superseded.update(_left_by_others(recogniser, options.training))

    inputs = [planned.folder, *speech.inputs(), *filter(None, [options.word_filter])]
    if tuning:
        inputs += [*tuning.inputs[1:], tuning.result.with_suffix(".json")]
    search = {"beam": planned.beam, "max_active": planned.max_active}
    settings = {"keywords": options.keywords} | {name: value for name, value in search.items() if value}
    return Step(table, "scores", settings, inputs, make, [type(planned)], is_file=True)


def _left_by_others(recogniser: Recogniser, training: str) -> list[str]:
    """The tables that this recogniser never makes. Another's figures must not stand beside its own."""
    sets = ["dev", "test"] if len(recogniser.weights) > 1 else ["test"]
    kinds = ["audio", "feats"] if recogniser.takes_features else ["audio"]
    every = product(["dev", "test"], ["audio", "feats"])
    return [f"{name}.{training}.{kind}.csv" for name, kind in every if name not in sets or kind not in kinds]
