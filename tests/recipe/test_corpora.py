"""The scripts of stage 0, on local copies."""

import csv
import hashlib

import numpy as np
import pytest
from core_helpers import ROOT, read, table, voice, write
from recipe_helpers import GRID_CODES, call, script, write_an4, write_room, write_speakers

from lmsenh.asr.language import load_language
from lmsenh.recipe.grid import sentence


def prepare(name, folder, *options, status=0):
    assert call(script(name), "--downloads", folder / "downloads", *options, folder / "data") == status
    return folder / "data"


def sizes(data, train="train"):
    return [len(table(data / name / "wav.scp")) for name in (train, "dev_clean", "test_clean")]


def speakers(data):
    """Those of train, dev and test, which must not overlap."""
    sets = [set(table(data / name / "utt2spk").values()) for name in ("train", "dev_clean", "test_clean")]
    assert len(set.union(*sets)) == sum(map(len, sets))
    return sets


def test_real_an4(test_data, tmp_path):
    data = prepare("an4", tmp_path, "--speech", test_data / "an4")
    assert sizes(data) == [848, 100, 130]
    assert list(map(len, speakers(data))) == [66, 8, 10]
    assert table(data / "test_clean/text")["fcaw-an406"] == "RUBOUT G M E F THREE NINE"


def test_real_librispeech(test_data, tmp_path):
    data = prepare("mini_librispeech", tmp_path, "--speech", test_data / "LibriSpeech", "--lm-pairs", 1000)
    train, dev, test = speakers(data)
    assert (len(train), dev, test) == (20, {"1867", "1970", "3242", "4640"}, {"118", "1898", "3947", "8629"})
    assert sizes(data)[1:] == [36, 48]
    assert "THE DH AH\n" in (data / "local/lexicon.txt").read_text()
    known = load_language(data / "local", [["THE"]]).lexicon
    assert np.mean([word in known for text in table(data / "dev_clean/text").values() for word in text.split()]) > 0.95


def test_real_grid(test_data, tmp_path):
    data = prepare("grid", tmp_path, "--speech", test_data / "grid", "--rir", test_data / "brir/room_a.sofa")
    assert sizes(data, "train_clean") == [500, 36, 72]
    assert script("grid").ROOM_CHECKSUM.endswith(hashlib.sha256((data / "local/room.sofa").read_bytes()).hexdigest())


def test_the_noise_downloads_are_the_real_files(test_data):
    rows = list(csv.DictReader((ROOT / "local/noise_sources.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 16
    for row in rows:
        (recording,) = (test_data / "noise").rglob(row["file"])
        assert hashlib.sha256(recording.read_bytes()).hexdigest() == row["sha256"]


def test_librispeech_s_other_utterances_by_a_test_speaker_stay_out(tmp_path):
    listed = [key for name in ("dev", "test") for key in table(ROOT / f"egs/mini_librispeech/{name}.list")]
    for key in [*listed, "118-47824-0001", "19-198-0000"]:
        speaker, chapter, _ = key.split("-")
        path = write(tmp_path / f"copy/LibriSpeech/train-clean-5/{speaker}/{chapter}/{key}.flac", np.zeros(9))
        with path.with_name(f"{speaker}-{chapter}.trans.txt").open("a") as transcript:
            print(key, "HELD OUT" if speaker != "19" else "CHAPTER ONE", file=transcript)
    for path in ("copy", "copy/LibriSpeech", "copy/LibriSpeech/train-clean-5"):
        data = prepare("mini_librispeech", tmp_path, "--speech", tmp_path / path, "--lm-words", 1, "--lm-pairs", 5)
        assert table(data / "train/text") == {"19-198-0000": "CHAPTER ONE"}
    assert set(table(data / "local/lexicon.txt")) == {"CHAPTER", "ONE", "THE"}


def test_grid_in_its_own_layout(tmp_path):
    for name in [*GRID_CODES, "swwv9a", "._swwv9a", "readme"]:
        write(tmp_path / f"copy/audio_25k/s1/{name}.wav", np.zeros(9), 25000)
    data = prepare("grid", tmp_path, "--speech", tmp_path / "copy", "--rir", write_room(tmp_path / "room.sofa"))
    assert table(data / "train_clean/text") == {"s01-swwv9a": "SET WHITE WITH V NINE AGAIN"}
    language = load_language(data / "local", [["BIN"]])
    assert list(map(len, language.model)) == [4, 4, 4, 25, 10, 4]
    assert language.lexicon["A"] == [("EY",)]


def test_grid_codes():
    assert sentence("lgizzp") == "LAY GREEN IN Z ZERO PLEASE"
    assert [sentence(code) for code in ("bbaw2n", "bbaf0n", "bbaf2", "")] == [None] * 4


@pytest.mark.parametrize(
    ("name", "layout"), [("an4", "etc/an4_train"), ("mini_librispeech", "train-clean-5/"), ("grid", "s1/??????.wav")]
)
def test_a_path_without_the_corpus_lists_the_layouts(tmp_path, capsys, name, layout):
    assert not prepare(name, tmp_path, "--speech", tmp_path, status=1).exists()
    message = capsys.readouterr().err
    assert f"{tmp_path} holds no corpus" in message and layout in message


def test_a_missing_recording_is_named(tmp_path, capsys):
    (write_an4(tmp_path / "an4") / "wav/an4_clstk/fb/an1-fb-b.wav").unlink()
    prepare("an4", tmp_path, "--speech", tmp_path / "an4", status=1)
    assert "an1-fb-b" in capsys.readouterr().err


def test_an_own_corpus_is_split_by_speaker(tmp_path):
    data = prepare("own_corpus", tmp_path, "--speech", write_speakers(tmp_path / "corpus", 20))
    assert list(map(len, speakers(data))) == [16, 2, 2]


def test_the_speakers_of_a_given_test_set_leave_the_corpus(tmp_path):
    write(tmp_path / "test/s3/other.wav", voice())
    corpus = write_speakers(tmp_path / "corpus", 4)
    data = prepare("own_corpus", tmp_path, "--speech", corpus, "--test-speech", tmp_path / "test")
    assert sizes(data) == [2, 1, 1] and speakers(data)[2] == {"s3"}


def test_too_few_speakers_are_refused(tmp_path, capsys):
    prepare("own_corpus", tmp_path, "--speech", write_speakers(tmp_path / "corpus", 2), status=1)
    assert "none is left for training" in capsys.readouterr().err


def test_the_demo_s_sentences_are_each_in_one_set():
    sentences = [line.split(" ", 1)[1] for line in (ROOT / "egs/demo/sentences.txt").read_text().splitlines()]
    assert len(set(sentences)) == len(sentences) > 20


def test_the_demo_speaks_with_real_voices(piper_voices, tmp_path, capsys):
    from pocketsphinx import Decoder

    (tmp_path / "lines").write_text("train Good morning.\ndev Thank you.\ntest The weather should be much better.\n")
    data = prepare("demo", tmp_path, "--sentences", tmp_path / "lines")
    assert "synthetic" in capsys.readouterr().out
    assert set(table(data / "train/utt2spk").values()).isdisjoint(table(data / "test_clean/utt2spk").values())
    [path] = table(data / "test_clean/wav.scp").values()
    decoder = Decoder(loglevel="FATAL")
    decoder.start_utt()
    decoder.process_raw((read(path) * 32768).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    assert "the weather should be" in decoder.hyp().hypstr
