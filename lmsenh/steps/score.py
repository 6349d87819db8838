"""Stage 6: tune the recogniser's weights on one system's dev set, then decode and score its test set."""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Final, Literal

from lmsenh.asr import scoring, summaries
from lmsenh.asr.decoding import decode
from lmsenh.asr.inputs import Speech
from lmsenh.asr.recogniser import Recogniser, Summary, Weights
from lmsenh.asr.registry import recogniser_class, those_with
from lmsenh.asr.text import Normalisation, language_of
from lmsenh.asr.word_filter import filtered, read_word_filter
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_json, write_text
from lmsenh.io.kaldi.tables import write_table
from lmsenh.jobs.records import why_stale
from lmsenh.jobs.step import Step
from lmsenh.jobs.work import Work

_ITSELF: Final = "itself"


@dataclass(frozen=True)
class Scoring:
    training: str  # clean or multi
    input: str  # audio, feats, auto or both
    keywords: Sequence[int]
    beam: int | None
    max_active: int | None
    word_filter: Path | None = None
    normaliser: str = "auto"
    language: str = ""  # of the speech; if empty, it is detected from the references


def score(model: Path, dev: Path | None, test: Path, out: Path, options: Scoring) -> list[Step]:
    """For each input, a step for any dev set if there are weights to tune, and one for the test set."""
    recogniser = _open(model, options)
    if options.input == "feats" and not recogniser.takes_features:
        raise InputError(f"{model} takes audio alone: features need {those_with('takes_features')}")
    if options.training == "multi" and not recogniser.is_trainable:
        raise InputError(f"{model} is not trained: multi-condition scores need {those_with('is_trainable')}")
    steps: list[Step] = []
    for kind in _inputs(recogniser, test, options):
        tuning, ending = None, f"{options.training}.{kind}.csv"
        if dev and len(recogniser.weights) > 1:
            steps.append(tuning := _score_set(recogniser, Speech(dev, kind), out / f"dev.{ending}", options, _ITSELF))
        steps.append(_score_set(recogniser, Speech(test, kind), out / f"test.{ending}", options, tuning))
    return steps


def score_dev(model: Path, dev: Path, out: Path, options: Scoring) -> Step:
    """A dev set's audio alone, under the weights that give it the fewest errors."""
    return _score_set(_open(model, options), Speech(dev, "audio"), out / "dev.csv", options, _ITSELF)


def _open(model: Path, options: Scoring) -> Recogniser:
    if reason := why_stale(model, is_model=True):
        raise InputError(f"{reason}; run stage 5 (steps/asr/train.sh) again")
    search = {"folder": str(model.absolute()), "beam": options.beam, "max_active": options.max_active}
    return recogniser_class(Summary.read(model).name)(search)


def _inputs(recogniser: Recogniser, test: Path, options: Scoring) -> list[str]:
    """Which of audio and feats to decode. An external model gets features of unknown options only on request."""
    speech = Speech.of(test, "auto" if options.input == "both" else options.input)
    if speech.kind == "audio" or not recogniser.takes_features:
        return ["audio"]
    # a multi-condition model was trained on these features
    if options.training == "clean" and (mismatch := speech.mismatch(recogniser.front_end)):
        if options.input == "feats":
            raise InputError(mismatch)
        logging.getLogger("lmsenh").warning(f"{mismatch}. Its audio is decoded")
        return ["audio"]
    if recogniser.is_outside and not speech.front_end and options.input != "feats":
        return ["audio"]
    return ["audio", "feats"] if options.input == "both" else ["feats"]


def _normalisation(recogniser: Recogniser, references: Collection[str], options: Scoring) -> Normalisation:
    name = recogniser.normaliser(references) if options.normaliser == "auto" else options.normaliser
    if name == "none":
        return Normalisation()
    return Normalisation.choose(references, name, options.language, places=bool(options.keywords))


def _score_set(
    planned: Recogniser, speech: Speech, table: Path, options: Scoring, tuning: Step | Literal["itself"] | None
) -> Step:
    """Score a set with the weights that `tuning` chose, with the best weights for this set, or with the first ones."""

    def make(work: Work) -> None:
        rules = read_word_filter(options.word_filter) if options.word_filter else []
        texts = {key: filtered(" ".join(words), rules) for key, words in speech.texts.items()}
        language = {"language": options.language or language_of(texts.values())} if planned.takes_language else {}
        recogniser = type(planned)(planned.settings | language)  # it may have been retrained before the lock was taken
        normalised = _normalisation(recogniser, texts.values(), options)
        references = {key: normalised(text) for key, text in texts.items()}
        if not any(references.values()):
            raise InputError(f"{speech.path}: its text has no words")
        scoring.score(references, {}, keywords=options.keywords)  # refuses impossible keywords before any work
        heard = {key: [filtered(one, rules) for one in own] for key, own in decode(work, recogniser, speech).items()}
        scored, best = {key: _each(normalised, sentences) for key, sentences in heard.items()}, 0
        if isinstance(tuning, Step):
            tuned = json.loads(tuning.result.with_suffix(".json").read_bytes())
            best = recogniser.weights.index(Weights(tuned["lm_weight"], tuned["penalty"]))
        elif tuning:
            best = scoring.fewest_errors(references, scored)
        hypotheses = {key: sentences[best].split() for key, sentences in scored.items()}
        scores = scoring.score(references, hypotheses, keywords=options.keywords)
        untuned = ", not tuned" if not tuning and len(recogniser.weights) > 1 else ""
        facts = {"recogniser": recogniser.description + untuned, **recogniser.weights[best]._asdict()}
        facts |= {"is_outside": recogniser.is_outside, "normalisation": normalised.description}
        facts["result"] = summaries.result_line(scores.values())
        facts["keyword_chance"] = scoring.keyword_chance(recogniser.summary.choices, options.keywords)
        write_table(work.output(f"{table.stem}.txt"), {key: sentences[best] for key, sentences in heard.items()})
        write_json(work.output(f"{table.stem}.json"), facts)
        write_text(work.output(table.name), summaries.as_csv(scores))
        work.files.superseded.update(_foreign_tables(recogniser, speech, options.training, bool(tuning)))

    inputs = [planned.folder, *speech.inputs(), *filter(None, [options.word_filter])]
    if isinstance(tuning, Step):
        inputs += [*tuning.inputs[1:], tuning.result.with_suffix(".json")]
    search = {"beam": planned.beam, "max_active": planned.max_active, "language": options.language}
    search["normaliser"] = None if options.normaliser == "auto" else options.normaliser
    settings = {"keywords": options.keywords} | {name: value for name, value in search.items() if value}
    return Step(table, "scores", settings, inputs, make, [type(planned)], is_file=True)


def _each(normalised: Normalisation, sentences: Sequence[str]) -> list[str]:
    distinct = {text: " ".join(normalised(text)) for text in set(sentences)}  # most weights give the same words
    return [distinct[text] for text in sentences]


def _foreign_tables(recogniser: Recogniser, speech: Speech, training: str, is_tuned: bool) -> list[str]:
    """The tables that this recogniser never writes. They are removed, so that no other's figures remain."""
    sets = ["dev", "test"] if is_tuned else ["test"]
    fits = speech.kind == "feats" or not speech.mismatch(recogniser.front_end)
    kinds = ["audio", "feats"] if recogniser.takes_features and fits else ["audio"]
    every = product(["dev", "test"], ["audio", "feats"])
    return [f"{name}.{training}.{kind}.csv" for name, kind in every if name not in sets or kind not in kinds]
