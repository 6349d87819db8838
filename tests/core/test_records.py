"""What makes a result stale: its settings, the content of its inputs, and its code."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
from core_helpers import ROOT, lmsenh, read, snr, voice, write, write_tables

from lmsenh.jobs.contents import fingerprint
from lmsenh.jobs.records import why_stale
from lmsenh.jobs.step import Step
from lmsenh.runtime.source_code import code_fingerprints


def copying(source, result, settings):
    def make(work):
        work.output(result.name).write_text(source.read_text())

    return Step(result, "copy", settings, [source], make, is_file=True)


def test_a_step_says_what_changed(tmp_path):
    source, result = tmp_path / "source", tmp_path / "source.csv"
    source.write_text("1")
    step = copying(source, result, {"beam": 9})
    assert (step.check(), step.run(), step.run()) == ("has not been made", True, False)
    source.write_text("1")
    assert step.check() is why_stale(result) is None and not step.run()
    assert copying(source, result, {"beam": 10}).check() == "was made with other settings"
    result.write_text("edited")
    assert step.check() is None and f"{result} has changed" in why_stale(result)
    source.write_text("2")
    assert step.check() == "was made from data that has changed since" and f"{source} has changed" in why_stale(result)


def test_audio_is_known_by_its_content(tmp_path, capsys):
    first, out = write(tmp_path / "in/a.wav", voice(0.2)), tmp_path / "out"
    assert lmsenh("enhance", "wiener", first.parent, out, "--data-dir") == 0
    made = (out / "wav/a.wav").stat().st_mtime_ns
    write(first, voice(0.2))
    assert lmsenh("enhance", "wiener", first.parent, out, "--data-dir", "--check") == 0
    write(tmp_path / "in/b.wav", voice(0.1))
    assert lmsenh("enhance", "wiener", first.parent, out, "--data-dir", "--check") == 3
    assert capsys.readouterr().out == "was made from data that has changed since\n"
    assert lmsenh("enhance", "wiener", first.parent, out, "--data-dir") == 0
    assert (out / "wav/a.wav").stat().st_mtime_ns == made


@pytest.mark.parametrize("manifest", ['{"audio_filepath": "a.wav"}\n' * 2, '{"name": "corpus"}', '[{"id": 1}]'])
def test_a_folder_with_a_manifest_of_its_own_is_known_by_its_audio(tmp_path, manifest):
    write(tmp_path / "in/a.wav", voice(0.1)).with_name("manifest.json").write_text(manifest)
    Step(tmp_path / "out", "model", {}, [tmp_path / "in"], lambda work: None).run()
    assert why_stale(tmp_path / "out") is None
    write(tmp_path / "in/b.wav", voice(0.1))
    assert "in has changed" in why_stale(tmp_path / "out")


class Checkout:
    """A copy of the package that a researcher edits."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT / "lmsenh", folder / "lmsenh", ignore=shutil.ignore_patterns("__pycache__"))

    def append(self, file, text):
        with (self.folder / "lmsenh" / file).open("a") as stream:
            stream.write(f"\n{text}\n")

    def python(self, *words, **environment):
        command = [sys.executable, "-B", *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr
        return done.stdout + done.stderr

    def lmsenh(self, *words):
        return self.python("-m", "lmsenh", *words, "--jobs", 1)


def test_an_edit_makes_stale_just_the_results_of_that_code(model, corpus, tmp_path):
    checkout, audio = Checkout(tmp_path), write(tmp_path / "in/a.wav", voice(0.3)).parent
    train, enhance = (
        ("train", "lms", corpus, model("lms"), "--set=gaussians=16"),
        ("enhance", model("lms"), audio, "out"),
    )
    assert lmsenh(*enhance[:3], tmp_path / "out", "--data-dir") == 0
    for file in ("report/page.py", "dolphin/method.py", "method/registry.py", "cli/enhance.py"):
        checkout.append(file, "EDITED = 1")
    checkout.append("lms/method.py", '# a comment\n"""A docstring."""')
    assert checkout.lmsenh(*enhance, "--data-dir", "--check") == ""
    [environment] = (tmp_path / "lmsenh/lms").rglob("environment.py")
    checkout.append(environment, "EDITED = 1")
    assert "code that has changed since (lmsenh.lms." in checkout.lmsenh(*enhance, "--data-dir", "--check")
    assert checkout.lmsenh(*train, "--check") == ""
    checkout.append("dsp/gmm.py", "EDITED = 1")
    assert "(lmsenh.dsp.gmm)" in checkout.lmsenh(*train, "--check")


def test_an_edit_of_a_method_changes_its_output(tmp_path):
    checkout, audio = Checkout(tmp_path), write(tmp_path / "in/a.wav", voice(1)).parent
    checkout.lmsenh("enhance", "wiener", audio, "out", "--data-dir")
    before = (tmp_path / "out/wav/a.wav").read_bytes()
    checkout.append("baselines/baseline.py", "Baseline.enhance = lambda self, audio, _: Enhanced(audio[:, 0])")
    assert "up to date" not in checkout.lmsenh("enhance", "wiener", audio, "out", "--data-dir")
    assert (tmp_path / "out/wav/a.wav").read_bytes() != before


def test_the_manual_s_new_method_works_as_shown(tmp_path):
    section = (ROOT / "docs/architecture.md").read_text().split("### Adding a method")[1]
    checkout, noisy = Checkout(tmp_path), write(tmp_path / "in/a.wav", voice(1))
    checkout.append("quieter.py", textwrap.dedent(re.search(r"```python\n(.*?)```", section, re.S)[1]))
    table, line = tmp_path / "lmsenh/method/registry.py", re.search(r'Add `(".*?")` to `MODEL_FREE`', section)[1]
    table.write_text(table.read_text().replace("MODEL_FREE = {", f"MODEL_FREE = {{{line},"))
    checkout.lmsenh("enhance", "quieter", "in", "out", "--set", "gain=0.25")
    assert snr(read(noisy) / 4, read(tmp_path / "out/a.wav")) > 30


def test_a_compiled_loop_follows_a_constant_of_another_file(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.append("constant.py", "STEP = 4")
    loop = (
        "from lmsenh.constant import STEP\nfrom lmsenh.dsp.kernels import kernel\n@kernel\ndef step():\n    return STEP"
    )
    checkout.append("loop.py", loop)

    def run():
        return checkout.python("-c", "from lmsenh.loop import step; print(step())", NUMBA_CACHE_DIR=str(tmp_path / "c"))

    assert run().startswith("4\nCompiling")
    assert run() == "4\n"
    checkout.append("constant.py", "STEP = 8")
    assert run().startswith("8\n")


def test_a_script_s_code_is_all_that_it_imports_from_beside_it(tmp_path):
    files = {
        "prepare.py": "import os, beside\ndef run():\n    try:\n        pass\n    finally:\n        from mine import a",
        "beside.py": "from lmsenh.dsp import mel",
        "mine/__init__.py": "",
        "mine/a.py": "from .b import thing",
        "mine/b.py": "",
        "unused.py": "",
    }
    (tmp_path / "mine").mkdir()
    write_tables(tmp_path, **files)
    found = code_fingerprints([str(tmp_path / "prepare.py")])
    assert list(found)[1:] == ["beside", "lmsenh.dsp", "lmsenh.dsp.mel", "mine", "mine.a", "mine.b"]


def test_stage_0_runs_again_after_an_edit_of_its_script(tmp_path):
    script = "import os, sys, beside\nos.makedirs(sys.argv[-1] + '/test', exist_ok=True)"
    write_tables(tmp_path, **{"mine.py": script, "beside.py": "", "list": "a"})

    def prepare(*options):
        call = ["--downloads=.", "data/test", "data", "mine.py", f"--speech={tmp_path}/list"]
        return subprocess.run([ROOT / "steps/prepare.sh", *options, *call], cwd=tmp_path).returncode

    for edited in ("mine.py", "beside.py", "list"):
        assert prepare() == prepare("--check") == 0
        (tmp_path / edited).write_text((tmp_path / edited).read_text() + "\nEDITED = 1")
        assert prepare("--check") == 3


def test_an_output_of_format_1_is_used_until_its_input_changes(tmp_path, capsys):
    audio, out = write(tmp_path / "a.wav", voice(0.2)), tmp_path / "out"
    data = write_tables(tmp_path / "data", wav_scp=f"a {audio}\n")
    old = write(out / "wav/a.wav", voice(0.2) / 2)
    write_tables(out, wav_scp=f"a {old}\n")

    def stamped(path):
        times = [path.stat().st_size, path.stat().st_mtime_ns, path.stat().st_ctime_ns]
        return fingerprint([{"wav.scp": {"a": path}, "utt2spk": {"a": "unknown"}}, [[path, 0.0, -1.0, -1, times]]])

    settings = {"method": "wiener", "model": None, "model_fingerprint": None, "settings": {}, "speaker": None}
    stamp = {"directory": str(out), "settings": settings, "files": {str(data): stamped(audio), str(out): stamped(old)}}
    write_tables(out / ".lmsenh", **{"stamp.json": json.dumps(stamp), "kind-data": ""})
    item = {"files": {"wav/a.wav": [old.stat().st_size, old.stat().st_mtime_ns]}, "value": {}}
    write_tables(out / ".lmsenh/done/enhance", **{"a.json": json.dumps(item)})

    assert why_stale(out) is None
    assert lmsenh("enhance", "wiener", data, out, "--check") == 0
    assert "earlier release" in capsys.readouterr().err
    assert lmsenh("enhance", "logmmse", data, out, "--check") == 3
    first = old.read_bytes()
    write(audio, voice(0.3))
    assert f"{data} has changed" in why_stale(out)
    assert lmsenh("enhance", "wiener", data, out) == 0
    assert why_stale(out) is None and (out / ".backup/1/wav/a.wav").read_bytes() == first


def test_a_step_takes_its_options_from_a_file_too(tmp_path):
    write(tmp_path / "in/a.wav", voice(0.2))
    (tmp_path / "conf").write_bytes(b'\xef\xbb\xbf# mine\r\nnj=1 cmd="missing.pl --mem 1G"  # the queue\r\n')
    step = [ROOT / "steps/enhance.sh", "--config", "conf", "wiener", "in", "out"]
    assert "launcher missing.pl" in subprocess.run(step, cwd=tmp_path, capture_output=True, text=True).stderr
    subprocess.run([step[0], "--cmd", "run.py", "--output_channels=one", *step[1:]], cwd=tmp_path, check=True)
