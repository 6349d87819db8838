"""Transcripts beside the audio, as users save them."""

import pytest
from core_helpers import voice, write
from recipe_helpers import call, script

from lmsenh.errors import InputError
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.recipe.own import read_transcribed


def folder_with(folder, files):
    write(folder / "ann/a.1.wav", voice(0.1))
    for name, content in files.items():
        (folder / "ann" / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    "files",
    [
        {"a.1.txt": "Ça va,\nbien.\n".encode()},
        {"a.1.TXT": "Ça va,\r\n\r\n\tbien.".encode("utf-8-sig")},
        {"a.1.txt": "Ça va, bien.\r\n".encode("utf-16")},
        {"a.1.wav.txt": "Ça va, bien.".encode(), "a.1.txt": b"that of another file"},
        {"84-12.trans.txt": "b other\r\na.1 Ça va, bien.\r\n".encode()},
        {"text": "a.1.wav Ça va, bien.\n".encode()},
    ],
)
def test_every_form_gives_the_same_text(tmp_path, files):
    assert read_data(folder_with(tmp_path, files)).tables["text"] == {"ann-a.1": "Ça va, bien."}


def test_a_transcript_is_not_called_unused(tmp_path, caplog):
    read_data(folder_with(tmp_path, {"a.1.txt": b"", "notes.txt": b"\xff"}))
    assert caplog.text.endswith("1 file(s) hold no audio and are not used: ann/notes.txt\n")


@pytest.mark.parametrize("content", ["Ça va".encode("latin-1"), "Ca va".encode("utf-16-le")])
def test_one_that_cannot_be_read_stops_recognition_but_not_enhancement(tmp_path, content):
    assert "text" not in read_data(folder_with(tmp_path, {"a.1.txt": content})).tables
    with pytest.raises(InputError, match=r"a\.1\.txt: .* save it as UTF-8"):
        read_transcribed(tmp_path, "test")


def test_a_recipe_takes_them_as_words_for_its_lexicon(tmp_path):
    for speaker in "abc":
        write(tmp_path / f"in/{speaker}/1.wav", voice(0.1))
        (tmp_path / f"in/{speaker}/1.txt").write_text("“Twenty-two,” [coughs] he said.")
    assert call(script("own_corpus"), "--downloads", tmp_path, "--speech", tmp_path / "in", tmp_path / "data") == 0
    assert list(read_data(tmp_path / "data/test_clean").tables["text"].values()) == ["twenty two he said"]
    assert "twenty T W" in (tmp_path / "data/local/lexicon.txt").read_text()


def test_a_set_that_is_no_longer_given_is_set_aside(tmp_path, capsys):
    words = "--downloads", tmp_path, "--noisy", folder_with(tmp_path / "in", {}), tmp_path / "data"
    assert call(script("own_corpus"), *words, "--dev-noisy", folder_with(tmp_path / "dev", {})) == 0
    assert call(script("own_corpus"), *words) == 0
    assert not (tmp_path / "data/dev").exists() and (tmp_path / "data/.backup/1/dev/wav.scp").exists()
    assert "nothing will be recognised" in capsys.readouterr().out


def test_an_array_in_several_files_has_one(tmp_path, caplog):
    for channel in (1, 2):
        write(tmp_path / f"a.CH{channel}.wav", voice(0.1))
    (tmp_path / "a.txt").write_text("YES")
    assert read_data(tmp_path).tables["text"] == {"a": "YES"} and "not used" not in caplog.text
