"""Kaldi's training takes few arrays, keeps its finished rounds, and gives one model however it is run."""

import subprocess

import kaldiio
import numpy as np
import pytest
from asr_helpers import counted, error_rate, sentences, write_language, write_speech
from core_helpers import lmsenh, read, write

from lmsenh.asr.features import projected
from lmsenh.asr.kaldi import training

PASSES = 4
UPDATES = 2 * PASSES


def train(home, out, *options):
    size = ["--passes", PASSES, "--leaves", 40, "--gaussians", 100]
    return lmsenh("train-asr", "--jobs", 1, *size, *options, home / "train", home / "local", out)


def model_in(folder):
    return [(folder / name).read_bytes() for name in ("final.mdl", "tree", "HCLG.fst", "recogniser.json")]


@pytest.fixture(scope="module")
def home(kaldi, tmp_path_factory):
    home = tmp_path_factory.mktemp("rounds")
    write_speech(home / "train", sentences(16, 0))
    write_language(home / "local")
    assert train(home, home / "model") == 0
    return home


@pytest.mark.parametrize(("one_job_frames", "expected"), [(training.ONE_JOB_FRAMES, 3), (0, 11)])
def test_the_arrays_are_few_and_do_not_change_the_model(home, tmp_path, monkeypatch, one_job_frames, expected):
    arrays = counted("run.py", tmp_path, monkeypatch)
    monkeypatch.setattr(training, "ONE_JOB_FRAMES", one_job_frames)
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "it's $(a) JOB"
    assert train(home, out, "--jobs", 3, "--cmd", "run.py") == 0
    assert arrays() == expected and model_in(out) == model_in(home / "model")
    assert not list(out.rglob("*.feats"))


STOPS = {
    "killed": 'echo half >"${@: -1}"; kill -KILL $PPID; exit',
    "full disk": "trap '' XFSZ; ulimit -f 1",
    "scancel": 'echo half >"${@: -1}"; scancel $SLURM_JOB_ID; sleep 100',
}


@pytest.mark.parametrize("stop", STOPS)
def test_a_training_stopped_within_a_round_resumes_there(home, tmp_path, monkeypatch, request, stop):
    on_slurm = ["--cmd", "slurm.py"] if stop == "scancel" and request.getfixturevalue("slurm") else []
    updates = counted("gmm-est", tmp_path, monkeypatch, f"if ((calls == 6)); then {STOPS[stop]}; fi")
    monkeypatch.chdir(tmp_path)
    assert train(home, tmp_path / "out", *on_slurm) == 1
    assert updates() == 6 and not (tmp_path / "out/recogniser.json").exists()
    assert train(home, tmp_path / "out") == 0
    assert updates() == UPDATES - 5 and model_in(tmp_path / "out") == model_in(home / "model")


@pytest.mark.parametrize("change", ["settings", "audio", "lexicon"])
def test_a_change_reuses_no_round(home, tmp_path, monkeypatch, change):
    updates = counted("gmm-est", tmp_path, monkeypatch, "((calls != 2)) || exit 1")
    write_speech(tmp_path / "train", sentences(16, 0))
    lexicon = write_language(tmp_path / "local") / "lexicon.txt"
    assert train(tmp_path, tmp_path / "out") == 1 and updates() == 2
    if change == "audio":
        write(tmp_path / "train/ann-00.wav", read(tmp_path / "train/ann-00.wav")[::-1])
    elif change == "lexicon":
        lexicon.write_text(lexicon.read_text().replace("b i g", "b e g"))
    assert train(tmp_path, tmp_path / "out", *["--gaussians", 90] * (change == "settings")) == 0
    assert updates() == UPDATES


def test_a_failed_training_leaves_the_earlier_recogniser(home, tmp_path, monkeypatch):
    counted("compile-graph", tmp_path, monkeypatch, "exit 1")
    assert train(home, home / "model", "--gaussians", 90) == 1
    assert train(home, home / "model", "--check") == 0
    assert lmsenh("score", "--jobs", 1, home / "model", home / "train", home / "train", tmp_path / "out") == 0


def test_a_recogniser_without_c0_has_36_features_and_decodes(home, tmp_path):
    assert train(home, tmp_path / "model", "--c0", "false") == 0
    assert "feature dimension 36" in subprocess.check_output(["gmm-info", tmp_path / "model/final.mdl"], text=True)
    assert lmsenh("score", "--jobs", 1, tmp_path / "model", home / "train", home / "train", tmp_path / "out") == 0
    assert error_rate(tmp_path / "out/test.clean.audio.csv") < 20


@pytest.mark.parametrize("options", [[], ["--c0", "false", "--speaker-dependent", "true"]], ids=["plain", "adapted"])
def test_a_recogniser_with_lda_decodes_what_kaldi_would_project(home, tmp_path, options):
    model = tmp_path / "model"
    assert train(home, model, "--lda", "true", *options) == 0
    assert "feature dimension 40" in subprocess.check_output(["gmm-info", model / "final.mdl"], text=True)
    assert lmsenh("score", "--jobs", 1, model, home / "train", home / "train", tmp_path / "out") == 0
    assert error_rate(tmp_path / "out/test.clean.audio.csv") < 20

    features = np.random.default_rng(0).standard_normal((7, 36 if options else 39), np.float32)
    kaldiio.save_ark(str(model / "in"), {"one": features[:, : features.shape[1] // 3].copy()})
    script = "splice-feats ark:in ark:- | transform-feats final.mat ark:- ark:out"
    subprocess.run(script, shell=True, cwd=model, check=True, capture_output=True)
    ours = projected(features, kaldiio.load_mat(str(model / "final.mat")))
    np.testing.assert_allclose(ours, dict(kaldiio.load_ark(str(model / "out")))["one"], atol=1e-4)

    assert train(home, model) == 0
    assert not (model / "final.mat").exists()
