"""Real kills, a full disk and rival runs: nothing looks complete, nothing is left running, nothing is done twice."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from core_helpers import ROOT, contents, lmsenh, table, voice, write, write_tables
from processes import is_running, wait_until

from lmsenh.errors import InputError
from lmsenh.jobs.launch import launch
from lmsenh.jobs.records import why_stale

COUNT = 6
# Treats its words as Kaldi's launchers do, and like run.pl passes no signal on to its jobs.
CRUDE_LAUNCHER = """
last=${1#JOB=1:} log=$2 line=${*:3} pids=() status=0
for job in $(seq "$last"); do
  bash -c "( ${line//JOB/$job} ) >${log//JOB/$job} 2>&1" & pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || status=1; done
exit $status
"""


class Gated:
    """A data directory whose commands note each run. The last two wait, with their process ids known, until opened."""

    def __init__(self, base):
        self.base, self.data, self.out = base, base / "data", base / "out JOB's $x"
        (base / "crude").write_text(CRUDE_LAUNCHER)
        lines = []
        for index in range(COUNT):
            audio = write(base / f"{index}.wav", voice(0.9 - index / 10))  # the heaviest is done first
            wait = f"echo $PPID $$ >>{base}/pids; until [ -d {base}/open ]; do sleep 0.05; done;" * (index >= COUNT - 2)
            lines.append(f"u{index} echo u{index} >>{base}/runs; {wait} cat {audio} |\n")
        write_tables(self.data, wav_scp="".join(lines))

    def start(self, *options):
        command = [sys.executable, "-m", "lmsenh", "enhance", "wiener", self.data, self.out, "--jobs", "2", *options]
        return subprocess.Popen(command, cwd=self.base, stderr=subprocess.PIPE, text=True, start_new_session=True)

    def words(self, name):
        return (self.base / name).read_text().split() if (self.base / name).exists() else []

    def wait_at_the_gate(self):
        wait_until(lambda: len(self.words("pids")) == 4)

    def open(self):
        (self.base / "open").mkdir(exist_ok=True)


@pytest.fixture
def gated(tmp_path):
    gated = Gated(tmp_path)
    yield gated
    gated.open()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    gated = Gated(tmp_path_factory.mktemp("expected"))
    gated.open()
    assert lmsenh("enhance", "wiener", gated.data, gated.out) == 0
    return contents(gated.out)


@pytest.mark.parametrize(
    ("cmd", "victim", "number"),
    [
        (None, "group", signal.SIGINT),
        (None, "driver", signal.SIGKILL),
        (None, "job", signal.SIGKILL),
        ("run.py", "group", signal.SIGINT),
        ("run.py", "job", signal.SIGKILL),
        ("bash crude", "driver", signal.SIGTERM),
        ("bash crude", "group", signal.SIGKILL),
    ],
)
def test_a_killed_run_leaves_nothing_behind_and_resumes(gated, expected, cmd, victim, number):
    process = gated.start(*(["--cmd", cmd] if cmd else []))
    gated.wait_at_the_gate()
    pids = [int(pid) for pid in gated.words("pids")]
    for pid in {"group": [-process.pid], "driver": [process.pid], "job": pids[::2]}[victim]:
        os.kill(pid, number)
    assert process.wait(60) != 0
    wait_until(lambda: not any(map(is_running, pids)), 20)
    assert "Traceback" not in process.communicate()[1]
    assert not (gated.out / "wav.scp").exists() and why_stale(gated.out)
    gated.open()
    (gated.base / "runs").unlink()
    assert lmsenh("enhance", "wiener", gated.data, gated.out) == 0
    assert gated.words("runs") == ["u4", "u5"]
    assert contents(gated.out) == expected
    assert not list(gated.out.rglob(".lmsenh-tmp-*"))


def test_a_second_run_waits_for_the_first(gated, expected):
    first = gated.start()
    gated.wait_at_the_gate()
    second = gated.start()
    assert "Waiting for another run" in second.stderr.readline()
    gated.open()
    assert "up to date" in second.communicate()[1]
    first.communicate()
    assert (first.returncode, second.returncode, len(gated.words("runs"))) == (0, 0, COUNT)
    assert contents(gated.out) == expected


def test_more_jobs_than_utterances_through_the_step(model, tmp_path):
    for name in "ab":
        write(tmp_path / f"in/{name}.wav", voice(0.5))
    subprocess.run([ROOT / "steps/enhance_lms.sh", "--nj", "9", model("lms"), "in", "a"], cwd=tmp_path, check=True)
    assert sorted(os.listdir(tmp_path / "a/log")) == ["enhance.1.log", "enhance.2.log"]
    assert lmsenh("enhance", model("lms"), tmp_path / "in", tmp_path / "b", "--data-dir") == 0
    for pattern in ("*.wav", "feats.ark", "details.jsonl"):
        assert contents(tmp_path / "a", pattern) == contents(tmp_path / "b", pattern) != {}


def test_writes_that_fail_leave_no_partial_result(tmp_path):
    """A limit on the size of files makes writes fail as a full disk does."""
    write(tmp_path / "in/a.wav", voice(0.5))
    write(tmp_path / "in/b.wav", voice(2))

    def run(*words):
        command = [sys.executable, "-m", "lmsenh", "enhance", "wiener", *words, "--jobs", "1"]
        limit = (resource.RLIMIT_FSIZE, (30000, 30000))
        result = subprocess.run(
            command, cwd=tmp_path, preexec_fn=lambda: resource.setrlimit(*limit), stderr=subprocess.PIPE, text=True
        )
        assert result.returncode == 1 and "Traceback" not in result.stderr
        return result.stderr

    assert "b.wav: cannot be written: is the disk full?" in run("in/b.wav", "b.wav")
    assert os.listdir(tmp_path) == ["in"]
    assert f"{tmp_path}/out: cannot be written" in run("in", "out", "--data-dir")
    assert list(contents(tmp_path / "out")) == ["wav/a.wav"] and not (tmp_path / "out/wav.scp").exists()
    assert lmsenh("enhance", "wiener", tmp_path / "in", tmp_path / "out", "--data-dir") == 0
    assert list(table(tmp_path / "out/wav.scp")) == ["a", "b"]


def test_changes_are_never_answered_with_a_stale_result(model, corpus, tmp_path):
    first, second = write(tmp_path / "a.wav", voice(0.5)), write(tmp_path / "b b.wav", voice(0.5))
    command = shlex.join(["sh", "-c", shlex.join(["cat", str(second)])])
    data, out = write_tables(tmp_path / "data", wav_scp=f"a {first}\nb {command} |\n"), tmp_path / "out"
    trained = shutil.copytree(model("dolphin"), tmp_path / "model")

    def redone(*options):
        before = {path: path.stat().st_mtime_ns for path in out.glob("wav/*")}
        assert lmsenh("enhance", trained, data, out, *options) == 0
        assert why_stale(out) is None
        return "".join(sorted(path.stem for path in out.glob("wav/*") if before.get(path) != path.stat().st_mtime_ns))

    assert (redone(), redone()) == ("ab", "")
    times = first.stat()
    os.utime(write(first, -voice(0.5)), ns=(times.st_atime_ns, times.st_mtime_ns))  # the same size and date
    assert f"{data} has changed" in why_stale(out)
    assert redone() == "a"
    write(second, -voice(0.5))
    assert redone() == "b"
    os.truncate(out / "wav/a.wav", 100)
    assert redone() == "a"
    write_tables(data, text="a ONE\nb TWO\n")
    assert (redone(), table(out / "text")) == ("", {"a": "ONE", "b": "TWO"})
    assert lmsenh("train", "dolphin", corpus, trained, "--set", "gaussians=4") == 0
    assert redone() == "ab"
    write_tables(out, feats_scp="a mine.ark:2\nb mine.ark:9\n")
    assert redone() == "" and (out / "feats.scp").exists()
    assert redone("--set", "steps=0") == "ab"
    assert not (out / "feats.scp").exists() and (out / ".backup/4/feats.scp").exists()
    assert "moved or copied" in why_stale(shutil.copytree(out, tmp_path / "copy"))


def test_a_failure_shows_the_end_of_the_failed_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("crude").write_text(CRUDE_LAUNCHER)
    with pytest.raises(InputError, match=r"(?s)JOB logs/work\.2\.log:.*\nJOB 42$"):
        launch("bash crude", ["true", "seq 100; echo JOB $((6 * 7)); false | cat"], tmp_path / "JOB logs", "work")
    assert sorted(os.listdir()) == ["JOB logs", "crude"]
    with pytest.raises(InputError, match=r"launcher missing\.pl cannot be run"):
        launch("missing.pl --mem 1G", ["true"], tmp_path, "work")
