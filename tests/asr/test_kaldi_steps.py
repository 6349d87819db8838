"""Stages 5 and 6 with Kaldi's real binaries, on a toy language."""

import hashlib
import json
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
from asr_helpers import LEXICON, counted, error_rate, rows, run_step, sentences, write_language, write_speech
from core_helpers import lmsenh, read, table, write, write_tables
from miniature import put_wav

from lmsenh.asr import ngrams
from lmsenh.asr.features import levelled, with_dynamics
from lmsenh.asr.inputs import Spoken
from lmsenh.asr.kaldi.lattice import Lattice
from lmsenh.asr.kaldi.likelihoods import StateScorer
from lmsenh.asr.kaldi.recogniser import Kaldi
from lmsenh.dsp import kaldi_mfcc
from lmsenh.errors import InputError
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.ark import write_ark
from lmsenh.io.kaldi.tables import write_table
from lmsenh.jobs.records import why_stale
from lmsenh.steps.score import Scoring, score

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


@pytest.fixture(scope="module")
def recogniser(home):
    return Kaldi({"folder": home / "model", "beam": None, "max_active": None})


@pytest.fixture(scope="module")
def doubtful(home, recogniser):
    """An utterance in so much noise that its words depend on the weights."""
    speech = np.concatenate([read(path) for path in sorted(home.glob("test/*.wav"))])
    noise = speech.std() * np.random.default_rng(0).standard_normal(len(speech))
    paths = (write(home / f"noisy{level}.wav", speech + level * noise) for level in (0.3, 0.25, 0.35, 0.2, 0.4, 0.15))
    candidates = (Spoken("", "", Source(str(path)), {}) for path in paths)
    return next(one for one in candidates if len(set(recogniser.recognise(one))) > 1)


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


def test_scores_depend_neither_on_the_jobs_nor_on_the_paths(home):
    odd = home / "it's $(a) JOB"
    run_step("score", "--nj", 2, home / "model", home / "dev", home / "test", odd, cwd=home)
    for name in ("dev.clean.audio.json", "test.clean.audio.csv"):
        assert (odd / name).read_bytes() == (home / "scores" / name).read_bytes()


@pytest.mark.parametrize("kind", ["audio", "feats"])
def test_a_new_condition_costs_only_its_own_utterances(home, recogniser, doubtful, tmp_path, monkeypatch, kind):
    """Its keys come first, so every matrix moves in its archive, and its transcripts move the tuning."""
    decoded = counted("latgen-faster-mapped", tmp_path, monkeypatch)
    dev, test = (add_features(shutil.copytree(home / name, tmp_path / name)) for name in ("dev", "test"))

    def tuned():
        assert lmsenh("score", "--jobs", 1, "--input", kind, home / "model", dev, test, tmp_path / "out") == 0
        facts = json.loads((tmp_path / f"out/test.clean.{kind}.json").read_text())
        return facts["lm_weight"], facts["penalty"]

    first = tuned()
    assert decoded() == 10
    heard = recogniser.recognise(doubtful)
    said = next(sentence for sentence in heard if sentence != heard[0])
    for folder in (dev, test):
        for name, value in [("wav.scp", doubtful.source.location), ("text", said), ("utt2spk", "abe")]:
            write_table(folder / name, {"abe-00": value, **table(folder / name)})
        add_features(folder)
    decoded()
    assert tuned() != first and decoded() == 2
    assert len(rows(tmp_path / f"out/test.clean.{kind}.csv")) == 9


def test_best_paths_are_kaldis(recogniser, doubtful):
    text = recogniser.lattice(doubtful)
    expected = []
    for weight, penalty in recogniser.weights:
        pipeline = (
            f"lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:-"
            f" | lattice-best-path --acoustic-scale={1 / weight} ark:- ark,t:-"
        )
        line = subprocess.run(pipeline, shell=True, input=text, capture_output=True, text=True).stdout
        expected.append(tuple(map(int, line.split()[1:])))
    assert [Lattice(text).best_path(*weights) for weights in recogniser.weights] == expected
    assert len(set(expected)) > 1


def test_the_scores_name_the_recogniser_that_is_there_when_their_turn_comes(home, tmp_path):
    summary = home / "model/recogniser.json"
    steps = score(home / "model", home / "dev", home / "dev", tmp_path, Scoring("clean", "audio", [], None, None))
    original = summary.read_text()
    try:
        summary.write_text(original.replace("Kaldi triphone", "Another"))
        steps[0].run()
    finally:
        summary.write_text(original)
    assert "Another" in (tmp_path / "dev.clean.audio.json").read_text()


def test_a_word_filter_respells_both_sides_and_its_edits_count(home, tmp_path):
    test = shutil.copytree(home / "test", tmp_path / "test")
    texts = table(test / "text")
    write_table(test / "text", {key: text.replace("GOAL", "GO:AL *") for key, text in texts.items()})
    rules, options = tmp_path / "filter.txt", Scoring("clean", "audio", [], None, None, tmp_path / "filter.txt")

    def scored(content):
        rules.write_bytes(content.encode())
        for step in score(home / "model", home / "dev", test, tmp_path / "scores", options):
            step.run()
        return rows(tmp_path / "scores/test.clean.audio.csv")

    plain = rows(home / "scores/test.clean.audio.csv")
    assert scored("\ufeff:\r\n*\r\nGOAL AIM") == plain
    heard = (tmp_path / "scores/test.clean.audio.txt").read_text()
    assert "AIM" in heard and "GOAL" not in heard
    assert scored("") != plain
    with pytest.raises(InputError, match=r"filter\.txt, line 1"):
        scored("ONE TWO THREE")


def test_a_recogniser_of_the_first_release_still_decodes(home, tmp_path):
    model = shutil.copytree(home / "model", tmp_path / "model", ignore=shutil.ignore_patterns(".lmsenh", "log"))
    summary = {"name": "kaldi", "description": "Kaldi", "fixed_grammar": False, "speakers": {}}
    (model / "recogniser.json").write_text(json.dumps(summary))
    files = {str(path): hashlib.sha256(path.read_bytes()).hexdigest()[:32] for path in model.iterdir()}
    stamp = {"directory": str(model), "call": "", "settings": {"recogniser": "kaldi"}, "files": files}
    write_tables(model / ".lmsenh", **{"stamp.json": json.dumps(stamp), "kind-recogniser": ""})
    assert lmsenh("score", "--jobs", 1, model, home / "dev", home / "test", tmp_path / "out") == 0
    assert table(tmp_path / "out/test.clean.audio.txt") == table(home / "test/text")


def test_a_recogniser_that_is_not_tuned_sets_kaldis_other_tables_aside(home, tmp_path):
    assert lmsenh("score", "--jobs", 1, home / "model", home / "dev", home / "dev", tmp_path / "out") == 0
    english = write_speech(tmp_path / "english", ["GO BIG"] * 2)
    assert lmsenh("train-asr", "--recogniser", "pocketsphinx", english, home / "local", tmp_path / "model") == 0
    assert lmsenh("score", "--jobs", 1, tmp_path / "model", home / "dev", home / "dev", tmp_path / "out") == 0
    assert [path.name for path in (tmp_path / "out").glob("*.csv")] == ["test.clean.audio.csv"]
    assert "PocketSphinx" in (tmp_path / "out/test.clean.audio.json").read_text()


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
    assert error_rate(tmp_path / "out/test.clean.audio.csv") == 60 and why_stale(tmp_path / "out/test.clean.audio.csv")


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
    assert json.loads((tmp_path / "out/test.clean.audio.json").read_text())["keyword_chance"] == pytest.approx(100 / 6)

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
