"""`lmsenh enhance`, its outputs, and the Python interface."""

import json
import os
import subprocess
import sys

import kaldiio
import numpy as np
import pytest
import soundfile
from core_helpers import ROOT, contents, lmsenh, read, snr, table, voice, write, write_tables

from lmsenh import load
from lmsenh.io.kaldi.edit import validate
from lmsenh.runtime.compile_cache import cache_root


@pytest.fixture
def folder(tmp_path):
    for name, seconds in (("a.wav", 0.5), ("a.flac", 0.6), ("é b/it's.OGG", 0.7)):
        write(tmp_path / "in" / name, voice(seconds))
    return tmp_path / "in"


def test_help_loads_no_numerical_library():
    code = "import sys, lmsenh.cli.train, lmsenh.cli.enhance, lmsenh.cli.data; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_folder_keeps_its_tree_and_may_hold_its_output(folder):
    for _ in range(2):
        assert lmsenh("enhance", "wiener", folder, folder / "out") == 0
        lengths = {name: len(read(folder / "out" / name)) for name in contents(folder / "out")}
        assert lengths == {"a.wav.wav": 8000, "a.flac.wav": 9600, "é b/it's.wav": 11200}


def test_nothing_of_the_users_is_overwritten(folder, tmp_path, capsys):
    other = write(tmp_path / "other/a.wav", voice())
    (tmp_path / "link.wav").symlink_to(folder / "a.wav")
    before = contents(tmp_path, "*.*")
    for arguments, message in [
        ((folder / "a.wav", folder / "a.wav", "--overwrite"), "is the input"),
        ((folder / "a.wav", tmp_path / "link.wav", "--overwrite"), "is the input"),
        ((folder / "a.wav", folder), "is the input"),
        ((folder / "a.wav", other), "give --overwrite"),
        ((folder / "a.wav", other.parent), "give --overwrite"),
        ((folder, folder), "is the input"),
        ((folder, tmp_path), "holds the input"),
        ((folder, other), "is a file"),
        ((folder, other.parent), "did not write, such as a.wav"),
        ((folder, other.parent, "--data-dir"), "did not write, such as a.wav"),
    ]:
        assert lmsenh("enhance", "wiener", *arguments) == 1
        assert message in capsys.readouterr().err
    assert lmsenh("train", "lms", folder, folder) == 1
    assert contents(tmp_path, "*.*") == before
    assert lmsenh("enhance", "wiener", folder / "a.wav", other, "--overwrite") == 0
    assert len(read(other)) == 8000


def test_a_file_that_the_user_put_among_the_outputs_stays(folder, tmp_path, capsys):
    assert lmsenh("enhance", "wiener", folder, tmp_path / "out") == 0
    (tmp_path / "out/new.wav").write_text("mine")
    write(folder / "new.wav", voice())
    assert lmsenh("enhance", "logmmse", folder, tmp_path / "out") == 1
    assert "new.wav exists" in capsys.readouterr().err
    assert (tmp_path / "out/new.wav").read_text() == "mine"


def test_an_output_that_the_user_edited_is_set_aside(folder, tmp_path, capsys):
    out = tmp_path / "out"
    for edit in ("first", "second"):
        assert lmsenh("enhance", "wiener", folder, out) == 0
        (out / "a.wav.wav").write_text(edit)
    assert lmsenh("enhance", "logmmse", folder, out) == 0
    assert f"kept as {out}/.backup/2/a.wav.wav" in capsys.readouterr().err
    assert contents(out / ".backup") == {"1/a.wav.wav": b"first", "2/a.wav.wav": b"second"}
    assert len(read(out / "a.wav.wav")) == 8000


def test_an_output_that_holds_the_inputs_audio_is_refused(folder, tmp_path):
    assert lmsenh("enhance", "wiener", folder, tmp_path / "out", "--data-dir") == 0
    before = contents(tmp_path / "out")
    again = write_tables(tmp_path / "again", wav_scp=(tmp_path / "out/wav.scp").read_text())
    assert lmsenh("enhance", "logmmse", again, tmp_path / "out") == 1
    assert contents(tmp_path / "out") == before


