"""The protocol and the measure of docs/architecture.md, added to a copy of the package exactly as the page says."""

import csv
import os
import re
import shutil
import subprocess
import sys

import pytest
from core_helpers import ROOT, write
from recipe_helpers import hiss, write_speakers

from lmsenh.recipe.noise import noise_types, write_noise

MIX = "mix --jobs 1 --protocol crossed --snr 0,10 --conditions data/conditions.tsv clean data/noise data/test"
MEASURE = "measure --jobs 1 data/test exp/measures/unprocessed/test.csv"


def follow_the_manual(root):
    pattern = r"Write `(\S+)`:\n\n```python\n(.*?)```\n\nAdd a line to `(\w+)` in `(\S+)`:\n\n```python\n(.*?)```"
    recipes = re.findall(pattern, (ROOT / "docs/architecture.md").read_text(), re.S)
    assert len(recipes) == 2
    for module, code, table, registry, line in recipes:
        (root / module).write_text(code)
        edit(root / registry, f"{table} = {{\n", f"{table} = {{\n{line}")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def lmsenh(root, words):
    command, environment = [sys.executable, "-m", "lmsenh", *words.split()], os.environ | {"PYTHONPATH": str(root)}
    return subprocess.run(
        command, cwd=root, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "lmsenh", root / "lmsenh", ignore=shutil.ignore_patterns("__pycache__"))
    follow_the_manual(root)
    write_speakers(root / "clean", 1)
    write_noise(root / "data/noise", noise_types(write(root / "fan.wav", hiss())))
    for words in (MIX, MEASURE, "report --name trial --protocol crossed ."):
        assert (done := lmsenh(root, words)).returncode == 0, done.stdout
    return root


def test_the_new_measure_is_reported_in_the_new_protocol_s_conditions(root):
    with (root / "exp/report/results.csv").open() as file:
        values = {
            row["condition"]: float(row["value"]) for row in csv.DictReader(file) if row["measure"] == "level_error"
        }
    assert values == pytest.approx({"clean": 0, "fan_0dB": 3.01, "fan_10dB": 0.41, "average": 1.14}, abs=0.1)
    assert "| System | clean | fan_0dB | fan_10dB | Average |" in (root / "exp/report/RESULTS.md").read_text()
    assert "Level error (dB), test set" in (root / "exp/report/index.html").read_text()


def test_an_edit_makes_stale_only_what_its_code_made(root):
    def is_stale():
        return [
            "level_error" in lmsenh(root, f"{MEASURE} --check").stdout,
            bool(lmsenh(root, f"{MIX} --check").returncode),
        ]

    for module in (root / "lmsenh/report").rglob("*.py"):
        module.write_text(module.read_text() + "EDITED = True\n")
    assert lmsenh(root, f"{MEASURE} --check").returncode == 0
    edit(root / "lmsenh/measures/level_error.py", "10 *", "20 *")
    assert is_stale() == [True, False]
    assert lmsenh(root, MEASURE).returncode == 0
    assert re.search(r"fan_0dB,level_error,(5\.9|6\.[01])", (root / "exp/measures/unprocessed/test.csv").read_text())
    edit(root / "lmsenh/protocols/crossed.py", "-float", "3 - float")
    assert is_stale() == [False, True]
