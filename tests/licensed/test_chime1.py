import shutil

import pytest
from miniature import RATE, SNRS, noise, put, put_wav, write_chime1
from report_tree import table

from lmsenh.io.kaldi.datadir import read_data, speakers_out_of_order


@pytest.fixture
def corpus(tmp_path):
    return write_chime1(tmp_path / "my corpora") / "PCCdata16kHz"


def noises(tmp_path):
    return [one.source.location for one in read_data(tmp_path / "data/train_noise").utterances]


def test_the_sets_get_their_speakers_words_and_snrs(prepare, corpus, tmp_path):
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


@pytest.mark.parametrize("folder", ["train/background", "train/Lounge sounds/day 1", "BACKGROUNDS"])
def test_the_noise_is_found_by_what_it_is(prepare, corpus, tmp_path, folder):
    (corpus / folder).mkdir(parents=True, exist_ok=True)
    wanted = (corpus / "train/background/CR_lounge_1.wav").rename(corpus / folder / "CR_lounge_1.WAV")
    decoys = {
        "devel/embedded/CR_lounge_2": (4 * RATE, 2),
        "test/background/CR_lounge_3": (4 * RATE, 2),
        "train/embedded/CR_lounge_4": (4 * RATE, 2),
        "train/other/s2_bbaf2n": (4 * RATE, 2),
        "train/BRIR/front": (RATE, 2),
        "train/mono/talk": (4 * RATE, 1),
    }
    for name, shape in decoys.items():
        put_wav(corpus / f"{name}.wav", noise(name, shape, 0.01))
    status, said = prepare("chime1", "--speech", corpus, "--partial", "true", "--trainings", "clean multi")
    assert status == 0 and "Taking the background noise" in said and noises(tmp_path) == [str(wanted)]


def test_the_option_settles_where_the_noise_is(prepare, corpus, tmp_path):
    def run(*options):
        return prepare("chime1", "--speech", corpus, "--partial", "true", *options)

    put_wav(kitchen := corpus / "train/kitchen/1.wav", noise("kitchen", (4 * RATE, 2), 0.01))
    assert run()[0] == 0 and noises(tmp_path) == [str(corpus / "train/background/CR_lounge_1.wav")]
    (corpus / "train/background").rename(corpus / "train/lounge")
    status, said = run()
    assert status == 1 and "train/kitchen or train/lounge" in said
    assert run("--background", kitchen.parent)[0] == 0 and noises(tmp_path) == [str(kitchen)]
    put_wav(tmp_path / "mono/1.wav", noise("mono", RATE, 0.01))
    for folder, message in [(corpus, "not training noise"), (tmp_path / "mono", "binaural"), ("nowhere", "no such")]:
        status, said = run("--background", folder)
        assert status == 1 and message in said
    assert run("--background", "none")[0] == 0 and not (tmp_path / "data/train_noise").exists()


def test_damaged_files_and_missing_references_are_told(prepare, corpus, tmp_path):
    (corpus / "devel/isolated/clean/s2_bgaf3s.wav").rename(corpus / "devel/isolated/clean/s2_bgaf4s.wav")
    for path in (corpus / "test/isolated/3dB/s2_lbij4n.wav", corpus / "train/reverberated/id2/bbaf2n.wav"):
        put(path, path.read_bytes()[:5000])
    status, said = prepare("chime1", "--speech", corpus, "--partial", "true")
    assert status == 0 and "bbaf2n.wav: cut short" in said
    assert [len(read_data(tmp_path / "data" / name).utterances) for name in ("train", "dev", "test")] == [15, 6, 11]
    lost, unmeasured = (tmp_path / "data/warnings.txt").read_text().splitlines()
    assert "s02-lbij4n-3dB, are left out" in lost and unmeasured.startswith("6 utterance(s) of the dev set")


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("train/reverberated", "train/other", "train/reverberated/id*/*.wav"),
        ("test/isolated/3dB", "test/isolated/three", "test/isolated/3dB: has no files"),
        ("test/isolated/3dB/s2_lbij4n.wav", "test/isolated/3dB/s2_lbiw4n.wav", "s2_lbiw4n.wav: the name does not"),
        ("train/reverberated/id10", "train/reverberated/id11", "s10_swbg2p.wav: its speaker has no speech"),
        ("train/reverberated/id2/bbaf2n.wav", "train/reverberated/id2/lbij4n.wav", "is also the training utterance"),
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
