"""The table of ingredients reaches into the method by name, so a change there could leave a row meaningless."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile
import soxr

ROOT = Path(__file__).resolve().parents[2]


def test_each_ingredient_that_is_taken_out_changes_the_result(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import ingredients

    noisy = soundfile.read(ROOT / "tests/stored/noisy.wav")[0][:, 0]
    narrow = soxr.resample(soxr.resample(noisy, 16000, 4000), 4000, 16000)
    found = []
    monkeypatch.setattr(ingredients, "drawn", lambda *_: None)
    monkeypatch.setattr(
        ingredients, "quality", lambda method, _: method and found.append(method.enhance(np.float32(narrow[:, None])))
    )
    ingredients.run(Namespace(model=ROOT / "tests/stored/v1/lms", data=None, utterances=1))
    assert len({result.audio.tobytes() + result.features.tobytes() for result in found}) == len(ingredients.WITHOUT)
