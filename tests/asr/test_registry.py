"""What run.sh asks of the table of recognisers."""

import pytest

from lmsenh.asr.registry import is_trainable, resolve
from lmsenh.errors import InputError


def test_auto_is_the_first_that_is_installed(kaldi, monkeypatch):
    assert resolve("auto") == "kaldi" and is_trainable("auto")
    monkeypatch.setenv("PATH", "")
    assert resolve("auto") == "pocketsphinx" and not is_trainable("auto") and resolve("kaldi") == "kaldi"


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="kaldi, pocketsphinx"):
        resolve("htk")
