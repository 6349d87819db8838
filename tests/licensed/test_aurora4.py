import csv
import shutil

import numpy as np
import pytest
import soundfile
from miniature import WORDS, pcm, put, speak, sphere, write_aurora4, write_wsj0, wsj_texts
from report_tree import table

from lmsenh.io.audio import read_audio
from lmsenh.io.datadir import read_data

ORDER = ["clean", "car", "babble", "restaurant", "street", "airport", "train"]


@pytest.fixture
def options(tmp_path):
    aurora, wsj0 = write_aurora4(tmp_path / "my corpora/aurora4"), write_wsj0(tmp_path / "my corpora/LDC93S6A")
    return ["--speech", aurora, "--wsj0", wsj0, "--partial", "true"]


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
        ("aurora4/test_05_16k/*/441*", None, "test05_0330_16k.list, line 2: test_05_16k/441_16k/441c020a.wv1 is not"),
        ("aurora4/test_05_16k/*/441*", b"abc", "441c020a.wv1: 3 bytes"),
        ("aurora4/test_05_16k/*/441*", b"ab" * 800, "441c020a.wav lasts 0.05 s"),
        ("*/11-1.1", None, "holds no WSJ0"),
        ("*/11-13.1", None, "has no bcb05cnp.z"),
        ("**/440c0200.dot", None, "has no 440c0200.dot, which transcribes 440c0201"),
        ("**/440c0200.dot", b"stocks (440c0202)", "has no line for 440c0201"),
    ],
)
def test_a_damaged_copy_is_named(prepare, options, tmp_path, pattern, content, message):
    (path,) = (tmp_path / "my corpora").glob(pattern)
    if content:
        path.write_bytes(content)
    else:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    status, said = prepare("aurora4", *options)
    assert status == 1 and message in said and not (tmp_path / "data/test").exists()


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
    status, said = recipe("aurora4", *options, *small, "--methods", "lms-paper")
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
    assert "matched corpus segments" in (report / "index.html").read_text()
