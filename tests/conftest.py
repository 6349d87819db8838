"""Fixtures for what a test may lack. A user's run skips such a test; with CI=true, every skip is a failure."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from slurm_node import PROGRAMS, slurm_node

ROOT = Path(__file__).resolve().parents[1]


def pytest_configure():
    """Tests run in the environment of path.sh, and so share the steps' Kaldi, thread limits and compile cache."""
    script = '. "$0" && env -0'
    listing = subprocess.run(["bash", "-c", script, ROOT / "path.sh"], capture_output=True, check=True).stdout
    os.environ.update(os.fsdecode(entry).split("=", 1) for entry in listing.split(b"\0") if entry)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it in background jobs and their children
    daemons = "/usr/sbin"
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], daemons])


def fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped when CI=true: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


@pytest.fixture(scope="session")
def need():
    """need("ffmpeg") gives the program's path; need(module="lhotse") asks for a Python package instead."""

    def find(program=None, *, module=None):
        if module:
            return pytest.importorskip(module)
        return shutil.which(program) or pytest.skip(f"{program} is not installed")

    return find


@pytest.fixture(scope="session")
def kaldi(need):
    """The directory of Kaldi's binaries, which are on PATH."""
    return Path(need("gmm-latgen-faster")).parent


@pytest.fixture(scope="session")
def test_data():
    """The folder of real speech and noise that LMSENH_TEST_DATA names."""
    folder = os.environ.get("LMSENH_TEST_DATA", "")
    if not os.path.isdir(folder):
        pytest.skip("LMSENH_TEST_DATA names no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def slurm(need):
    """A private Slurm with two cores. SLURM_CONF leads sbatch and the launchers to it."""
    for program in PROGRAMS:
        need(program)
    with slurm_node() as config, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", config)
        yield config


@pytest.fixture(scope="session")
def piper_voices():
    """The demo's voices. Only CI downloads them; a user has them once ./run.sh has run."""
    from huggingface_hub import try_to_load_from_cache
    from recipe_helpers import script

    files = [voice + end for voice in script("demo").VOICES.values() for end in (".onnx", ".onnx.json")]
    is_cached = all(isinstance(try_to_load_from_cache("rhasspy/piper-voices", file), str) for file in files)
    if not is_cached and os.environ.get("CI") != "true":
        pytest.skip("the demo's voices are not downloaded; ./run.sh does that")


@pytest.fixture(scope="session")
def package_index():
    """For tests in which pip downloads packages. A user's run stays offline."""
    if os.environ.get("CI") != "true":
        pytest.skip("installs packages, which is done only when CI=true")
