import shutil

import pytest
from miniature import SNRS, write_chime1
from report_tree import table

from lmsenh.io.datadir import read_data, speakers_out_of_order


@pytest.fixture
def corpus(tmp_path):
    return write_chime1(tmp_path / "my corpora") / "PCCdata16kHz"


def test_the_sets_get_their_talkers_words_and_snrs(prepare, corpus, tmp_path):
    assert prepare("chime1", "--speech", corpus.parent, "--partial", "true")[0] == 0
    train, dev, test = (read_data(tmp_path / "data" / name).tables for name in ("train", "dev", "test"))
    assert train["text"]["s02-bbaf2n"] == "BIN BLUE AT F TWO NOW" and not speakers_out_of_order(train["utt2spk"])
    assert {name: table["s10-swbg2p-m3dB"] for name, table in test.items()} == {
        "wav.scp": str(corpus / "test/isolated/m3dB/s10_swbg2p.wav"),
        "utt2spk": "s10",
        "text": "SET WHITE BY G TWO PLEASE",
        "utt2condition": "m3dB",
    }
    assert sorted(dev["utt2condition"].values()) == sorted(SNRS)  # clean is no SNR
    assert set(dev["spk1.scp"].values()) == {str(corpus / "devel/isolated/clean/s2_bgaf3s.wav")}


def test_a_copy_without_the_optional_folders_serves_clean_training(prepare, corpus, tmp_path):
    shutil.rmtree(corpus / "train/background")
    shutil.rmtree(corpus / "devel/isolated/clean")
    status, said = prepare("chime1", "--speech", corpus, "--partial", "true", "--trainings", "clean multi")
    assert status == 1 and "--trainings clean" in said and not (tmp_path / "data").exists()
    status, said = prepare("chime1", "--speech", corpus, "--partial", "true")
    assert status == 0 and "spk1.scp" not in read_data(tmp_path / "data/dev").tables
    assert not (tmp_path / "data/train_noise").exists()


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("train/reverberated", "train/other", "train/reverberated/id*/*.wav"),
        ("test/isolated/3dB", "test/isolated/three", "test/isolated/3dB: has no files"),
        ("test/isolated/3dB/s2_lbij4n.wav", "test/isolated/3dB/s2_lbiw4n.wav", "s2_lbiw4n.wav: the name does not"),
        ("train/reverberated/id10", "train/reverberated/id11", "s10_swbg2p.wav: its talker has no speech"),
        ("train/reverberated/id2/bbaf2n.wav", "train/reverberated/id2/lbij4n.wav", "is also the training utterance"),
        ("devel/isolated/clean/s2_bgaf3s.wav", "devel/isolated/clean/s2_bgaf4s.wav", "lacks the reference of"),
    ],
)
def test_a_damaged_copy_is_named(prepare, corpus, tmp_path, old, new, message):
    (corpus / old).rename(corpus / new)
    status, said = prepare("chime1", "--speech", corpus, "--partial", "true")
    assert status == 1 and message in said and not (tmp_path / "data").exists()


def test_unexpected_counts_stop_the_recipe_before_any_work(recipe, corpus, tmp_path):
    status, said = recipe("chime1", "--speech", corpus)
    assert status == 1 and "train/reverberated: 2, not 34" in said and "test/isolated/9dB: 2, not 600" in said
    assert "Stage 1" not in said and not (tmp_path / "work/data").exists()


def test_every_stage_runs_with_both_trainings(recipe, corpus, tmp_path, kaldi):
    small = ["--dolphin-train", "gaussians=8", "--asr-train-options", "--speaker-dependent true --passes 3"]
    status, said = recipe("chime1", "--speech", corpus, "--partial", "true", *small, "--methods", "dolphin-paper")
    assert status == 0, said
    markdown = (tmp_path / "work/exp/report/RESULTS.md").read_text()
    for training in ("clean", "multi"):
        rows = table(markdown, f"Keyword accuracy (%), {training}")
        assert [row[0] for row in rows[1:4]] == ["unprocessed", "dolphin-paper", "Observed (paper)"]
        assert len(rows[0]) == 1 + 6 + 2 and all(0 <= float(cell) <= 100 for cell in rows[2][1:7])
    before, after = table(markdown, "Segmental SNR (dB), dev set")[1:]
    assert before[1:7] == sorted(set(before[1:7]), key=float) and after[1:7] != before[1:7]
