"""Calling the scripts of a recipe, and miniature corpora for them."""

import importlib.util
import subprocess
import sys

import numpy as np
from core_helpers import ROOT, voice, write

from lmsenh.runtime.program import run_main

GRID_CODES = [code for name in ("dev", "test") for code in (ROOT / f"egs/grid/{name}.list").read_text().split()]


def script(name):
    """The module local/<name>.py, loaded anew."""
    spec = importlib.util.spec_from_file_location(f"local_{name}", ROOT / f"local/{name}.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def call(module, *words):
    return run_main(module.add_arguments, module.run, list(map(str, words)))


def shell(*words, status=0, cwd=ROOT):
    """Run a program, and return all that it printed."""
    done = subprocess.run(list(map(str, words)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    return done.stdout


def hiss(seconds=2.0, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * 16000))


def write_speakers(folder, speakers=3, utterances=1):
    for speaker in range(speakers):
        for number in range(utterances):
            write(folder / f"s{speaker}/u{number}.wav", voice(1.5) + 0.01 * hiss(1.5, 100 * speaker + number))
    return folder


def write_an4(root, suffix="wav"):
    """Five training speakers, of whom the last is held out, and a test speaker."""
    for part, folder, speakers in (("train", "an4_clstk", "abcde"), ("test", "an4test_clstk", "z")):
        names = [f"an{number}-f{speaker}-b" for number, speaker in enumerate(speakers)]
        for number, name in enumerate(names):
            audio = voice(1.5) + 0.01 * hiss(1.5, number)
            write(root / f"wav/{folder}/{name.split('-')[1]}/{name}.{suffix}", audio)
        (root / "etc").mkdir(exist_ok=True)
        (root / f"etc/an4_{part}.transcription").write_text("".join(f"<s> YES NO </s> ({name})\n" for name in names))
    (root / "etc/an4.dic").write_text("NO  N OW\nYES  Y EH S\nYES(2)  Y AE S\n")
    return root


def write_room(path, azimuths=(270, 350, 0, 45), rate=16000):
    """Responses that are pure delays: both ears at once from ahead, and the second ear later from elsewhere."""
    import h5py

    responses = np.zeros((len(azimuths), 2, 64))
    for response, azimuth in zip(responses, azimuths, strict=True):
        response[0, 20] = response[1, 20 + (0 if azimuth == 0 else 2 if azimuth == 350 else 8)] = 1
    with h5py.File(path, "w") as sofa:
        sofa["Data.IR"], sofa["Data.SamplingRate"] = responses, [rate]
        sofa["SourcePosition"] = [(azimuth, 0, 1.5) for azimuth in azimuths]
        sofa["SourcePosition"].attrs["Type"] = np.bytes_("spherical")
    return path
