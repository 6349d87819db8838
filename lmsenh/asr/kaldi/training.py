"""Train a Kaldi recogniser: the language and the features as jobs, then the rounds of `commands`."""

import logging
import math
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lmsenh.asr.features import columns
from lmsenh.asr.inputs import Speech, SpeechTask, Spoken
from lmsenh.asr.kaldi import commands
from lmsenh.asr.kaldi.lang import UNKNOWN, lang_files, word_numbers
from lmsenh.asr.kaldi.rounds import run_rounds
from lmsenh.asr.language import load_language
from lmsenh.asr.recogniser import Summary, Training
from lmsenh.errors import InputError
from lmsenh.io.atomic import Output, atomic, write_text
from lmsenh.io.kaldi.ark import write_ark
from lmsenh.io.kaldi.tables import write_table
from lmsenh.io.sets.folder import UNKNOWN_SPEAKER
from lmsenh.jobs.files import SCRATCH
from lmsenh.jobs.task import Item, Task
from lmsenh.jobs.utterances import estimated_seconds
from lmsenh.jobs.work import Work, balance

SHARD_SECONDS = 300
ONE_JOB_FRAMES = 360_000  # up to this, aligning all the speech takes less time than waiting in a queue
_MIN_SHARDS = 4  # so that a small set's features are still made in parallel
_MONOPHONE_FRAMES = 100_000  # of the shortest utterances, which a flat start aligns best and fastest
_FRAMES_A_PHONE = 3


class Shard(NamedTuple):
    """Utterances that share an archive. In it, they have keys that any Kaldi table can hold."""

    number: int
    speaker: str  # of all of them, if the training is speaker-dependent
    keys: list[str]

    def kaldi_keys(self) -> list[str]:
        return [f"{self.number}-{index:06}" for index in range(len(self.keys))]


class WriteLanguage(Task):
    """Write lang/. In the result, `words` gives each word's number and the phones of its longest pronunciation."""

    def run(self, item: Any, output: Output) -> dict[str, Any]:
        folder, sentences = item
        language = load_language(Path(folder), sentences)
        for name, content in lang_files(language).items():
            write_text(output(f"{SCRATCH}/lang/{name}"), content)
        words = {
            word: (number, max(map(len, language.lexicon[word]))) for word, number in word_numbers(language).items()
        }
        return {"description": language.description, "choices": language.choices, "words": words}


class WriteFeatures(SpeechTask):
    """Write N.feats, and return each utterance's number of frames."""

    def run(self, item: Any, output: Output) -> dict[str, int]:
        shard = Shard(*item)
        features = [self.speech.spoken[key].features()[:, columns(self.settings["c0"])] for key in shard.keys]
        write_ark(output(f"{SCRATCH}/{shard.number}.feats"), zip(shard.kaldi_keys(), features, strict=True))
        return dict(zip(shard.keys, map(len, features), strict=True))


