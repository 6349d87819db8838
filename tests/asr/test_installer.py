"""utils/install_kaldi.sh in a copy of the scripts, with a stand-in for conda. CI also runs it with the real one."""

import os
import shutil
import subprocess

import pytest
from asr_helpers import ROOT

CONDA = """#!/bin/bash
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin" && printf '#!/bin/bash\\n' >"$2/bin/gmm-latgen-faster" && chmod +x "$2/bin/gmm-latgen-faster"
exit "${STATUS:-0}"
"""


@pytest.fixture
def install(tmp_path):
    for name in ("path.sh", "utils/parse_options.sh", "utils/conda_create.sh", "utils/install_kaldi.sh"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "readlink", "grep", "uname", "cksum", "mkdir", "rm", "chmod"):
        os.symlink(shutil.which(name), tmp_path / "bin" / name)
    (tmp_path / "conda").write_text(CONDA)
    (tmp_path / "conda").chmod(0o755)

    def run(**variables):
        environment = {"PATH": str(tmp_path / "bin")} | variables
        return subprocess.run([tmp_path / "utils/install_kaldi.sh"], env=environment, capture_output=True, text=True)

    return run


def test_without_an_installer_the_choices_are_named(install):
    result = install()
    assert result.returncode == 1 and "micromamba, mamba and conda" in result.stderr


def test_a_failed_install_leaves_nothing_and_a_finished_one_is_kept(install, tmp_path):
    assert install(CONDA_EXE=str(tmp_path / "conda"), STATUS="3").returncode == 3
    assert not os.listdir(tmp_path / "tools")
    assert "installed in" in install(CONDA_EXE=str(tmp_path / "conda")).stdout
    assert "installed already" in install().stdout


def test_the_users_kaldi_wins(install, tmp_path):
    subprocess.run([tmp_path / "conda", "--prefix", tmp_path / "own"], check=True)
    assert str(tmp_path / "own") in install(KALDI_ROOT=str(tmp_path / "own")).stdout
    assert not (tmp_path / "tools").exists()
