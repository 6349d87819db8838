import csv
import shutil

import numpy as np
import pytest
import soundfile
from miniature import WORDS, bigram, compress, pcm, put, speak, sphere, write_aurora4, write_wsj0, wsj_texts
from report_tree import table

from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.jobs.records import why_stale

ORDER = ["clean", "car", "babble", "restaurant", "street", "airport", "train"]


@pytest.fixture
def options(tmp_path):
    aurora, wsj0 = write_aurora4(tmp_path / "my corpora/aurora4"), write_wsj0(tmp_path / "my corpora/LDC93S6A")
    return ["--speech", aurora, "--wsj0", wsj0, "--partial", "true"]


def damage(tmp_path, pattern, content):
    """`content` is the file's new bytes, a function of its old ones, or None to remove it."""
    (path,) = (tmp_path / "my corpora").glob(pattern)
    if content:
        path.write_bytes(content(path.read_bytes()) if callable(content) else content)
    else:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def omitted(tmp_path):
    with (tmp_path / "data/omissions.tsv").open() as file:
        return {row["utterance"]: row["omission"] for row in csv.DictReader(file, delimiter="\t")}


def test_the_sets_get_their_conditions_words_and_references(prepare, options, tmp_path):
    assert prepare("aurora4", *options)[0] == 0
    test, text = read_data(tmp_path / "data/test"), wsj_texts()["si_et_05"]["440c0201"]
    for number, name in enumerate([*ORDER, *(f"{name}_ch" for name in ORDER)], 1):
        key, (raw,) = f"440c0201-{name}", options[1].glob(f"test_{number:02}_16k/*/440c0201.wv?")
        assert [test.tables[table][key] for table in ("utt2condition", "utt2spk", "text")] == [name, "440", text]
        np.testing.assert_array_equal(read_audio(test.source(key))[0][:, 0] * 32768, np.fromfile(raw, ">i2"))
        assert test.source(key, "spk1.scp") == test.source("440c0201-clean")
    assert len(read_data(tmp_path / "data/dev").utterances) == 14
    assert read_data(tmp_path / "data/train").tables["text"] == wsj_texts()["si_tr_s"]
    assert {line.split()[0] for line in (tmp_path / "data/local/lexicon.txt").read_text().splitlines()} == set(WORDS)


def test_converted_files_and_dev_sets_without_a_parent_are_taken_as_they_are(prepare, options, tmp_path):
    options[1] = root = write_aurora4(tmp_path / "other", dev_parent=False)
    samples = pcm(speak("440c0201", wsj_texts()["si_et_05"]["440c0201"]))
    paths = {name: root / f"test_0{n}_16k/440_16k/440c0201.wv1" for n, name in enumerate(ORDER[:2], 1)}
    put(paths["clean"], sphere(samples, packed=False))
    soundfile.write(paths["car"], samples, 16000, format="WAV")
    assert prepare("aurora4", *options)[0] == 0
    for name, path in paths.items():
        source = read_data(tmp_path / "data/test").source(f"440c0201-{name}")
        assert source.location == str(path)
        np.testing.assert_array_equal(read_audio(source)[0][:, 0] * 32768, samples)


