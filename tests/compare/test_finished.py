"""`lmsenh compare` with folders of references and of other systems' output, and what its report gives away."""

import csv
import shutil

import numpy as np
import pytest
from core_helpers import ROOT, lmsenh, voice, write, write_tables
from recipe_helpers import hiss
from scipy.signal import resample_poly

from lmsenh.errors import InputError
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.io.sets.matching import matching_audio

NAMES = ["=cmd()", "merger/take 2"]


def test_output_is_matched_aligned_and_reported_without_the_user_s_directories(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    home = tmp_path / "clients/acme"
    for number, name in enumerate(NAMES):
        clean, noise = voice(2) + 0.01 * hiss(seed=9), 0.2 * hiss(seed=number)
        write(home / f"calls/{name}.wav", clean + noise)
        write(home / f"studio/{name}.flac", clean)
        late = np.pad(resample_poly(clean + noise / 2, 3, 1), (480, 0))
        write(home / f"rival/{name.split('/')[-1]}.WAV", -late, 48000)
    shutil.copytree(ROOT / "tests/stored/v2/vts", home / "prior")
    words = "--jobs", 1, "--measures", "si_sdr", "--clean", "clients/acme/studio", "--enhanced=b=clients/acme/rival"
    words += "--methods", "clients/acme/prior:strength=0", "clients/acme/calls", "clients/out"
    assert lmsenh("compare", *words) == 0
    files = {path.name: path.read_text() for path in tmp_path.glob("clients/out/exp/report/*.*") if path.is_file()}
    rows = {row["method"]: row for row in csv.DictReader(files["results.csv"].splitlines())}
    assert float(rows["b"]["difference"]) == pytest.approx(6, abs=0.5)
    assert [row["aligned"] for row in rows.values()] == ["0", "0", "2"]
    note = "b was aligned before the signal measures, as its output was 10 ms late in 2 and inverted in 2 of 2"
    assert all(note in text for text in (capsys.readouterr().out, files["index.html"], files["results.tex"]))
    assert "--methods MODEL:strength=0 --enhanced b=DIR --measures si_sdr --clean CLEAN DATA OUT" in files["RESULTS.md"]
    private = "clients", "acme", "calls", "studio", "rival", "merger", tmp_path.name
    assert not [(name, word) for name, text in files.items() for word in private if word in text]
    assert "\n'=cmd(),si_sdr," in (tmp_path / "clients/out/exp/measures/b/test.csv").read_text()

    (home / "rival/take 2.WAV").unlink()
    assert lmsenh("compare", *words) == 1
    assert "rival: has no file for 1 of the 2 recordings: merger-take_2" in capsys.readouterr().err
    assert (tmp_path / "clients/out/exp/report/results.csv").read_text() == files["results.csv"]


def folder(path, *names):
    for name in names:
        write(path / name, np.zeros(16))
    return path


def test_a_data_directory_matches_by_id_by_file_name_or_by_segment(tmp_path):
    other = folder(tmp_path / "other", "a.flac", "y.wav", "s.wav", "unused.wav")
    data = write_tables(tmp_path / "data", wav_scp="a /x.wav\nb /y.mp3\n")
    assert matching_audio(read_data(data), other) == {"a": f"{other}/a.flac", "b": f"{other}/y.wav"}
    assert matching_audio(read_data(write_tables(data, segments="s a 0 1\n")), other) == {"s": f"{other}/s.wav"}


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [(["a.wav"], ["a.wav", "a.flac"], "have one name"), (["x/a.wav", "y/a.wav"], ["a.wav"], "no file for 2")],
)
def test_a_match_is_never_guessed(tmp_path, ours, theirs, message):
    with pytest.raises(InputError, match=message):
        matching_audio(read_data(folder(tmp_path / "ours", *ours)), folder(tmp_path / "theirs", *theirs))
