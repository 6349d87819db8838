"""Train a Kaldi recogniser in a directory: features, transcripts, then the rounds of `kaldi_train` as jobs."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmsenh.asr import kaldi_lang, kaldi_train
from lmsenh.asr.features import read_features
from lmsenh.asr.inputs import Speech
from lmsenh.asr.language import Language
from lmsenh.asr.recogniser import Recogniser
from lmsenh.errors import InputError
from lmsenh.io.ark import write_ark
from lmsenh.io.atomic import write_text
from lmsenh.io.folder import UNKNOWN_SPEAKER
from lmsenh.io.tables import write_table
from lmsenh.jobs.launch import launch
from lmsenh.jobs.runner import Runner, progress_bar
from lmsenh.jobs.task import Output, Task

WORK = "work"
_MONOPHONE_FRAMES = 100_000  # of the shortest utterances, which a flat start aligns best and fastest
_FRAMES_A_PHONE = 3


@dataclass(frozen=True)
class KaldiSettings:
    leaves: int  # 0: from the amount of speech
    gaussians: int
    passes: int
    speaker_dependent: bool


class Extraction(Task):
    """Write a batch's features, under keys that any Kaldi table can hold, and return each utterance's frames."""

    def run(self, item: Any, output: Output) -> list[int]:
        features = [read_features(entry) for entry in item["entries"]]
        archive = output(f"{WORK}/{item['number']}.feats")
        write_ark(archive, ((_name(item["number"], index), frames) for index, frames in enumerate(features)))
        return [len(frames) for frames in features]


def _name(batch: int, index: int) -> str:
    return f"{batch}-{index:06}"


def train(runner: Runner, speech: Speech, language: Language, settings: KaldiSettings, out: Path) -> Recogniser:
    """Leave tree, final.mdl, HCLG.fst, words.txt and the speakers' models in `out`, which the caller owns."""
    work = out / WORK
    batches = speech.batches(lambda utterance: utterance.speaker if settings.speaker_dependent else "")
    counts = runner.map(Extraction, None, batches, out, "features", "batch")
    frames = sum(map(sum, counts.values()))
    shards: list[int] = []
    by_speaker: dict[str, list[int]] = {}
    for batch in batches:
        if _write_transcripts(
            work, batch.value, counts[batch.key], speech, language, _MONOPHONE_FRAMES / max(frames, 1)
        ):
            shards.append(batch.value["number"])
            by_speaker.setdefault(batch.value["group"], []).append(shards[-1])
    if not shards:
        raise InputError(f"{speech.path}: no utterance has words and is long enough for them")
    for name, content in kaldi_lang.lang_files(language).items():
        write_text(work / "lang" / name, content)

    leaves, gaussians = kaldi_train.default_size(frames, settings.leaves, settings.gaussians)
    speakers = sorted(by_speaker.keys() - {UNKNOWN_SPEAKER}) if settings.speaker_dependent else []
    models = {speaker: f"speaker{number}.mdl" for number, speaker in enumerate(speakers, 1)}
    fixed_grammar = isinstance(language.model, list)
    with progress_bar("Kaldi", kaldi_train.rounds(settings.passes, bool(models)), "round") as bar:

        def run(name: str, tasks: Iterable[str]) -> None:
            _run_tasks(runner, list(tasks), work, out / "log", name)
            bar.update()

        kaldi_train.compile_lang(run, fixed_grammar)
        kaldi_train.train_monophones(run, shards, min(gaussians // 4, 1000), settings.passes)
        kaldi_train.train_triphones(run, shards, leaves, gaussians, settings.passes)
        if models:
            kaldi_train.adapt_to_speakers(run, {models[speaker]: by_speaker[speaker] for speaker in speakers})
        kaldi_train.make_graph(run)
    for name in ["tree", "final.mdl", "HCLG.fst", "lang/words.txt", *models.values()]:
        (work / name).replace(out / Path(name).name)
    shutil.rmtree(work)
    kind = "speaker-dependent triphone" if models else "triphone"
    size = f"up to {leaves} states and {gaussians} Gaussians, {frames / 6000:.0f} min of training speech"
    description = f"Kaldi {kind} GMM-HMM ({size}), {language.description}"
    return Recogniser("kaldi", description, fixed_grammar, models)


def _write_transcripts(
    work: Path, batch: Mapping[str, Any], frames: list[int], speech: Speech, language: Language, share: float
) -> bool:
    """Write N.text, and N.short with the shortest `share` of its frames. False if no utterance can be aligned."""
    numbers, texts, lengths = kaldi_lang.word_numbers(language), {}, {}
    for index, entry in enumerate(batch["entries"]):
        words, name = speech.texts[entry["key"]], _name(batch["number"], index)
        phones = sum(max(map(len, language.lexicon.get(word, [()]))) or 1 for word in words)
        if 0 < _FRAMES_A_PHONE * phones <= frames[index]:
            texts[name] = " ".join(str(numbers.get(word, kaldi_lang.UNKNOWN)) for word in words)
            lengths[name] = frames[index]
        else:
            print(f"Not trained on: {entry['key']} has {len(words)} words in {frames[index]} frames", file=sys.stderr)
    short, room = {}, share * sum(lengths.values())
    for name in sorted(lengths, key=lengths.__getitem__):
        if room > 0:
            short[name], room = texts[name], room - lengths[name]
    write_table(work / f"{batch['number']}.text", texts)
    write_table(work / f"{batch['number']}.short", short)
    return bool(texts)


def _run_tasks(runner: Runner, tasks: list[str], work: Path, logs: Path, name: str) -> None:
    assert runner.cmd
    enter = f"(cd {shlex.quote(str(work.absolute()))}"
    scripts = ["\n".join([enter, *tasks[job :: runner.jobs], ")"]) for job in range(min(runner.jobs, len(tasks)))]
    launch(runner.cmd, scripts, logs, name)
