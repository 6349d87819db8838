"""Training through shards and rounds, and the model directory."""

import json
import os
import shutil

import kaldiio
import numpy as np
import pytest
from core_helpers import contents, lmsenh, voice, write, write_tables
from voices import write_voices

from lmsenh import InputError, load
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import Utterance, read_data
from lmsenh.lms.corpus.training import LmsTrainer
from lmsenh.steps.shards import make_shards

TINY = ("--set", "gaussians=16")


def model_bytes(path):
    return contents(path, "*.npy") | contents(path, "manifest.json")


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model("lms"), tmp_path / "copy")


def test_the_model_depends_on_neither_jobs_nor_paths_nor_order(model, corpus, tmp_path):
    utterances = read_data(corpus).utterances[::-1]
    data = write_tables(
        tmp_path / "data",
        wav_scp="".join(f"{one.key} cat {one.source.location} |\n" for one in utterances),
        utt2spk="".join(f"{one.key} {one.speaker}\n" for one in utterances),
    )
    assert lmsenh("train", "lms", data, tmp_path / "model", *TINY, "--jobs", 2) == 0
    assert model_bytes(tmp_path / "model") == model_bytes(model("lms"))


def test_training_resumes_at_the_round_that_was_stopped(model, corpus, tmp_path, monkeypatch):
    update, calls = LmsTrainer.update, []

    def stop_once(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(LmsTrainer, "update", stop_once)
    assert lmsenh("train", "lms", corpus, tmp_path / "a", *TINY) == 130
    with pytest.raises(InputError, match="has not finished"):
        load(tmp_path / "a")
    with monkeypatch.context() as patch:
        patch.setattr(LmsTrainer, "extract", None)
        assert lmsenh("train", "lms", corpus, tmp_path / "a", *TINY) == 0
    resumed = len(calls)
    assert lmsenh("train", "lms", corpus, tmp_path / "b", *TINY) == 0
    assert resumed == len(calls) - resumed + 1
    assert model_bytes(tmp_path / "a") == model_bytes(model("lms"))


def test_a_model_is_trained_again_only_after_a_change(tmp_path, capsys):
    data, out = write_voices(tmp_path / "data", 3, 2), tmp_path / "model"

    def train(*options):
        assert lmsenh("train", "lms", data, out, *options) == 0
        return capsys.readouterr().err

    assert "too little for" in train()
    assert "up to date" in train()
    assert "up to date" not in train(*TINY)
    before = model_bytes(out)
    write(data / "s0/u00.wav", voice(2))
    train(*TINY)
    assert model_bytes(out) != before
    (out / "labels.npy").unlink()
    train(*TINY)
    assert lmsenh("info", out) == 0


def test_bad_training_files_are_all_named_and_the_old_model_stays(copy, corpus, tmp_path, capsys):
    data, before = shutil.copytree(corpus, tmp_path / "data"), model_bytes(copy)
    for name in ("a", "z"):
        write(data / f"{name}.wav", np.append(voice(), np.nan), subtype="FLOAT")
    assert lmsenh("train", "lms", data, copy, *TINY) == 1
    message = capsys.readouterr().err
    assert "a.wav: holds NaN" in message and "z.wav: holds NaN" in message
    assert model_bytes(copy) == before


def test_silent_noise_and_silent_speech_are_named(corpus, tmp_path, capsys):
    write(tmp_path / "noise/mute.wav", np.zeros(16000))
    assert lmsenh("train", "dolphin", corpus, tmp_path / "a", *TINY, "--noise", tmp_path / "noise") == 1
    assert "mute.wav: is silent" in capsys.readouterr().err
    assert lmsenh("train", "dolphin", tmp_path / "noise", tmp_path / "b") == 1
    assert "nothing but digital silence" in capsys.readouterr().err


@pytest.mark.parametrize(("lengths", "count"), [([3600.0], 12), ([30.01] * 8, 8), ([12.0] * 7500, 300), ([1.0], 1)])
def test_shards_cover_the_corpus_in_short_chunks(lengths, count):
    seconds = {f"u{index}": length for index, length in enumerate(lengths)}
    shards = make_shards([Utterance(key, Source(key, 5, 5 + end)) for key, end in seconds.items()], seconds)
    chunks = [[chunk.source.end - chunk.source.start for _, chunk in shard] for shard in shards]
    assert len(shards) == count
    assert max(map(max, chunks)) <= 30 and max(map(sum, chunks)) <= 330
    assert sum(map(sum, chunks)) == pytest.approx(sum(lengths))


def test_a_long_training_recording_is_cut(tmp_path):
    write(tmp_path / "data/talk.wav", np.tile(voice(2), 16))
    assert lmsenh("train", "lms", tmp_path / "data", tmp_path / "model", *TINY) == 0
    info = load(tmp_path / "model").method.info
    assert (info["keys"], round(info["seconds"])) == (["talk@0", "talk@16"], 32)


def edit_manifest(path, **changes):
    (path / "manifest.json").write_text(json.dumps(json.loads((path / "manifest.json").read_text()) | changes))


DAMAGE = {
    "newer format version 3": lambda path: edit_manifest(path, format_version=3, more=1),
    "unknown method other": lambda path: edit_manifest(path, method="other"),
    "another release.*no setting novel": lambda path: edit_manifest(path, settings={"novel": 1}),
    "not a whole lms model": lambda path: edit_manifest(path, arrays={}),
    "manifest.json: cut short": lambda path: os.truncate(path / "manifest.json", 100),
    "not the manifest": lambda path: (path / "manifest.json").write_text("[]"),
    "features.npy: cut short": lambda path: os.truncate(path / "features.npy", 1000),
    "means.npy: cut short": lambda path: os.truncate(path / "means.npy", 0),
    "labels.npy: missing": lambda path: (path / "labels.npy").unlink(),
    "labels.npy: not the array": lambda path: np.save(path / "labels.npy", np.zeros(3)),
    "starts.npy: cut short or damaged": lambda path: np.save(path / "starts.npy", np.array([print], object)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_model_that_cannot_be_used_says_why(copy, message):
    DAMAGE[message](copy)
    with pytest.raises(InputError, match=message):
        load(copy)


def test_arrays_are_mapped_read_only(model):
    features = load(model("lms")).method.arrays["features"]
    assert isinstance(features.base, np.memmap) and not features.flags.writeable


def test_info_describes_a_model_and_finds_a_changed_value(copy, capsys):
    assert lmsenh("info", copy) == 0
    assert " ".join(capsys.readouterr().out.split()).startswith("method lms preset default format version 2")
    np.save(copy / "means.npy", np.load(copy / "means.npy") + 1)
    assert lmsenh("info", copy) == 1
    assert "means.npy: damaged" in capsys.readouterr().err


def test_the_corpus_exports_as_kaldi_tables(model, tmp_path):
    assert lmsenh("export-corpus", model("lms"), tmp_path / "out") == 0
    method = load(model("lms")).method
    for name, array in (("feats", "features"), ("gaussians", "labels")):
        entries = kaldiio.load_scp(str(tmp_path / f"out/{name}.scp"))
        assert list(entries) == method.info["keys"]
        assert [len(entries[key]) for key in entries] == np.diff(method.arrays["starts"]).tolist()
        assert np.array_equal(np.concatenate([entries[key] for key in entries]), method.arrays[array])
