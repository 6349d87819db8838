import importlib
import subprocess
from pathlib import Path

import pytest

from lmsenh.runtime.program import run_main

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def local():
    """Import a module of local/ as its scripts do."""

    def load(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(ROOT / "local")
            return importlib.import_module(name)

    return load


@pytest.fixture
def prepare(local, tmp_path, capsys):
    """Run a script of stage 0 into tmp_path/data, and return its status and what it said."""

    def run(name, *options):
        module = local(name)
        arguments = ["--downloads", tmp_path / "downloads", *options, tmp_path / "data"]
        status = run_main(module.add_arguments, module.run, list(map(str, arguments)))
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def recipe(tmp_path):
    """Run a recipe in tmp_path/work, and return its status and what it said."""

    def run(name, *options):
        command = [ROOT / "egs" / name / "run.sh", "--work-dir", tmp_path / "work", "--nj", "1", *options]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return result.returncode, result.stdout

    return run
