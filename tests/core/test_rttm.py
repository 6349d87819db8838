"""RTTM as diarisers write it."""

import pytest

from lmsenh import InputError, Turn, read_rttm
from lmsenh.io.kaldi.datadir import speakers_out_of_order
from lmsenh.io.sets.rttm import with_rttm

CLEAN = "SPEAKER m 1 0.50 2.07 <NA> <NA> ann <NA> <NA>\nSPEAKER m 1 2.29 1 <NA> <NA> bob <NA> <NA>\n"
TURNS = {"m": [Turn("ann", 0.5, 2.57), Turn("bob", 2.29, 3.29)]}


def saved(tmp_path, text, name="rttm"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").rstrip(),
        CLEAN.replace(" ", "\t").replace("m\t", "m   "),
        CLEAN.replace("<NA> <NA>\n", "<NA>\n"),
        CLEAN.replace(" <NA> <NA>\n", "\n"),
        "".join(reversed(CLEAN.splitlines(keepends=True))) + CLEAN,
        ";; a comment\nSPKR-INFO m 1 <NA> <NA> <NA> unknown ann <NA>\nLEXEME m 1 0.5 0.2 hello lex ann <NA>\n" + CLEAN,
        CLEAN + "SPEAKER m 1 5.000 0.000 <NA> <NA> ann <NA> <NA>\n",
    ],
)
def test_every_writers_file_gives_the_same_turns(tmp_path, text):
    assert read_rttm(saved(tmp_path, text)) == TURNS


def test_a_folder_is_all_of_its_files(tmp_path):
    for name, line in zip(("a.rttm", "b.RTTM"), CLEAN.splitlines(), strict=True):
        saved(tmp_path, line, name)
    assert read_rttm(tmp_path) == TURNS


@pytest.mark.parametrize(
    "row",
    ["m 1 0,5 2 <NA> <NA> ann", "m 1 -1 2 <NA> <NA> ann", "m 1 1 nan <NA> <NA> ann", "m 1 1 2", "my m 1 1 2 - - a - -"],
)
def test_a_bad_row_is_named(tmp_path, row):
    with pytest.raises(InputError, match="rttm, line 3: expected"):
        read_rttm(saved(tmp_path, f"{CLEAN}SPEAKER {row}\n"))


def test_a_file_without_turns_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no turns"):
        read_rttm(saved(tmp_path, "u m 0.5 2.57\n"))


def test_segments_are_named_as_gss_names_them_and_sort_as_kaldi_wants(tmp_path):
    rttm = saved(tmp_path, CLEAN + CLEAN.replace(" m ", " n ") + CLEAN.replace(" m ", " absent "))
    tables = with_rttm({"m": "/a.wav", "n": "/b.wav"}, rttm).tables
    assert list(tables["segments"].items())[:2] == [
        ("m-ann-000050_000257", "m 0.5 2.57"),
        ("m-bob-000229_000329", "m 2.29 3.29"),
    ]
    assert len(tables["segments"]) == 4 and not speakers_out_of_order(tables["utt2spk"])


@pytest.mark.parametrize("location", ["/day/m.wav", "/m.CH1.wav /m.CH2.wav", "/m.Mix-Headset.wav", "/m_U01.CH1.wav"])
def test_a_recording_is_found_by_its_files_name(tmp_path, location, caplog):
    data = with_rttm({"key": location, "other": "/m2.wav"}, saved(tmp_path, CLEAN))
    assert {one.source.location for one in data.utterances} == {location}
    assert "has no turns for other" in caplog.text


def test_names_must_agree_unless_there_is_one_of_each(tmp_path):
    assert len(with_rttm({"talk": "/talk.wav"}, saved(tmp_path, CLEAN)).utterances) == 2
    with pytest.raises(InputError, match="names the recordings m, but the audio is called a, b"):
        with_rttm({"a": "/a.wav", "b": "/b.wav"}, tmp_path / "rttm")
