"""A toy language that a GMM-HMM learns in seconds, and the recogniser's steps as functions."""

import csv
import os
import random
import shlex
import shutil
import subprocess
from pathlib import Path

from core_helpers import write_tables
from miniature import put_wav, speak

ROOT = Path(__file__).resolve().parents[1]
# A word that begins another, and spellings that mean something to a shell, to HTML or to CSV.
LEXICON = {"GO": "g o", "GOAL": "g o l", "$(ÉTÉ)": "e t", "<b>,": "b i", "LET": "l e t", "BIG": "b i g"}


def sentences(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(list(LEXICON), k=3)) for _ in range(count)]


def write_speech(folder, texts, speakers=("ann", "bob")):
    keys = [f"{speakers[index % len(speakers)]}-{index:02}" for index in range(len(texts))]
    for key, text in zip(keys, texts, strict=True):
        put_wav(folder / f"{key}.wav", speak(key, " ".join(LEXICON.get(word, "z") for word in text.split()), 1200))
    return write_tables(
        folder,
        wav_scp="".join(f"{key} {folder / key}.wav\n" for key in keys),
        text="".join(f"{key} {text}\n" for key, text in zip(keys, texts, strict=True)),
        utt2spk="".join(f"{key} {key[:3]}\n" for key in keys),
    )


def write_language(folder, **files):
    lexicon = "".join(f"{word} {phones}\n" for word, phones in LEXICON.items())
    return write_tables(folder, **{"lexicon.txt": lexicon} | {n.replace("_", "."): text for n, text in files.items()})


def run_step(name, *words, error=None, **options):
    """Run steps/asr/NAME.sh. It must succeed, or fail with `error` in its message."""
    command = [ROOT / "steps/asr" / f"{name}.sh", "--nj", "1", *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == (1 if error else 0) and "Traceback" not in result.stderr, result.stderr
    assert (error or "") in result.stderr
    return result


def counted(program, folder, monkeypatch, before=""):
    """Put a script in front of a program on PATH. It runs `before`, in which $calls counts this call too.

    Returns a function that tells the calls since it was last asked.
    """
    real, calls = shutil.which(program), folder / f"{program}.calls"
    script, log = folder / "bin" / program, shlex.quote(str(calls))
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(
        f'#!/bin/bash\nprintf . >>{log}; calls=$(wc -c <{log})\n{before}\nexec {shlex.quote(real)} "$@"\n'
    )
    script.chmod(0o755)
    calls.touch()
    monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("KALDI_ROOT", raising=False)  # path.sh would put it first
    which = shutil.which  # the records see the real program, or the script would count as another Kaldi
    monkeypatch.setattr(shutil, "which", lambda name, *more: real if name == program else which(name, *more))
    totals = [0]

    def new_calls():
        totals.append(calls.stat().st_size)
        return totals[-1] - totals[-2]

    return new_calls


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def error_rate(path):
    table = rows(path)
    errors = sum(int(row[kind]) for row in table for kind in ("sub", "del", "ins"))
    return 100 * errors / sum(int(row["words"]) for row in table)
