"""Data directories as users save them, and the tools for them."""

import subprocess
import tempfile
from pathlib import Path

import pytest
from core_helpers import ROOT, contents, lmsenh, table, write_tables
from hypothesis import given, settings
from hypothesis import strategies as st

from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi import tables
from lmsenh.io.kaldi.datadir import Utterance, read_data, write_data
from lmsenh.io.kaldi.edit import validate

CLEAN = {
    "wav_scp": "r1 /audio/my file.wav\nr2 sox 'a  b.flac' -t wav - |\n",
    "segments": "a-1 r1 0 1.5\na-2 r1 1.5 -1\nb-1 r2 0.25 4\n",
    "utt2spk": "a-1 a\na-2 a\nb-1 b\n",
    "spk2utt": "a a-1 a-2\nb b-1\n",
    "text": "a-1 CAFÉ <b> $(X)\na-2\nb-1 TWO WORDS\n",
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: "".join(line.replace(" ", "\t", 1) for line in text.splitlines(True)),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\t\n "),
    "no last newline": lambda text: text[:-1],
    "unsorted": lambda text: "".join(reversed(text.splitlines(True))),
}
fuzz = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def test_a_clean_directory(tmp_path):
    assert validate(write_tables(tmp_path, **CLEAN)).utterances == [
        Utterance("a-1", Source("/audio/my file.wav", 0, 1.5), "a"),
        Utterance("a-2", Source("/audio/my file.wav", 1.5, -1), "a"),
        Utterance("b-1", Source("sox 'a  b.flac' -t wav - |", 0.25, 4), "b"),
    ]


@pytest.mark.parametrize("habit", SAVED)
def test_saving_habits_change_nothing_and_can_be_fixed(tmp_path, habit):
    clean = write_tables(tmp_path / "clean", **CLEAN)
    saved = write_tables(tmp_path / "saved", **{name: SAVED[habit](text) for name, text in CLEAN.items()})
    assert read_data(saved).tables == read_data(clean).tables
    assert lmsenh("data", "validate", saved) == (habit != "tabs")
    before = contents(saved, "*")
    assert lmsenh("data", "fix", saved) == 0
    assert contents(saved / ".backup/1", "*") == before
    assert all((saved / name).read_bytes() == data for name, data in contents(clean, "*").items())