def test_one_bad_file_is_named_and_the_rest_is_kept(folder, tmp_path, capsys):
    (folder / "0.wav").write_text("not audio")
    out = tmp_path / "out"
    assert lmsenh("enhance", "wiener", folder, out, "--data-dir") == 1
    assert f"0: {folder}/0.wav: not audio" in capsys.readouterr().err
    kept = {path: path.stat().st_mtime_ns for path in out.glob("wav/*")}
    assert len(kept) == 3 and not (out / "wav.scp").exists()
    assert lmsenh("enhance", "wiener", out, tmp_path / "next") == 1
    assert "has not finished" in capsys.readouterr().err
    (folder / "0.wav").unlink()
    assert lmsenh("enhance", "wiener", folder, out, "--data-dir") == 0
    assert {path: path.stat().st_mtime_ns for path in out.glob("wav/*")} == kept


@pytest.fixture(scope="module")
def enhanced(model, tmp_path_factory):
    """LMS's output for segments with awkward ids, at an awkward path."""
    base = tmp_path_factory.mktemp("segments")
    keys = ["s-$(touch${IFS}x)", "s-../../up", "s-<b>é"]
    data = write_tables(
        base / "data",
        wav_scp=f"r {write(base / 'noisy.wav', voice(2))}\nunused /missing.wav\n",
        spk1_scp=f"r {write(base / 'clean.wav', voice(2) / 2)}\n",
        segments=f"{keys[0]} r 0 0.5\n{keys[1]} r 0.5 1.5\n{keys[2]} r 1.5 -1\n",
        utt2spk="".join(f"{key} s\n" for key in keys),
        text="".join(f"{key}\tA  <b>\r\n" for key in keys),
        utt2condition="".join(f"{key} car\n" for key in keys),
        spk2gender="s f\n",
        cmvn_scp="s old.ark:2\n",
    )
    assert lmsenh("enhance", model("lms"), data, base / "JOB é's") == 0
    return base / "JOB é's", keys


def test_the_output_is_a_whole_data_directory(enhanced):
    out, keys = enhanced
    tables = validate(out).tables
    assert {"segments", "cmvn.scp"}.isdisjoint(tables)
    assert [tables[name][keys[0]] for name in ("text", "utt2condition", "utt2dur")] == ["A <b>", "car", "0.5"]
    assert tables["spk2gender"] == {"s": "f"}
    assert {os.path.dirname(path) for path in tables["wav.scp"].values()} == {str(out / "wav")}
    assert [len(read(tables["wav.scp"][key])) for key in keys] == [8000, 16000, 8000]
    assert snr(voice(2)[8000:24000] / 2, read(tables["spk1.scp"][keys[1]])) > 50
    assert [kaldiio.load_mat(tables["feats.scp"][key]).shape for key in keys] == [(48, 13), (98, 13), (48, 13)]
    assert [json.loads(line)["key"] for line in (out / "details.jsonl").read_text().splitlines()] == keys


def test_kaldi_reads_the_audio_and_the_features(enhanced, kaldi):
    out, _ = enhanced
    script = "compute-mfcc-feats scp:wav.scp ark:- | feat-to-len ark:- ark,t:-; feat-to-len scp:feats.scp ark,t:-"
    lengths = subprocess.check_output(["bash", "-c", script], cwd=out).split()
    assert lengths == (out / "utt2num_frames").read_bytes().split() * 2


def test_floats_above_full_scale_are_not_clipped(tmp_path):
    loud = write(tmp_path / "in/a.wav", voice() * 100, subtype="FLOAT")
    assert lmsenh("enhance", "wiener", loud, tmp_path / "a.wav") == 0
    assert lmsenh("enhance", "wiener", loud.parent, tmp_path / "out", "--data-dir") == 0
    kept = read(tmp_path / "a.wav")
    assert kept.max() > 10
    assert snr(0.99 * kept / np.abs(kept).max(), read(tmp_path / "out/wav/a.wav")) > 60


