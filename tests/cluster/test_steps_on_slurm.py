"""Training and enhancement through a real Slurm give the bytes of a local run, however they are interrupted."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from processes import slurm_queue, wait_until
from voices import write_voices

STEPS = Path(__file__).resolve().parents[2] / "steps"
ON_SLURM = ["--cmd", "slurm.py --mem 1G --max-jobs-run 2"]
TRAIN = ["--set", "gaussians=16", "lms", "clean"]


def step(folder, name, *arguments):
    result = subprocess.run([STEPS / name, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr


def contents(folder, pattern):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


@pytest.fixture(scope="module")
def folder(slurm, tmp_path_factory):
    """A corpus, eight noisy utterances, and the results of a local run in one job."""
    folder = tmp_path_factory.mktemp("it's a JOB ")
    write_voices(folder / "clean", 8, 3)
    files = sorted(write_voices(folder / "audio", 8, 1, noise=0.02, seed=1).rglob("*.wav"))
    # With HOLD set, reading any of the last four hangs, so that a run is sure to be half way when it is stopped.
    waits = [""] * 4 + ["sleep ${HOLD:-0}; "] * 4
    lines = [f"u{index} {waits[index]}cat {shlex.quote(str(file))} |\n" for index, file in enumerate(files)]
    (folder / "noisy").mkdir()
    (folder / "noisy/wav.scp").write_text("".join(lines))
    step(folder, "train.sh", "--nj", "1", *TRAIN, "model")
    step(folder, "enhance.sh", "--nj", "1", "model", "noisy", "local")
    return folder


def test_training_gives_the_local_model(folder):
    step(folder, "train.sh", "--nj", "2", *ON_SLURM, *TRAIN, "slurm_model")
    assert (folder / "slurm_model/log/extract.2.log").exists()
    assert contents(folder / "slurm_model", "*.npy") == contents(folder / "model", "*.npy") != {}


@pytest.mark.parametrize("stop", ["scancel", "ctrl-c"])
def test_enhancement_stopped_half_way_resumes_to_the_local_bytes(folder, stop):
    out = folder / stop
    process = subprocess.Popen(
        [STEPS / "enhance.sh", "--nj", "2", *ON_SLURM, "model", "noisy", out],
        cwd=folder,
        env={**os.environ, "HOLD": "600"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(list(out.glob(".lmsenh/done/enhance/[!.]*"))) == 4, seconds=300)
    if stop == "scancel":
        subprocess.run(["scancel", *slurm_queue()], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)
    message = process.communicate(timeout=120)[1]
    assert process.returncode and ("The end of" if stop == "scancel" else "interrupted") in message
    wait_until(lambda: not slurm_queue())
    assert not (out / "wav.scp").exists()
    finished = {path: path.stat().st_mtime_ns for path in out.glob("wav/*.wav")}
    assert len(finished) == 4

    step(folder, "enhance.sh", "--nj", "2", *ON_SLURM, "model", "noisy", out)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert len(contents(out, "wav/*")) == 8
    for pattern in ("wav/*", "feats.ark", "details.jsonl"):
        assert contents(out, pattern) == contents(folder / "local", pattern) != {}
