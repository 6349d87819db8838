"""Synthetic speech for the demo: two Piper voices speak the corpus, and a third the dev and test sentences."""

import argparse
import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice
from tqdm import tqdm

from lmsenh.dsp import RATE
from lmsenh.dsp.samples import resample
from lmsenh.errors import InputError
from lmsenh.io.audio.files import write_audio
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.jobs.work import progress_bar
from lmsenh.protocols.signals import at_level, seeded
from lmsenh.recipe.corpus import Entry, add_corpus_arguments, write_cmu_lexicon, write_set
from lmsenh.runtime.program import run_main

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
SETS = {"train": ("train", ["ljspeech", "john"]), "dev": ("dev_clean", ["cori"]), "test": ("test_clean", ["cori"])}
PAUSE = RATE // 4  # before and after the words
ROOM_TONE = -50  # dB: no recording has digital silence in its pauses


def load_voice(name: str) -> PiperVoice:
    try:
        model, config = (hf_hub_download("rhasspy/piper-voices", VOICES[name] + end) for end in (".onnx", ".onnx.json"))
    except OSError as error:
        raise InputError(f"cannot download the voice {name} from huggingface.co: {error}") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(1)  # a voice draws random numbers as it speaks
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_bytes())))


def speak(voice: PiperVoice, sentences: dict[Path, str], progress: tqdm) -> None:
    for path, sentence in sentences.items():
        spoken = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        audio = at_level(np.pad(resample(spoken[:, None], voice.config.sample_rate, RATE)[:, 0], PAUSE))
        write_audio(path, audio + at_level(seeded(path.stem).normal(size=len(audio)), ROOM_TONE), RATE)
        progress.update()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    parser.add_argument("--sentences", type=Path, required=True, help="lines of: train|dev|test sentence")


def run(args: argparse.Namespace) -> int:
    print("The demo's speech is synthetic, spoken by Piper voices.")
    lines = list(read_lines(args.sentences))
    folder = args.downloads / f"speech-{hashlib.sha256(repr(lines).encode()).hexdigest()[:8]}"
    entries: dict[str, list[Entry]] = {name: [] for name in SETS}
    scripts: dict[str, dict[Path, str]] = {voice: {} for voice in VOICES}
    for number, line in lines:
        name, _, sentence = line.partition(" ")
        if name not in SETS or not (words := re.findall("[A-Z']+", sentence.upper())):
            raise InputError(f"{args.sentences}, line {number}: expected train, dev or test, and then a sentence")
        voices = SETS[name][1]
        voice = voices[number % len(voices)]
        path = folder / f"{voice}-{number:03}.wav"
        entries[name].append(Entry(path.stem, voice, path, " ".join(words)))
        scripts[voice][path] = sentence

    # A voice's sentences share one stream of random numbers, so it speaks all of them or none.
    jobs = [(load_voice(voice), script) for voice, script in scripts.items() if not all(map(Path.exists, script))]
    with (
        progress_bar("speak", sum(len(script) for _, script in jobs), "utt", bool(jobs)) as progress,
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(lambda job: speak(job[0], job[1], progress), jobs))
    write_cmu_lexicon(args.data / "local/lexicon.txt", (entry.text for entry in entries["train"]))
    for name, (directory, _) in SETS.items():
        write_set(args.data / directory, entries[name])
    return 0


if __name__ == "__main__":
    raise SystemExit(run_main(add_arguments, run))