@pytest.mark.parametrize(("name", "kind"), [("a.flac", "FLAC"), ("a.WAV", "WAV")])
def test_a_file_keeps_its_depth_in_the_format_that_is_named(tmp_path, name, kind):
    assert lmsenh("enhance", "wiener", write(tmp_path / "in.wav", voice(), subtype="PCM_24"), tmp_path / name) == 0
    assert (soundfile.info(tmp_path / name).format, soundfile.info(tmp_path / name).subtype) == (kind, "PCM_24")


def test_an_external_program(folder, tmp_path, capsys):
    def enhance(command):
        return lmsenh("enhance", "--outside", "--data-dir", command, folder, tmp_path / "out")

    script = tmp_path / "tool.sh"
    script.write_text('mv "$1" "$2"')
    assert enhance(f'sh {script} "{{in}}" {{out}}') == 0
    assert np.array_equal(read(table(tmp_path / "out/wav.scp")["a"]), read(folder / "a.flac"))
    script.write_text("echo no licence >&2; exit 4")
    assert enhance(f'sh {script} "{{in}}" {{out}}') == 1
    assert "failed with status 4: no licence" in capsys.readouterr().err
    assert enhance(f"cp {write(tmp_path / 'fast.wav', voice(0.61, 48000), 48000)} {{out}} # {{in}}") == 1
    assert "turned 0.50 s of audio into 0.61 s" in capsys.readouterr().err
    assert np.array_equal(read(table(tmp_path / "out/wav.scp")["a"]), read(folder / "a.flac"))
    (folder / "a.wav").unlink()
    (folder / "é b/it's.OGG").unlink()
    assert enhance(f"cp {tmp_path / 'fast.wav'} {{out}} # {{in}}") == 0
    assert snr(voice(0.6), read(tmp_path / "out/wav/a.wav")) > 40


def test_a_step_refuses_a_model_of_another_method(model, folder, tmp_path):
    command = [ROOT / "steps/enhance_dolphin.sh", model("lms"), folder, tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "another method: lms, not dolphin" in result.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=preset=paper", "no setting preset"),
        ("--set=steps", "takes name=value"),
        ("--set=steps=1.5", "takes a whole number"),
        ("--set=location=no", "true or false"),
        ("--preset=best", "it has default, paper"),
    ],
)
def test_bad_settings_are_refused_before_any_output(model, folder, tmp_path, capsys, option, message):
    assert lmsenh("enhance", model("dolphin"), folder, tmp_path / "out", option) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_enhancing_takes_the_models_preset_unless_told(corpus, tmp_path):
    assert lmsenh("train", "dolphin", corpus, tmp_path / "m", "--preset", "paper", "--set", "gaussians=4") == 0
    paper, default = load(tmp_path / "m").method.settings, load(tmp_path / "m", "default").method.settings
    assert paper == load(tmp_path / "m", "paper").method.settings != default
    assert load(tmp_path / "m", steps=0).method.settings.steps == 0


def test_the_compile_cache_belongs_to_this_processor_and_a_writable_place(tmp_path, monkeypatch):
    def place(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        return os.path.split(cache_root())

    base, processor = place(NUMBA_CACHE_DIR=tmp_path / "shared")
    assert base == str(tmp_path / "shared") and processor.startswith("cpu-")
    assert place(NUMBA_CACHE_DIR="/dev/null/x", XDG_CACHE_HOME=tmp_path) == (f"{tmp_path}/lmsenh/numba", processor)
    assert place(NUMBA_CACHE_DIR="", XDG_CACHE_HOME="/dev/null", TMPDIR=tmp_path)[0].startswith(f"{tmp_path}/lmsenh-")
