"""Stages 5 and 6 with Kaldi's real binaries, on a toy language."""

import json
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
from asr_helpers import LEXICON, error_rate, rows, run_step, sentences, write_language, write_speech
from core_helpers import read, table
from miniature import put_wav

from lmsenh.asr import ngrams
from lmsenh.asr.features import levelled, with_dynamics
from lmsenh.asr.likelihoods import StateScorer
from lmsenh.dsp import kaldi_mfcc
from lmsenh.io.ark import write_ark
from lmsenh.io.tables import write_table

SMALL = ["--passes", 4, "--leaves", 60, "--gaussians", 200]


@pytest.fixture(scope="module")
def home(kaldi, tmp_path_factory):
    home = tmp_path_factory.mktemp("asr")
    write_speech(home / "train", [*sentences(47, 0), "GO UNLISTED BIG"])
    write_speech(home / "dev", sentences(2, 1))
    write_speech(home / "test", sentences(8, 2), ("ann", "bob", "cat"))
    run_step("train", *SMALL, home / "train", write_language(home / "local"), home / "model")
    run_step("score", home / "model", home / "dev", home / "test", home / "scores")
    return home


def add_features(folder, source=None, deltas=False):
    """Give a data directory the features of its own audio, or of another directory's."""
    paths = table((source or folder) / "wav.scp")
    cepstra = {key: kaldi_mfcc.mfcc(levelled(read(path)[:, None])) for key, path in paths.items()}
    if deltas:
        moving = {key: kaldi_mfcc.deltas(frames) for key, frames in cepstra.items()}
        write_table(folder / "deltas.scp", write_ark(folder / "deltas.ark", moving.items()))
    write_table(folder / "feats.scp", write_ark(folder / "feats.ark", cepstra.items()))
    return folder


def test_unseen_sentences_are_recognised_with_the_weights_tuned_on_dev(home):
    assert table(home / "scores/test.clean.audio.txt") == table(home / "test/text")
    assert [row["key"] for row in rows(home / "scores/test.clean.audio.csv")] == sorted(table(home / "test/text"))
    dev, test = (json.loads((home / f"scores/{name}.clean.audio.json").read_text()) for name in ("dev", "test"))
    assert (dev["lm_weight"], dev["penalty"]) == (test["lm_weight"], test["penalty"])
    assert test["recogniser"].startswith("Kaldi triphone") and "bigram of 6 words" in test["recogniser"]


def test_results_depend_neither_on_the_jobs_nor_on_the_paths(home):
    odd = home / "it's $(a) JOB"
    run_step("train", "--nj", 3, *SMALL, home / "train", home / "local", odd / "model", cwd=home)
    run_step("score", "--nj", 2, odd / "model", home / "dev", home / "test", odd / "scores", cwd=home)
    for name in ("model/final.mdl", "model/HCLG.fst", "scores/dev.clean.audio.json", "scores/test.clean.audio.csv"):
        assert (odd / name).read_bytes() == (home / name).read_bytes()


def test_state_likelihoods_are_kaldis(home, tmp_path):
    features = with_dynamics(kaldi_mfcc.mfcc(np.tile(read(home / "test/ann-00.wav"), 3)))
    write_ark(tmp_path / "feats", [("one", features)])
    model = home / "model/final.mdl"
    subprocess.run(["gmm-compute-likes", model, f"ark:{tmp_path}/feats", f"ark:{tmp_path}/likes"], check=True)
    scorer = StateScorer(subprocess.check_output(["gmm-copy", "--binary=false", model, "-"], text=True))
    expected = dict(kaldiio.load_ark(str(tmp_path / "likes")))["one"]
    np.testing.assert_allclose(scorer(features), expected, rtol=1e-4, atol=0.05)


def test_features_are_decoded_beside_the_audio_and_never_stale(home, tmp_path):
    """The audio says other sentences than the transcripts, so only feats.scp can give the right words."""
    dev = add_features(shutil.copytree(home / "dev", tmp_path / "dev"))
    test = write_speech(tmp_path / "test", sentences(8, 3), ("ann", "bob", "cat"))
    shutil.copy(home / "test/text", test)
    add_features(test, home / "test", deltas=True)
    run_step("score", home / "model", dev, test, tmp_path / "out")
    result = tmp_path / "out/test.clean.feats.csv"
    assert error_rate(result) == 0 and error_rate(tmp_path / "out/test.clean.audio.csv") > 40

    made = result.stat().st_mtime_ns
    run_step("score", "--input", "feats", home / "model", dev, test, tmp_path / "out")
    assert result.stat().st_mtime_ns == made
    add_features(test, deltas=True)
    run_step("score", "--input", "auto", home / "model", dev, test, tmp_path / "out")
    assert error_rate(result) > 40