def train(work: Work, training: Training) -> Summary:
    """Leave tree, final.mdl, HCLG.fst, words.txt, the speakers' models, and LDA's final.mat."""
    speech = Speech.of(training.data, training.input)
    items = _shard_items(work, speech, training.speaker_dependent)
    language = training.run_on_language(work, WriteLanguage, list(speech.texts.values()))
    features = work.map(WriteFeatures, {**speech.settings, "c0": training.c0}, items, "features", "shard")
    frames = {key: count for shard in features.values() for key, count in shard.items()}
    total, transcripts = sum(frames.values()), _transcripts(speech, language["words"], frames)
    shards = [item.value for item in items if not transcripts.keys().isdisjoint(item.value.keys)]

    speakers = sorted({shard.speaker for shard in shards} - {UNKNOWN_SPEAKER})
    models = {speaker: f"speaker{number}.mdl" for number, speaker in enumerate(speakers, 1)}
    own_shards = {models[name]: [shard.number for shard in shards if shard.speaker == name] for name in speakers}
    leaves, gaussians = commands.default_size(total, training.leaves, training.gaussians)
    numbers, passes = [shard.number for shard in shards], training.passes
    dimension, lda = len(columns(training.c0)), training.lda
    last = commands.Triphones.on_lda(dimension // 3, passes) if lda else commands.Triphones.on_deltas(passes)
    rounds = [
        commands.compile_lang(bool(language["choices"])),
        *commands.train_monophones(numbers, dimension, min(gaussians // 4, 1000), passes),
        *commands.train_triphones(numbers, leaves, gaussians, passes),
        *(commands.train_lda(numbers, dimension // 3, leaves, gaussians, passes) if lda else ()),
        *commands.adapt_to_speakers(own_shards, last),
        commands.make_graph(last.model),
    ]
    folder = _rounds_folder(work, numbers)
    for shard in shards:
        _write_transcripts(folder, shard, transcripts, frames, _MONOPHONE_FRAMES / total)
    run_rounds(work, rounds, folder, work.jobs if total > ONE_JOB_FRAMES else 1)
    for name in ["tree", "final.mdl", "HCLG.fst", "lang/words.txt", *models.values(), *["final.mat"] * lda]:
        with atomic(work.output(Path(name).name)) as copy:
            shutil.copyfile(folder / name, copy)

    kind = "speaker-dependent triphone" if models else "triphone"
    size = f"up to {leaves} states and {gaussians} Gaussians, {total / 6000:.0f} min of training speech"
    front_end = " with LDA+MLLT" * lda + " without C0" * (not training.c0)
    description = f"Kaldi {kind} GMM-HMM{front_end} ({size}), {language['description']}"
    return Summary(description, bool(language["choices"]), language["choices"], models, c0=training.c0, lda=lda)


def _shard_items(work: Work, speech: Speech, by_speaker: bool) -> list[Item]:
    """An item for each Shard. They depend on the data alone, and not on the jobs."""
    groups: dict[str, list[Spoken]] = {}
    for one in speech.spoken.values():
        groups.setdefault(one.speaker if by_speaker else UNKNOWN_SPEAKER, []).append(one)
    items: list[Item] = []
    for speaker, members in groups.items():
        seconds = [estimated_seconds(member.source) for member in members]
        count = max(math.ceil(sum(seconds) / SHARD_SECONDS), math.ceil(_MIN_SHARDS / len(groups)))
        for indices in balance(seconds, count):
            shard = Shard(len(items) + 1, speaker, [members[index].key for index in indices])
            identities = [members[index].identity(work) for index in indices]
            items.append(Item(f"shard {shard.number}", shard, sum(seconds[index] for index in indices), identities))
    return items


def _transcripts(speech: Speech, words: Mapping[str, Sequence[int]], frames: Mapping[str, int]) -> dict[str, str]:
    """The word numbers of the utterances that can be aligned."""
    transcripts = {}
    for key, text in speech.texts.items():
        entries = [words.get(word, (UNKNOWN, 1)) for word in text]
        if 0 < _FRAMES_A_PHONE * sum(phones for _, phones in entries) <= frames[key]:
            transcripts[key] = " ".join(str(number) for number, _ in entries)
        else:
            logging.getLogger("lmsenh").warning(f"Not trained on: {key} has {len(text)} words in {frames[key]} frames")
    if not transcripts:
        raise InputError(f"{speech.path}: no utterance has words and is long enough for them")
    return transcripts


def _write_transcripts(
    folder: Path, shard: Shard, transcripts: Mapping[str, str], frames: Mapping[str, int], share: float
) -> None:
    """Write N.text, and N.short with the shortest `share` of its frames."""
    names = {key: name for key, name in zip(shard.keys, shard.kaldi_keys(), strict=True) if key in transcripts}
    short, room = {}, share * sum(frames[key] for key in names)
    for key in sorted(names, key=frames.__getitem__):
        if room > 0:
            short[names[key]], room = transcripts[key], room - frames[key]
    write_table(folder / f"{shard.number}.text", {names[key]: transcripts[key] for key in names})
    write_table(folder / f"{shard.number}.short", short)


def _rounds_folder(work: Work, shards: Sequence[int]) -> Path:
    """Named after the step's settings, inputs and code, so that no round is reused once one of them has changed."""
    folder = work.scratch / f"rounds-{work.fingerprint}"
    for other in set(work.scratch.glob("rounds-*")) - {folder}:
        shutil.rmtree(other / "done", ignore_errors=True)  # first, since the removal may be stopped half way
        shutil.rmtree(other, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    for name in ["lang", *(f"{number}.feats" for number in shards)]:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"../{name}")
    return folder
