"""`lmsenh transcribe`, with a program as the recogniser."""

from core_helpers import lmsenh, table, voice, write


def test_audio_without_transcripts_gets_a_line_an_utterance(tmp_path, capsys):
    for name, seconds in ("a", 0.5), ("b", 1):
        write(tmp_path / f"in/{name}.wav", voice(seconds))
    command = "transcribe", "--jobs", 1, tmp_path / "in", tmp_path / "out", "--recogniser"
    assert lmsenh(*command, "command:test $(wc -c <{in}) -lt 20000 || echo Long one") == 0
    assert table(tmp_path / "out/text") == {"a": "", "b": "Long one"}
    assert lmsenh(*command, "command:echo other # {in}") == 0
    assert table(tmp_path / "out/text") == {"a": "other", "b": "other"}
    assert lmsenh(*command, "kaldi") == 1
    assert "must be trained" in capsys.readouterr().err
