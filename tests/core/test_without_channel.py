"""A method can be told which utterances have no channel, as the LMS paper's was."""

import shlex

import pytest
from core_helpers import contents, lmsenh, voice, write, write_tables

HALF, WHOLE = "strength=0.5", "strength=1"


@pytest.fixture
def data(tmp_path):
    (tmp_path / "conditions.tsv").write_text("condition\tchannel\ncar\tFalse\ncar_ch\tTrue\n")
    return write_tables(
        tmp_path / "data",
        wav_scp="".join(f"{key} {write(tmp_path / f'{key}.wav', voice())}\n" for key in "ab"),
        utt2spk="a a\nb b\n",
        utt2condition="a car\nb car_ch\n",
    )


def test_the_settings_hold_only_where_the_condition_has_no_channel(data, tmp_path):
    def enhanced(name, *options):
        assert lmsenh("enhance", "logmmse", data, tmp_path / name, *options) == 0
        return list(contents(tmp_path / name).values())

    half, whole = enhanced("half", "--set", HALF), enhanced("whole", "--set", WHOLE)
    assert half != whole and enhanced("told", "--set", WHOLE, "--without-channel", HALF) == [half[0], whole[1]]
    (tmp_path / "conditions.tsv").write_text("condition\tchannel\ncar\tTrue\ncar_ch\tFalse\n")
    assert enhanced("told", "--set", WHOLE, "--without-channel", HALF) == [whole[0], half[1]]


@pytest.mark.parametrize("lost", ["conditions.tsv", "data/utt2condition"])
def test_a_missing_table_is_named(data, tmp_path, capsys, lost):
    (tmp_path / lost).unlink()
    assert lmsenh("enhance", "logmmse", data, tmp_path / "out", "--without-channel", HALF) == 1
    assert lost.split("/")[-1] in capsys.readouterr().err


def test_a_file_has_no_condition(data, tmp_path, capsys):
    assert lmsenh("enhance", "logmmse", tmp_path / "a.wav", tmp_path / "out.wav", "--without-channel", HALF) == 1
    assert "data directory" in capsys.readouterr().err


def test_a_variants_own_settings_hold_in_every_condition(capsys):
    lines = ["told lms --without-channel 'channel=false iterations=4'", "once told --set iterations=1"]
    fixed = "--mix=true --baseline= --preset=default --external= --protocol=aurora --recogniser=none --trainings=clean"
    assert lmsenh("plan", *(f"--system={line}" for line in lines), "--methods=told,once", *shlex.split(fixed)) == 0
    expected = "without_channel_of=([told]='channel=false iterations=4' [once]=channel=false"
    assert expected in capsys.readouterr().out
