"""Progress bars are for a terminal, and stay out of logs."""

import sys

import pytest
from core_helpers import lmsenh, voice, write


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_bar_is_shown_on_a_terminal_alone(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    for name in "a", "b":
        write(tmp_path / f"in/{name}.wav", voice())
    assert lmsenh("enhance", "wiener", tmp_path / "in", tmp_path / "out") == 0
    messages = capsys.readouterr().err
    assert ("2/2" in messages, "\r" in messages) == (is_terminal, is_terminal)
