"""The manual's new recogniser, added to a copy of the package exactly as the page says."""

import os
import re
import shutil
import subprocess
import sys

from asr_helpers import ROOT, error_rate
from core_helpers import table, write_tables


def test_a_recogniser_is_one_module_and_one_line(test_data, tmp_path):
    section = (ROOT / "docs/architecture.md").read_text().split("### Adding a recogniser")[1]
    module, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    new_file, registry = (tmp_path / name for name in re.findall(r"`(lmsenh/\S+\.py)`", section)[:2])
    shutil.copytree(ROOT / "lmsenh", tmp_path / "lmsenh")
    new_file.write_text(module)
    registry.write_text(registry.read_text().replace("\n}", f"\n    {line}}}", 1))

    listing = sorted((test_data / "LibriSpeech").rglob("*.trans.txt"))[0]
    path = min(listing.parent.glob("*.flac"), key=lambda path: path.stat().st_size)
    write_tables(tmp_path / "data", wav_scp=f"a {path}\n", text=f"a {table(listing)[path.stem]}\n")

    def run(*words):
        command = [sys.executable, "-P", "-m", "lmsenh", *words]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)

    run("train-asr", "--recogniser", re.search(r"--recogniser (\w+)", section)[1], "data", "local", "model")
    run("score", "--cmd", "run.py", "model", "data", "data", "scores")
    assert error_rate(tmp_path / "scores/test.clean.audio.csv") < 60
    assert "stock settings" in (tmp_path / "scores/test.clean.audio.json").read_text()
