from functools import cache

import pytest
from core_helpers import lmsenh
from voices import write_voices

from lmsenh.methods import MODEL_FREE


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_voices(tmp_path_factory.mktemp("corpus"), 12, 2)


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