@pytest.mark.parametrize(
    "pattern, content, message",
    [
        ("aurora4/lists/test01_0330_16k.list", None, "holds no corpus"),
        ("aurora4/lists/devtest09_0330_16k.list", None, "devtest09_0330_16k.list: No such file"),
        ("aurora4/test_05_16k", None, "nothing of the test set's condition street can be used"),
        ("*/11-1.1", None, "holds no WSJ0"),
        ("*/11-13.1", None, "has no bcb05cnp.z"),
        ("**/bcb05cnp.z", compress(bigram()[:-6]), "bcb05cnp.z: no \\end\\ line"),
        ("**/050c0300.dot", None, "has no 050c0300.dot, which transcribes 050c0301"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_copy_that_cannot_serve_is_named(prepare, options, tmp_path, pattern, content, message):
    damage(tmp_path, pattern, content)
    status, said = prepare("aurora4", *options)
    assert status == 1 and message in said and not (tmp_path / "data/test").exists()


def test_gaps_in_a_copy_are_left_out_and_told(prepare, options, tmp_path, caplog):
    damage(tmp_path, "**/440c0200.dot", b"stocks (440c0202)")
    damage(tmp_path, "**/011c0200.dot", lambda lines: lines.partition(b"\n")[2])
    damage(tmp_path, "**/bcb05cnp.z", compress(bigram().replace("2=36", "2=37")))
    status, said = prepare("aurora4", *options)
    assert status == 0 and "has no line for 440c0201" in said and "has no line for 011c0201" in said
    assert "bcb05cnp.z: the header says 37 2-grams, but it has 36" in caplog.text
    assert set(read_data(tmp_path / "data/test").tables["utt2spk"].values()) == {"441"}
    assert len(read_data(tmp_path / "data/train").utterances) == 11
    assert sorted(omitted(tmp_path).values()) == ["text"] * (14 + 1)
    (warning,) = (tmp_path / "data/warnings.txt").read_text().splitlines()
    assert warning.startswith("14 utterance(s) of the test set") and str(tmp_path) not in warning


def test_damaged_audio_costs_only_what_needs_it(prepare, options, tmp_path):
    contents = {2: None, 3: b"abc", 4: b"ab" * 800, 5: b"RIFF....", 6: lambda raw: raw[:8000], 7: lambda raw: raw[322:]}
    for number, content in contents.items():
        damage(tmp_path, f"aurora4/test_{number:02}_16k/*/441*", content)
    damage(tmp_path, "aurora4/test_01_16k/*/440*", None)
    assert prepare("aurora4", *options)[0] == 0
    lost = {f"441c020a-{name}": "audio" for name in ORDER[1:5]} | {"440c0201-clean": "audio"}
    unmeasured = {f"440c0201-{name}": "measures" for name in [*ORDER[1:], *(f"{name}_ch" for name in ORDER)]}
    assert omitted(tmp_path) == lost | unmeasured | {"441c020a-airport": "measures", "441c020a-train": "margin"}
    test = read_data(tmp_path / "data/test")
    assert len(test.utterances) == 28 - len(lost)
    references = {one.key: read_audio(test.source(one.key, "spk1.scp"))[0] for one in test.utterances}
    assert all(len(references[one.key]) == len(read_audio(one.source)[0]) for one in test.utterances)
    assert {key for key, audio in references.items() if not audio.any()} == {*unmeasured, "441c020a-airport"}
    np.testing.assert_array_equal(references["441c020a-train"], references["441c020a-clean"][161:])


@pytest.mark.parametrize("before, after", [(1, 0), (0, 160), (70, 900)])
def test_a_reference_is_cut_or_padded_at_the_right_ends(local, before, after):
    longer = np.random.default_rng(0).normal(size=(8000, 2))
    shorter, fitted = longer[before : 8000 - after], local("licensed").fitted
    np.testing.assert_array_equal(fitted(longer, -shorter), shorter)
    np.testing.assert_array_equal(fitted(shorter, longer), np.pad(shorter, ((before, after), (0, 0))))


def test_a_copy_of_the_right_size_may_lose_a_few_utterances_but_not_many(
    prepare, local, options, tmp_path, monkeypatch
):
    monkeypatch.setattr(local("aurora4"), "check_counts", lambda *_: None)
    damage(tmp_path, "**/011c0200.dot", lambda lines: lines.partition(b"\n")[2])
    assert prepare("aurora4", *options[:4])[0] == 0
    damage(tmp_path, "**/440c0200.dot", None)
    status, said = prepare("aurora4", *options[:4])
    assert status == 1 and "of the test set is lost" in said and "is a disc missing" in said and "--partial" in said


def test_the_standard_training_lists_are_prepared_only_while_they_are_asked_for(prepare, options, tmp_path):
    twice = "training_multicondition_16k/011_16k/011c0203.wv2"
    put(options[1] / twice, b"ab" * 8000)
    damage(tmp_path, "aurora4/lists/training_multi*", lambda lines: lines.partition(b"\n")[2] + twice.encode())
    damage(tmp_path, "aurora4/lists/training_clean*", lambda lines: lines.partition(b"\n")[2])
    status, said = prepare("aurora4", *options, "--training-list", "si84", "--trainings", "clean multi")
    assert status == 0 and "two files for 011c0203" in said
    for name, folder in [("train_asr", "clean_sennh"), ("train_multi", "multicondition")]:
        data = read_data(tmp_path / "data" / name)
        assert data.tables["text"] == dict(list(wsj_texts()["si_tr_s"].items())[1:])
        for one in data.utterances:
            raw = min(options[1].glob(f"training_{folder}_16k/*/{one.key}.wv?"))
            np.testing.assert_array_equal(read_audio(one.source)[0][:, 0] * 32768, np.fromfile(raw, ">i2"))
    assert len(read_data(tmp_path / "data/train").utterances) == 12  # the LMS corpus stays
    assert prepare("aurora4", *options)[0] == 0
    assert [path.name for path in tmp_path.glob("data/train*")] == ["train"]


def test_a_test_speaker_in_the_corpus_is_refused(prepare, options):
    put(options[3] / "11-1.1/wsj0/si_tr_s/440/440c0301.wv1", b"")
    status, said = prepare("aurora4", *options)
    assert status == 1 and "440, who is a dev or test speaker" in said


def test_unexpected_counts_stop_the_recipe_before_any_work(recipe, options, tmp_path):
    status, said = recipe("aurora4", *options[:4])
    assert status == 1 and "si_tr_s: 12, not 12776" in said and "test14_0330_16k.list: 2, not 330" in said
    assert "Stage 1" not in said and not (tmp_path / "work/data").exists()


def test_every_stage_runs_and_the_papers_figures_stand_beside_ours(recipe, options, tmp_path, kaldi):
    small = ["--lms-train", "gaussians=16", "--asr-train-options", "--passes 3"]
    damage(tmp_path, "aurora4/test_02_16k/*/441*", None)
    damage(tmp_path, "aurora4/test_03_16k/*/441*", lambda raw: raw[:8000])
    damage(tmp_path, "aurora4/test_04_16k/*/441*", lambda raw: raw[:-322])
    lists = ["--training-list", "si84", "--trainings", "clean multi"]
    status, said = recipe("aurora4", *options, *small, *lists, "--methods", "lms-paper")
    assert status == 0, said
    report = tmp_path / "work/exp/report"
    markdown = (report / "RESULTS.md").read_text()
    assert markdown.startswith("    ./run.sh --egs aurora4 ") and str(tmp_path) not in markdown
    rows = table(markdown, "Word error rate (%), clean-condition training, test")
    names = ["unprocessed", "lms-paper", "lms-paper, from audio", "Unprocessed (paper)", "LMS (paper)"]
    assert [row[0] for row in rows[1:]] == names and "given 2-gram of 5 words" in markdown
    assert float(rows[1][1]) <= 20  # the recogniser has learnt the toy voice
    with (report / "results.csv").open() as file:
        scored = [row for row in csv.DictReader(file) if (row["set"], row["measure"]) == ("test", "pesq_nb")]
    assert len(scored) == 2 * (14 + 5) and all(row["value"] for row in scored)
    assert [row[0] for row in table(markdown, "Word error rate (%), multi")[1:]] == names[:2]
    for told in ("441c020a-car, are left out", "441c020a-babble, have no signal measures", "441c020a-restaurant, are"):
        assert told in markdown and told in said.rpartition("== Finished")[2]
    unscored = {row["method"]: row["unscored"] for row in scored if row["condition"] == "babble"}
    assert unscored == {"unprocessed": "1", "lms-paper": "1"}
    put(tmp_path / "work/data/local/word_filter.txt", "RISE\n")
    assert "word_filter.txt" in why_stale(tmp_path / "work/exp/scores/unprocessed/test.clean.audio.csv")
    shutil.rmtree(tmp_path / "work/data/train_asr")
    assert "train_asr" in why_stale(tmp_path / "work/exp/asr/clean")
    assert "matched corpus segments" in (report / "listen/examples.js").read_text()
