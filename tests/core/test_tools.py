"""A result is stale after a change of the programs or libraries that made it, and a stored one still opens."""

import csv
import json
import os
import sys

import pytest
from core_helpers import contents, lmsenh, read, voice, write, write_tables

from lmsenh.asr.kaldi.installation import kaldi_programs
from lmsenh.asr.registry import recogniser_class
from lmsenh.jobs.records import RECORD, why_stale
from lmsenh.jobs.step import Step
from lmsenh.runtime import source_code
from lmsenh.runtime.source_code import library_versions


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on PATH, in front of those before it."""

    def install(name, text, folder="bin", shell="/bin/sh"):
        path = write_tables(tmp_path / folder, **{name: f"#!{shell}\n{text}\n"}) / name
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}:{os.environ['PATH']}")
        return path

    return install


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Makes a library's metadata give another version."""

    def upgrade(name):
        write_tables(tmp_path / f"site/{name}-999.dist-info", METADATA=f"Name: {name}\nVersion: 999\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        source_code._version.cache_clear()

    yield upgrade
    source_code._version.cache_clear()


@pytest.fixture
def calls(tmp_path):
    write(tmp_path / "calls/a.wav", voice(0.5)).with_suffix(".txt").write_text("good day")
    return tmp_path / "calls"


def compared(calls, command):
    """The WER of the input."""
    options = "--jobs=1", "--methods=wiener", "--measures=si_sdr", f"--recogniser=command:{command} {{in}}"
    data = write_tables(calls.with_name("data"), text="a good day\n")
    write_tables(data, **dict.fromkeys(["wav_scp", "spk1_scp"], f"a {calls}/a.wav\n"))
    assert lmsenh("compare", *options, data, calls.with_name("out")) == 0
    with calls.with_name("out").joinpath("exp/report/results.csv").open() as file:
        return next(float(row["value"]) for row in csv.DictReader(file) if row["measure"] == "wer")


def test_a_recogniser_on_path_is_heard_again_after_an_edit(calls, install, tmp_path):
    install("listen", "echo good day")
    assert compared(calls, "env A=1 listen") == 0
    install("listen", "echo good")
    assert "made with another listen" in why_stale(tmp_path / "out/exp/asr/clean")
    assert compared(calls, "env A=1 listen") == 50


def test_a_comparison_keeps_all_results_of_a_replaced_recording(calls, install, tmp_path):
    install("listen", 'if [ "$(wc -c <"$1")" -gt 10000 ]; then echo good day; else echo good; fi')
    assert compared(calls, "listen") == 0
    names = "exp/enhanced/wiener/test:wav/a.wav", "exp/report:results.csv", "exp/scores/wiener:test.clean.audio.txt"
    before = [(tmp_path / "out" / name.replace(":", "/")).read_bytes() for name in names]
    write(calls / "a.wav", voice(0.3))
    assert compared(calls, "listen") == 50
    assert [(tmp_path / "out" / name.replace(":", "/.backup/1/")).read_bytes() for name in names] == before


@pytest.mark.parametrize("options", [[], ["--data-dir"]])
@pytest.mark.parametrize("folder", ["bin", "newer"])
def test_an_enhancer_on_path_runs_again_once_it_is_edited_or_shadowed(calls, install, tmp_path, options, folder):
    command = "enhance", "--outside", "denoise {in} {out}", calls, tmp_path / "out", *options
    install("denoise", 'cp "$1" "$2"')
    assert lmsenh(*command) == lmsenh(*command, "--check") == 0
    install("denoise", f'cp {write(tmp_path / "silence.wav", 0 * voice(0.5))} "$2"', folder)
    assert lmsenh(*command, "--check") == 3 and lmsenh(*command) == 0
    assert [read(path).any() for path in (tmp_path / "out").rglob("a.wav")] == [False]


def test_a_file_that_a_wildcard_matches_counts(calls, tmp_path):
    weights = write(tmp_path / "weights/1.wav", voice(0.5))
    command = "enhance", "--outside", f"cp {weights.parent}/*.wav {{out}} # {{in}}", calls, tmp_path / "out"
    assert lmsenh(*command) == 0
    write(weights, 0 * voice(0.5))
    assert lmsenh(*command) == 0 and not read(tmp_path / "out/a.wav").any()


def test_what_a_python_program_imports_counts_too(calls, install, upgrade, tmp_path):
    command = "enhance", "--outside", "denoise {in} {out}", calls, tmp_path / "out", "--data-dir"
    text = "import shutil, sys, settings\nshutil.copy(*sys.argv[1:])\ndef unused():\n    import jinja2"
    write_tables(install("denoise", text, shell=sys.executable).parent, **{"settings.py": ""})
    assert lmsenh(*command) == 0
    upgrade("jinja2")
    assert "made with jinja2" in why_stale(tmp_path / "out")
    write_tables(tmp_path / "bin", **{"settings.py": "GAIN = 2"})
    source_code._read.cache_clear()
    assert "code that has changed since (settings)" in why_stale(tmp_path / "out")
    assert why_stale(tmp_path / "out", is_model=True) is None


def test_a_program_in_wav_scp_counts_wherever_it_was_last_found(calls, install, tmp_path, monkeypatch):
    path, data = os.environ["PATH"], write_tables(tmp_path / "data", wav_scp="a fetch a |\n")
    program = install("fetch", f"cat {calls}/a.wav")
    assert lmsenh("enhance", "wiener", data, tmp_path / "out") == 0
    monkeypatch.setenv("PATH", path)
    assert why_stale(tmp_path / "out") is None
    program.write_text("#!/bin/sh\nfalse")
    assert f"{data} has changed" in why_stale(tmp_path / "out")


@pytest.mark.parametrize("name", ["kaldi", "kaldi:"])
@pytest.mark.parametrize("part", ["bin/gmm-est", "bin/latgen-faster-mapped", "lib/libkaldi-gmm.so"])
def test_a_new_kaldi_is_noticed(install, tmp_path, name, part):
    for program in "gmm-est", "latgen-faster-mapped":
        install(program, "")
    write_tables(tmp_path / "lib", **{"libkaldi-gmm.so": "5.5"})
    assert recogniser_class(name).programs("") == kaldi_programs()
    programs = [one for one in kaldi_programs() if part.partition("/")[2] in one]
    Step(tmp_path / "out", "recogniser", {}, [], lambda work: None, programs=programs).run()
    assert why_stale(tmp_path / "out") is None
    (tmp_path / part).write_text("5.6")
    assert f"made with another {part[4:]}" in why_stale(tmp_path / "out")


def test_only_a_library_that_the_code_imports_makes_a_result_stale(calls, upgrade, tmp_path, capsys):
    command, out = ("enhance", "wiener", calls, tmp_path / "out", "--data-dir"), tmp_path / "out"
    assert lmsenh(*command) == 0
    made = os.listdir(out / ".lmsenh/done/enhance")
    for library in "matplotlib", "tqdm":
        upgrade(library)
    assert why_stale(out) is None
    upgrade("soxr")
    assert lmsenh(*command, "--check") == 3 and "and 999 is installed now" in capsys.readouterr().out
    assert lmsenh(*command) == lmsenh(*command, "--check") == 0
    assert os.listdir(out / ".lmsenh/done/enhance") != made and not (out / ".backup").exists()


@pytest.mark.parametrize(
    ("module", "library"),
    [
        ("measures.pesq", "pesq"),
        ("measures.dnsmos", "speechmos"),
        ("asr.sphinx", "pocketsphinx"),
        ("lms.method", "numba"),
    ],
)
def test_libraries_are_found_however_they_are_imported(upgrade, module, library):
    upgrade(library)
    assert library_versions([f"lmsenh.{module}"])[library] == "999"


def test_a_record_without_libraries_stands_and_learns_them(calls, upgrade, tmp_path):
    command, out = ("enhance", "wiener", calls, tmp_path / "out", "--data-dir"), tmp_path / "out"
    assert lmsenh(*command) == 0
    before, record = contents(out), json.loads((out / RECORD).read_text())
    released = "settings", "paths", "modules", "result", "inputs", "code", "seen", "files"
    (out / RECORD).write_text(json.dumps({name: record[name] for name in released}))
    assert why_stale(out) is None and lmsenh(*command) == 0 and contents(out) == before
    upgrade("numpy")
    assert "made with numpy" in why_stale(out)