def test_an_utterance_without_a_hypothesis_counts_as_deleted(home, tmp_path):
    test = write_speech(tmp_path / "test", ["GO BIG", "LET GO BIG"])
    put_wav(test / "bob-01.wav", np.full(100, 0.1))
    result = run_step("score", home / "model", home / "dev", test, tmp_path / "out")
    assert [(row["words"], row["del"]) for row in rows(tmp_path / "out/test.clean.audio.csv")] == [
        ("2", "0"),
        ("3", "3"),
    ]
    assert "bob-01" in result.stderr and "%WER 60.00" in result.stdout

    (test / "bob-01.wav").write_text("no audio")
    run_step("score", home / "model", home / "dev", test, tmp_path / "out", error="bob-01.wav")
    assert not (tmp_path / "out/test.clean.audio.csv").exists()


def test_speaker_dependent_models_and_a_fixed_grammar(home, tmp_path):
    local = write_language(tmp_path / "local", grammar_txt=f"{' '.join(LEXICON)}\n" * 3)
    model = tmp_path / "model"
    run_step("train", *SMALL, "--speaker-dependent", "true", home / "train", local, model)
    speakers = json.loads((model / "recogniser.json").read_text())["speakers"]
    assert sorted(speakers) == ["ann", "bob"]

    features = with_dynamics(kaldi_mfcc.mfcc(levelled(read(home / "train/ann-00.wav")[:, None])))
    fit = {}
    for name in ("final.mdl", *speakers.values()):
        text = subprocess.check_output(["gmm-copy", "--binary=false", model / name, "-"], text=True)
        fit[name] = StateScorer(text)(features).max(axis=1).sum()
    assert max(fit, key=fit.get) == speakers["ann"]

    test = shutil.copytree(home / "test", tmp_path / "test")  # "cat" has no model of her own
    texts = table(test / "text")
    texts["ann-00"] = " ".join([*texts["ann-00"].split()[:2], "OTHER"])
    write_table(test / "text", texts)
    result = run_step("score", "--keywords", "2,3", model, home / "dev", test, tmp_path / "out")
    assert [row["keywords_right"] for row in rows(tmp_path / "out/test.clean.audio.csv")] == ["1"] + ["2"] * 7
    assert "[ 15 / 16 ]" in result.stdout

    (local / "grammar.txt").write_text("GO\n")
    run_step("score", model, home / "dev", test, tmp_path / "out", error="run stage 5")


def test_training_on_an_enhancers_features_with_a_given_language_model(home, tmp_path):
    heard = [word for word in LEXICON if word != "BIG"]
    arpa = ngrams.format_arpa(ngrams.estimate_bigram([[*heard, "UNLISTED"]], [*heard, "UNLISTED"]))
    train, dev, test = (add_features(shutil.copytree(home / n, tmp_path / n)) for n in ("train", "dev", "test"))
    local = write_language(tmp_path / "local", lm_arpa=arpa)
    result = run_step("train", *SMALL, "--input", "auto", train, local, tmp_path / "model")
    assert "given 2-gram of 5 words" in result.stdout
    run_step("score", "--training", "multi", "--input", "auto", tmp_path / "model", dev, test, tmp_path / "out")
    found, texts = table(tmp_path / "out/test.multi.feats.txt"), table(test / "text")
    assert {key for key in texts if found[key] == texts[key]} == {key for key in texts if "BIG" not in texts[key]}


@pytest.mark.parametrize(
    ("options", "error"),
    [(["--input", "feats"], "has no `feats.scp`"), (["--keywords", "4,5"], "word 5 is no keyword")],
)
def test_impossible_requests_are_refused(home, tmp_path, options, error):
    run_step("score", *options, home / "model", home / "dev", home / "test", tmp_path, error=error)
