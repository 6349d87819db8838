"""The model that comes with the package."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from core_helpers import lmsenh, read, snr, write
from stored_models import NOISY, STORED

from lmsenh import InputError, load
from lmsenh.io.kaldi.tables import read_table
from lmsenh.io.model import BUILT_IN, find_model, read_manifest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_is_small_whole_and_credited(capsys):
    assert sum(path.stat().st_size for path in BUILT_IN["lms"].iterdir()) <= 15e6
    assert lmsenh("info", "lms") == 0
    printed = capsys.readouterr().out
    assert "Creative Commons Attribution" in printed and "lmsenh train --set" in printed
    assert "array features" in printed and "array audio" not in printed


def test_it_holds_no_speaker_of_the_dev_and_test_sets():
    lists = (read_table(ROOT / f"egs/mini_librispeech/{name}.list", allow_empty=True) for name in ("dev", "test"))
    held_out = {key.split("-")[0] for keys in lists for key in keys}
    speakers = {key.split("-")[0] for key in read_manifest(BUILT_IN["lms"]).info["keys"]}
    assert len(held_out) == 8 and len(speakers) == 20 and not speakers & held_out


def test_it_enhances_an_unseen_speaker(test_data):
    clean = read(min(test_data.glob("LibriSpeech/train-clean-5/1867/*/*.flac")))[:64000]
    noisy = clean + np.random.default_rng(0).normal(0, clean.std() / 2, len(clean))
    assert snr(clean, load("lms").enhance(noisy)) > snr(clean, noisy) + 5


def test_its_name_serves_for_files_folders_and_data_directories():
    source = write(Path("in/a.wav"), read(NOISY)[:, 0])
    assert lmsenh("enhance", "lms", "in", "lms", "--jobs", "1") == 0  # a folder of that name is no model
    assert lmsenh("enhance", "lms", source, "a.wav") == 0
    assert lmsenh("enhance", "lms", "in", "data", "--data-dir", "--method", "lms", "--jobs", "1") == 0
    assert Path("data/feats.scp").exists()
    for path in ("lms/a.wav", "a.wav", "data/wav/a.wav"):
        assert snr(load("lms").enhance(read(source)), read(path)) > 50


def test_results_are_stale_when_the_model_of_that_name_changes(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "lms", shutil.copytree(STORED / "v2/lms", Path("package").absolute()))
    command = ["enhance", "lms", write(Path("in/a.wav"), read(NOISY)[:, 0]).parent, "out", "--data-dir", "--jobs", "1"]
    assert lmsenh(*command) == lmsenh(*command, "--check") == 0
    manifest = asdict(read_manifest(Path("package")))
    Path("package/manifest.json").write_text(json.dumps(manifest | {"info": manifest["info"] | {"seconds": 0}}))
    assert lmsenh(*command, "--check") == 3


def test_a_model_of_that_name_in_the_working_directory_comes_first():
    shutil.copytree(STORED / "v2/lms", "lms")
    assert len(load("lms").method.corpus.gmm.weights) == 16
    Path("lms/manifest.json").unlink()
    with pytest.raises(InputError, match="training has not finished"):
        load("lms")


def test_a_path_never_means_the_built_in_model():
    assert find_model("./lms") == find_model(Path("lms")) == Path("lms")
    with pytest.raises(InputError, match="model directory"):
        load("./lms")