@pytest.mark.parametrize("missing", ["spk2utt", "utt2spk"])
def test_either_table_of_speakers_is_enough(tmp_path, missing):
    write_tables(tmp_path, **{name: text for name, text in CLEAN.items() if name != missing})
    assert [utterance.speaker for utterance in read_data(tmp_path).utterances] == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": "a-1 X\n\na-2 Y\na-1 Z\n"}, "text, line 4: duplicate key a-1, first on line 1"),
        ({"text": "a-1 X\nb-1 Y\n"}, "text: has no entry for a-2, from .*segments, line 2"),
        ({"utt2dur": "a-1 1\na-2 1\n"}, "utt2dur: has no entry for b-1, from .*segments, line 3"),
        ({"utt2dur": "a-1 1\na-2 1,5\nb-1 1\n"}, "utt2dur, line 2: expected a positive number"),
        ({"text": CLEAN["text"] + "c-1 X\n"}, "text, line 4: c-1 is not in"),
        ({"wav_scp": "r1 /a.wav\n"}, "wav.scp: has no entry for r2, from .*segments, line 3"),
        ({"wav_scp": "r1 /a.wav\nr2\n"}, "wav.scp, line 2: nothing follows"),
        ({"utt2spk": "a-1 Ann Lee\n"}, "utt2spk, line 1: expected one speaker"),
        ({"segments": "a-1 r1 2 1\n"}, "segments, line 1: expected seconds"),
        ({"segments": "a-1 r1 0 nan\n"}, "segments, line 1: expected seconds"),
        ({"segments": "a-1 r1 0\n"}, "segments, line 1: expected `recording start end"),
        ({"segments": ""}, "segments: lists no utterances"),
        ({"text": CLEAN["text"].encode("utf-16")}, "text: not UTF-8"),
        ({"text": CLEAN["text"].encode("cp1252")}, "text: not UTF-8"),
        ({"utt2spk": CLEAN["utt2spk"].encode("utf-16-le")}, "utt2spk, line 1: .*UTF-8"),
    ],
)
def test_faults_are_named_with_file_and_line(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_data(write_tables(tmp_path, **CLEAN | change))


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_LINE", 100)
    with pytest.raises(InputError, match="line 2: longer than the limit"):
        read_data(write_tables(tmp_path, wav_scp="a a.wav\nb " + "x" * 200))


def test_a_folder_of_audio(tmp_path):
    names = ["ann/a b.WAV", "ann/a_b.flac", "ann/day 2/c.mp3", "top.ogg", "notes.txt", "ann/._c.wav", ".git/x.wav"]
    for name in [*names, "enhanced/.lmsenh/lock", "enhanced/top.wav"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "ann/loop").symlink_to(tmp_path)
    assert [(one.key, one.speaker, one.source.location) for one in read_data(tmp_path).utterances] == [
        (key, speaker, str(tmp_path / name))
        for key, speaker, name in zip(
            ["ann-a_b", "ann-a_b-2", "ann-day_2-c", "top"], ["ann", "ann", "ann", "unknown"], names, strict=False
        )
    ]


def test_a_folder_without_audio_says_what_was_looked_for(tmp_path):
    with pytest.raises(InputError, match=r"neither a wav\.scp nor audio files \(\.wav \.flac"):
        read_data(tmp_path)


SCRAPS = st.sampled_from([*" \t\r\n|\0\ufeff\xa0\x85\u2028-.", "", "a-1", "r2", "-1", "1e999", "٣", "a-2 b\n"])
EDITS = st.tuples(st.sampled_from(sorted(CLEAN)), st.integers(0, 60), st.integers(0, 9), SCRAPS | st.text(max_size=3))


@fuzz
@given(st.lists(EDITS, min_size=1, max_size=3), st.sampled_from(["", "utt2spk", "segments"]))
def test_any_edit_gives_a_message_or_tables_that_survive_writing(edits, missing):
    texts = dict(CLEAN)
    for name, start, length, scrap in edits:
        texts[name] = texts[name][:start] + scrap + texts[name][start + length :]
    with tempfile.TemporaryDirectory() as folder:
        try:
            data = read_data(write_tables(Path(folder, "a"), **{k: v for k, v in texts.items() if k != missing}))
        except InputError as error:
            assert folder in str(error)
            return
        write_data(Path(folder, "b"), data.tables)
        again = read_data(Path(folder, "b"))
        assert (again.tables, again.utterances) == (data.tables, data.utterances)


@fuzz
@given(st.lists(st.text("a/.%~-2Eé ", min_size=1) | st.text(min_size=100), min_size=2, max_size=2, unique=True))
def test_ids_become_distinct_plain_file_names(keys):
    first, second = map(file_name, keys)
    assert first != second
    assert "/" not in first and first[0] not in ".-" and len(first.encode()) <= 200


def test_fix_drops_what_a_table_lacks_and_keeps_relative_paths(tmp_path):
    write_tables(tmp_path, **CLEAN | {"text": "a-2 X\na-2 X\nc-1 Y\n", "wav_scp": "r1 one.wav\nr2 two.wav\n"})
    subprocess.run([ROOT / "utils/fix_data_dir.sh", tmp_path], check=True)
    assert [table(tmp_path / name) for name in ("wav.scp", "spk2utt")] == [{"r1": "one.wav"}, {"a": "a-2"}]
    assert lmsenh("data", "validate", tmp_path) == 0


def test_validate_names_speakers_out_of_order_and_bad_audio(tmp_path, capsys):
    write_data(tmp_path, {"wav.scp": {"s1_a": "x", "s10_a": "y"}, "utt2spk": {"s1_a": "s1", "s10_a": "s10"}})
    assert lmsenh("data", "validate", tmp_path) == 1
    assert "s10_a sorts before s1_a" in capsys.readouterr().err
    assert lmsenh("data", "validate", "--audio", write_tables(tmp_path, **CLEAN)) == 1
    assert "a-2: /audio/my file.wav: no such file" in capsys.readouterr().err


def test_subsets_combine_to_the_whole(tmp_path, capsys):
    data = write_tables(tmp_path / "data", **CLEAN, speakers="a\n", keys="b-1 X\n", typo="\nb-2\n")
    assert lmsenh("data", "subset", "--spk-list", data / "speakers", data, tmp_path / "a") == 0
    assert lmsenh("data", "subset", "--utt-list", data / "keys", data, tmp_path / "b") == 0
    assert list(table(tmp_path / "b/wav.scp")) == ["r2"]
    assert lmsenh("data", "combine", tmp_path / "both", tmp_path / "b", tmp_path / "a") == 0
    assert validate(tmp_path / "both").tables == read_data(data).tables
    assert lmsenh("data", "subset", "--count", 2, data, tmp_path / "a") == 0
    assert len(validate(tmp_path / "a").utterances) == 2
    assert lmsenh("data", "subset", "--utt-list", data / "typo", data, tmp_path / "c") == 1
    assert "typo, line 2: b-2 is not in" in capsys.readouterr().err
    assert lmsenh("data", "subset", "--count", 1, tmp_path / "a", data) == 1
    assert len(read_data(data).utterances) == 3


def test_combine_mixes_segments_with_whole_files_and_refuses_clashes(tmp_path, capsys):
    data, whole = write_tables(tmp_path / "a", **CLEAN), write_tables(tmp_path / "b", wav_scp="c /c.wav\n")
    assert lmsenh("data", "combine", tmp_path / "both", data, whole) == 0
    assert read_data(tmp_path / "both").source("c") == Source("/c.wav")
    assert "not every directory has them: text" in capsys.readouterr().out
    assert lmsenh("data", "combine", tmp_path / "both", data, write_tables(whole, wav_scp="r1 /c.wav\n")) == 1
    assert "r1 has another value" in capsys.readouterr().err


def test_split_balances_durations_within_one_speaker(tmp_path):
    segments = "".join(f"u{index} r 0 {seconds}\n" for index, seconds in enumerate([9, 1, 2, 3, 3]))
    assert lmsenh("data", "split", write_tables(tmp_path, wav_scp="r /a.wav\n", segments=segments), 2) == 0
    assert [list(table(tmp_path / f"split2/{part}/utt2spk")) for part in (1, 2)] == [["u0"], ["u1", "u2", "u3", "u4"]]
