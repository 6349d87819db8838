from functools import cache

import numpy as np
import pytest
from core_helpers import lmsenh, voice, write
from voices import write_voices

from lmsenh.method.registry import MODEL_FREE


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The voice of the tests' inputs at other pitches, so that even a tiny model knows it for speech."""
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for index in range(12):
        write(folder / f"s{index % 2}/u{index:02}.wav", voice(2, pitch=129 + 2 * index) + rng.normal(0, 1e-4, 32000))
    return folder


@pytest.fixture(scope="session")
def model(corpus, tmp_path_factory):
    """model("lms") is what `lmsenh enhance` takes for that method."""

    @cache
    def trained(method):
        if method in MODEL_FREE:
            return method
        path, noise = tmp_path_factory.mktemp("models") / method, []
        if method == "dolphin-conv":
            noise = ["--noise", write_voices(tmp_path_factory.mktemp("noise"), 2, 2, noise=0.5)]
        assert lmsenh("train", method, corpus, path, "--set", "gaussians=16", *noise) == 0
        return path

    return trained
