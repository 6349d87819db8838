"""An old result stays until its replacement is whole, and nothing of the user's is lost."""

import errno
import fcntl
import os
import re
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from core_helpers import contents, lmsenh, read, table, voice, write, write_tables

from lmsenh.io.kaldi.edit import validate
from lmsenh.io.lock import LOCK, locked
from lmsenh.jobs.records import why_stale


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "/." not in f"/{path.relative_to(folder)}")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@contextmanager
def full_disk(limit):
    """A limit on the size of files makes writes fail as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def audio(tmp_path):
    for name, seconds in (("a", 0.8), ("b", 0.9), ("c", 2)):
        write(tmp_path / f"audio/{name}.wav", voice(seconds))
    return tmp_path / "audio"


@pytest.fixture
def data(audio, tmp_path):
    listing = "".join(f"{name} {audio}/{name}.wav\n" for name in "abc")
    return write_tables(tmp_path / "data", wav_scp=listing, text="a A\nb B\nc C\n")


@pytest.fixture
def out(data, tmp_path):
    assert lmsenh("enhance", "wiener", data, tmp_path / "out") == 0
    return tmp_path / "out"


@pytest.mark.parametrize("method", ["wiener", "logmmse"])
def test_audio_that_is_out_of_reach_costs_no_result(audio, data, out, capsys, method):
    before, away = visible(out), audio.rename(audio.with_name("unmounted"))
    assert lmsenh("enhance", method, data, out) == 1
    assert visible(out) == before
    away.rename(audio)
    assert lmsenh("enhance", "wiener", data, out) == 0
    assert "up to date" in capsys.readouterr().err


def test_a_typo_in_an_external_command_costs_no_result(data, out):
    before = visible(out)
    assert lmsenh("enhance", "--outside", "cpp- {in} {out}", data, out) == 1
    assert visible(out) == before and why_stale(out) is None


def test_a_directory_never_mixes_old_and_new_audio(audio, data, out, tmp_path):
    before = visible(out)
    (audio / "b.wav").rename(tmp_path / "b.wav")
    assert lmsenh("enhance", "logmmse", data, out) == 1
    assert visible(out) == before
    finished = {path.stat().st_mtime_ns for path in out.glob(".lmsenh/new/*.wav")}
    (tmp_path / "b.wav").rename(audio / "b.wav")
    assert lmsenh("enhance", "logmmse", data, out) == lmsenh("enhance", "logmmse", data, tmp_path / "fresh") == 0
    assert contents(out) == contents(tmp_path / "fresh")
    assert finished == {(out / f"wav/{name}.wav").stat().st_mtime_ns for name in "ac"}
    assert not (out / ".backup").exists()


def test_a_full_disk_costs_no_result(data, out):
    before = visible(out)
    with full_disk(30000):
        assert lmsenh("enhance", "logmmse", data, out) == 1
    assert visible(out) == before


@pytest.mark.parametrize("failing", ["features.npy", "manifest.json", "record.json"])
def test_a_full_disk_costs_no_model(model, corpus, tmp_path, monkeypatch, failing):
    old, replace = shutil.copytree(model("lms"), tmp_path / "model"), type(tmp_path).replace
    before = visible(old)

    def replace_unless_full(path, target):
        if target.name.endswith(failing):
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "replace", replace_unless_full)
        assert lmsenh("train", "lms", corpus, old, "--set", "gaussians=8") == 1
    assert visible(old) == before
    assert lmsenh("train", "lms", corpus, old, "--set", "gaussians=8") == lmsenh("info", old) == 0
    assert visible(old) != before


def test_a_model_that_needs_no_audio_leaves_none_of_the_earlier_one(corpus, tmp_path):
    for preset, count in (("paper", 1), ("default", 0)):
        assert lmsenh("train", "lms", corpus, tmp_path / "model", "--preset", preset, "--set", "gaussians=8") == 0
        assert len(list(tmp_path.rglob("*audio*"))) == count
    assert not list(tmp_path.rglob("*shard*"))


def test_a_full_disk_costs_no_table(data):
    write_tables(data, text=f"c {'WORD ' * 2000}\na A\nb B\n")
    before = visible(data)
    with full_disk(5000):
        assert lmsenh("data", "fix", data) == 1
    assert visible(data) == before


def test_every_edit_of_a_table_is_kept(data, out):
    for edit, method in enumerate(["logmmse", "wiener", "wiener", "klt"]):
        if edit != 2:
            write_tables(out, text=f"a EDIT {edit}\nb B\nc C\n")
        assert lmsenh("enhance", method, data, out) == 0
    assert [text[:8] for text in contents(out / ".backup", "text").values()] == [b"a EDIT 0", b"a EDIT 1", b"a EDIT 3"]


def test_the_result_of_a_removed_utterance_is_set_aside(audio, data, out):
    before = contents(out)
    write_tables(data, wav_scp=f"a {audio}/a.wav\n", text="a A\n")
    assert lmsenh("enhance", "wiener", data, out) == 0
    assert list(validate(out).tables["wav.scp"]) == ["a"] and list(contents(out / "wav")) == ["a.wav"]
    assert contents(out / ".backup/1") == {name: before[name] for name in ("wav/b.wav", "wav/c.wav")}


def test_the_result_of_a_removed_file_is_set_aside(audio, tmp_path, capsys):
    out = tmp_path / "out"
    assert lmsenh("enhance", "wiener", audio, out) == 0
    before = visible(out)
    (audio / "b.wav").unlink()
    assert lmsenh("enhance", "wiener", audio, out) == 0
    assert contents(out) == {"a.wav": before["a.wav"], "c.wav": before["c.wav"], ".backup/1/b.wav": before["b.wav"]}
    assert ".backup/1/b.wav" in capsys.readouterr().err


def test_a_bad_file_in_a_folder_keeps_its_result_and_holds_back_no_other(audio, tmp_path):
    out = tmp_path / "out"
    assert lmsenh("enhance", "wiener", audio, out) == 0
    before = visible(out)
    (audio / "b.wav").write_text("not audio")
    assert lmsenh("enhance", "logmmse", audio, out) == 1
    assert [name for name, content in sorted(visible(out).items()) if content == before[name]] == ["b.wav"]


@pytest.mark.parametrize(("options", "name"), [([], "a.wav"), (["--data-dir"], "wav/a.wav")])
@pytest.mark.parametrize("new", ["a.wav", "a.flac"])
def test_a_new_recording_under_an_old_name_keeps_the_first_one_s_result(audio, tmp_path, capsys, options, name, new):
    out, results = tmp_path / "out", []
    for pitch in 140, 170, 200:
        for old in audio.glob("a.*"):
            old.unlink()
        write(audio / (new if results else "a.wav"), voice(0.8, pitch=pitch))
        assert lmsenh("enhance", "wiener", audio, out, *options) == 0
        results.append((out / name).read_bytes())
    assert contents(out / ".backup") == {f"1/{name}": results[0], f"2/{name}": results[1]}
    assert len(set(results)) == 3 and f"{out}/.backup/2/" in capsys.readouterr().err


def test_a_result_outlives_a_bad_recording_and_a_failed_run_under_its_name(audio, tmp_path):
    out = tmp_path / "out"
    assert lmsenh("enhance", "wiener", audio, out) == 0
    first = (out / "a.wav").read_bytes()
    (audio / "a.wav").write_text("still being copied")
    assert lmsenh("enhance", "wiener", audio, out) == 1
    write(audio / "a.wav", voice(0.3))
    assert lmsenh("enhance", "logmmse", audio, out) == 0
    assert contents(out / ".backup") == {"1/a.wav": first}


def test_a_replaced_utterance_keeps_its_transcript_too_unless_a_recipe_rebuilds(audio, data, out):
    before = visible(out)
    write(audio / "a.wav", voice(0.3))
    write_tables(data, text="a NEW\nb B\nc C\n")
    assert lmsenh("enhance", "wiener", data, out) == 0
    kept = visible(out / ".backup/1")
    assert {"wav/a.wav", "text"} <= kept.keys() and kept.items() <= before.items() and "wav/b.wav" not in kept
    write(audio / "a.wav", voice(0.4))
    assert lmsenh("enhance", "wiener", data, out, "--rebuild") == 0
    assert len(read(out / "wav/a.wav")) == 6400 and not (out / ".backup/2").exists()


def test_other_segments_under_old_keys_keep_the_first_results(audio, tmp_path):
    for start in 0, 1:
        data = write_tables(tmp_path / "cut", wav_scp=f"c {audio}/c.wav\n", segments=f"turn c {start} {start}.5\n")
        assert lmsenh("enhance", "wiener", data, tmp_path / "out") == 0
    assert len(set(contents(tmp_path / "out").values())) == 2


def test_a_second_folder_replaces_nothing_of_the_first(audio, tmp_path, capsys):
    out, other = tmp_path / "out", write(tmp_path / "other/d.wav", voice(0.2)).parent
    assert lmsenh("enhance", "wiener", audio, out) == lmsenh("enhance", "wiener", other, out) == 0
    before = visible(out)
    assert sorted(before) == ["a.wav", "b.wav", "c.wav", "d.wav"]
    write(other / "a.wav", voice(0.1))
    assert lmsenh("enhance", "wiener", other, out) == 1
    assert f"was made from {audio}/a.wav" in capsys.readouterr().err and visible(out) == before
    assert lmsenh("enhance", "wiener", audio.rename(tmp_path / "renamed"), out) == 0
    assert visible(out) == before and not (out / ".backup").exists()
    assert lmsenh("enhance", "wiener", other, out, "--overwrite") == 0
    assert len(read(out / "a.wav")) == 1600 and contents(out / ".backup") == {"1/a.wav": before["a.wav"]}


def test_a_run_that_waits_reads_its_tables_afterwards(audio, data, out):
    command = [sys.executable, "-m", "lmsenh", "enhance", "logmmse", data, out, "--jobs", "1"]
    with locked(out):
        waiting = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another run" in waiting.stderr.readline()
        write_tables(data, text="a EDITED\nb B\nc C\n")
    waiting.communicate()
    assert table(out / "text")["a"] == "EDITED" and why_stale(out) is None


def while_held(folder, name, *commands):
    """Start the commands, let them go when all wait for the lock, and return their statuses."""
    with locked(folder, name):
        runs = [
            subprocess.Popen([sys.executable, "-m", "lmsenh", *words], stderr=subprocess.PIPE, text=True)
            for words in commands
        ]
        assert all("Waiting for another run" in run.stderr.readline() for run in runs)
    for run in runs:
        run.communicate()
    return [run.returncode for run in runs]


def test_of_two_commands_with_one_file_the_second_is_refused(audio, tmp_path):
    out = tmp_path / "out/one.wav"
    statuses = while_held(out.parent, out.name, *(["enhance", "wiener", audio / f"{one}.wav", out] for one in "ab"))
    assert sorted(statuses) == [0, 1] and len(read(out)) == [12800, 14400][statuses.index(0)]
    assert os.listdir(out.parent) == ["one.wav"]


def test_of_two_commands_with_one_folder_both_results_are_kept(audio, tmp_path):
    out = tmp_path / "out"
    assert while_held(out, "", *(["enhance", one, audio, out, "--jobs=1"] for one in ("wiener", "logmmse"))) == [0, 0]
    assert len(set(contents(out, "a.wav").values())) == 2


@pytest.mark.parametrize("has_flock", [True, False])
def test_a_lock_has_one_holder_at_a_time(tmp_path, monkeypatch, has_flock):
    if not has_flock:
        monkeypatch.setattr(fcntl, "flock", unsupported)
        monkeypatch.setattr("lmsenh.io.lock._POLL_SECONDS", 0.001)
    count = write_tables(tmp_path, count="0") / "count"

    def add(_):
        with locked(tmp_path, "count"):
            count.write_text(str(int(count.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(200)))
    assert count.read_text() == "200" and os.listdir(tmp_path) == ["count"]


def unsupported(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")


def test_steps_work_on_a_file_system_without_flock(data, out, tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", unsupported)
    for folder in (tmp_path / "new", tmp_path / "new", out):
        assert lmsenh("enhance", "logmmse", data, folder) == 0
    assert np.array_equal(read(tmp_path / "new/wav/a.wav"), read(out / "wav/a.wav"))
    with locked(out):
        assert lmsenh("lock", out, "true") == 1
    if not (child := os.fork()):
        with locked(out):
            os._exit(0)
    os.waitpid(child, 0)
    assert (out / f"{LOCK}.holder").is_symlink() and lmsenh("lock", out, "true") == 0
    assert not list(out.glob(f"{LOCK}*"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_command_runs_once_for_each_recording_and_job(audio, tmp_path, jobs):
    commands = {
        kind: "".join(f"r{n} echo {kind}{n} >>{tmp_path}/runs; cat {audio}/c.wav |\n" for n in range(6))
        for kind in "ws"
    }
    segments = "".join(f"u{at}-{n} r{n} {at / 2} {at / 2 + 0.3}\n" for at in range(4) for n in range(6))
    data = write_tables(tmp_path / "piped", wav_scp=commands["w"], spk1_scp=commands["s"], segments=segments)
    assert lmsenh("enhance", "wiener", data, tmp_path / "out", "--jobs", jobs) == 0
    runs = (tmp_path / "runs").read_text().split()
    assert len(set(runs)) == 12 and max(map(runs.count, runs)) <= jobs
    (tmp_path / "runs").unlink()
    write_tables(data, segments=re.sub(r"u(.)-(.)", r"u\2-\1", segments))
    assert lmsenh("train", "vts", data, tmp_path / "model", "--set", "gaussians=2", "--jobs", jobs) == 0
    runs = (tmp_path / "runs").read_text().split()
    assert max(map(runs.count, runs)) <= 2 * jobs  # for the durations, and for the features
