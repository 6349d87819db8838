"""An array that was recorded as a file for each channel is read as one recording."""

import gzip
import json
import shlex

import numpy as np
import pytest
import soxr
from core_helpers import lmsenh, read, snr, table, voice, write, write_tables
from room_helpers import scene, talk

from lmsenh import InputError, load
from lmsenh.io.audio.files import read_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import read_data

NOISY = scene(voice(1.5), snr=15, channels=3)[0]
METHOD = "delay-and-sum"


def write_channels(folder, name="utt.CH{}.wav", numbers=(1, 2, 10)):
    return [write(folder / name.format(n), each, subtype="FLOAT") for n, each in zip(numbers, NOISY.T, strict=False)]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("it's a.CH{}.wav", "it's_a"),
        ("ES2002a.Array1-{:02}.wav", "ES2002a.Array1"),
        ("W-Array1-{}_T1.wav", "W-Array1_T1"),
    ],
)
def test_a_folder_s_files_are_joined_in_the_order_of_their_numbers(tmp_path, name, key):
    write_channels(tmp_path, name)
    for other in ("it's a.CH0.wav", "alone.CH1.wav", "take1.wav", "take2.wav"):
        write(tmp_path / other, voice())
    data = read_data(tmp_path)
    assert set(data.tables["wav.scp"]) == {key, "it's_a.CH0", "alone.CH1", "take1", "take2"}
    assert np.array_equal(read_audio(data.source(key))[0], NOISY)


def test_a_folder_gives_one_file_for_each_recording(tmp_path):
    files = write_channels(tmp_path / "in/a b")
    assert lmsenh("enhance", METHOD, tmp_path / "in", tmp_path / "out") == 0
    assert np.array_equal(read(tmp_path / "out/a b/utt.wav"), load(METHOD).enhance(NOISY))
    files[2].unlink()
    assert lmsenh("enhance", METHOD, tmp_path / "in", tmp_path / "out") == 0
    assert np.array_equal(read(tmp_path / "out/a b/utt.wav"), load(METHOD).enhance(NOISY[:, :2]))


@pytest.mark.parametrize("entry", ["a b/utt.CH*.wav", "'a b/utt.CH1.wav' 'a b/utt.CH2.wav'\t'a b/utt.CH10.wav'"])
def test_wav_scp_takes_a_pattern_or_a_list(tmp_path, monkeypatch, entry):
    monkeypatch.chdir(tmp_path)
    write_channels(tmp_path / "a b")
    write(tmp_path / "a b/utt.CH0.wav", voice(1.5))
    data = write_tables(tmp_path / "data", wav_scp=f"r {entry}\n", segments="u r 0.25 1.5\nv r 0 1 2\n")
    assert np.array_equal(read_audio(read_data(data).source("u"))[0], NOISY[4000:])
    assert np.array_equal(read_audio(read_data(data).source("v"))[0], NOISY[:16000, 2:])
    assert lmsenh("enhance", METHOD, data, "out") == 0
    assert read(table(tmp_path / "out/wav.scp")["u"]).shape == (20000,)
    assert lmsenh("export-lhotse", data, "manifests") == 0
    recording = json.loads(gzip.decompress((tmp_path / "manifests/recordings.jsonl.gz").read_bytes()))
    assert [source["channels"] for source in recording["sources"]] == [[0], [1], [2]]


def test_the_command_takes_the_files_and_a_reference(tmp_path):
    files = write_channels(tmp_path)
    assert lmsenh("enhance", METHOD, *sorted(files), f"{tmp_path}/out/", "--reference-channel", 2) == 0
    assert np.array_equal(read(tmp_path / "out/utt.wav"), load(METHOD, reference_channel=2).enhance(NOISY))


def test_the_command_overwrites_no_channel_and_joins_no_batch(tmp_path, capsys):
    files = write_channels(tmp_path, "take{}.wav")
    assert lmsenh("enhance", METHOD, *files, "--overwrite") == 1
    assert "seems to be one more channel" in capsys.readouterr().err
    assert lmsenh("enhance", METHOD, *files, f"{tmp_path}/out/") == 1
    assert "give a folder as IN" in capsys.readouterr().err


@pytest.mark.parametrize(
    "files",
    [
        [(3, 16000), (2, 16000), (4, 16000)],
        [(3, 16000), (3, 16000), (3, 16000)],
        [(1, 16000), (1, 16000), (62, 16000)],
        [(1, 16000), (2, 8000), (1, 16000)],
    ],
)
def test_chapters_are_enhanced_one_by_one(tmp_path, files):
    for number, (seconds, rate) in enumerate(files, 1):
        write(tmp_path / f"in/book.ch{number}.wav", talk(seconds * rate / 16000, number), rate)
        (tmp_path / f"in/book.ch{number}.txt").write_text(f"chapter {number}")
    assert read_data(tmp_path / "in").tables["text"] == {f"book.ch{n}": f"chapter {n}" for n in (1, 2, 3)}
    assert lmsenh("enhance", "wiener", tmp_path / "in", tmp_path / "out") == 0
    for number, (_, rate) in enumerate(files, 1):
        expected = load("wiener").enhance(read(tmp_path / f"in/book.ch{number}.wav"), rate)
        assert np.allclose(read(tmp_path / f"out/book.ch{number}.wav"), expected, atol=2**-15)


def test_chapters_may_share_their_opening(tmp_path):
    for number in 1, 2:
        write(tmp_path / f"book.ch{number}.wav", np.concatenate([talk(5), talk(26 + number, number)]))
    assert len(read_data(tmp_path).utterances) == 2


def test_separate_recorders_of_one_scene_are_its_channels(tmp_path):
    first, second = scene(talk(8), snr=15, channels=2)[0].T
    write(tmp_path / "talk.ch1.wav", first[:-20000])
    write(tmp_path / "talk.ch2.wav", soxr.resample(second[8000:], 1, 1.0001))
    assert read_audio(read_data(tmp_path).source("talk"))[0].shape == (120012, 2)


@pytest.mark.parametrize(("first", "second"), [((0, 20), (8.4, 28.4)), ((0, 60), (27.3, 60)), ((27.3, 60), (0, 64))])
def test_recorders_that_started_far_apart_double_no_word(tmp_path, first, second, caplog):
    speech = talk(64)
    for number, span in enumerate((first, second), 1):
        write(tmp_path / f"in/talk.ch{number}.wav", speech[slice(*(round(edge * 16000) for edge in span))])
    assert len(read_data(tmp_path / "in").utterances) == (1 if abs(first[0] - second[0]) < 10 else 2)
    audio = read_audio(shlex.join(map(str, sorted(tmp_path.glob("in/*")))))[0]
    assert snr(read(tmp_path / "in/talk.ch1.wav"), load(METHOD).enhance(audio)) > 20
    assert "s apart from" in caplog.text


def test_a_short_segment_of_drifting_recorders_doubles_no_word(tmp_path):
    speech = soxr.resample(talk(15), 2000, 16000)
    files = write(tmp_path / "1.wav", speech), write(tmp_path / "2.wav", soxr.resample(speech, 1, 1.0001)[48000:])
    for start in 0, 5, 115:
        audio = read_audio(Source(shlex.join(map(str, files)), start, start + 1.5))[0]
        assert snr(audio[:, 0], load(METHOD).enhance(audio)) > 10


def test_a_dead_microphone_s_file_parts_no_array(tmp_path):
    write(write_channels(tmp_path)[1], np.zeros(len(NOISY)))
    assert list(read_data(tmp_path).tables["wav.scp"]) == ["utt"]


def test_a_file_with_the_name_of_an_array_keeps_its_result(tmp_path):
    write_channels(tmp_path / "in")
    write(tmp_path / "in/utt.wav", voice())
    assert lmsenh("enhance", METHOD, tmp_path / "in", tmp_path / "out") == 0
    assert {path.name: len(read(path)) for path in tmp_path.glob("out/*.wav")} == {
        "utt.wav": 16000,
        "utt.CH1.wav": 24000,
    }


def test_files_that_do_not_fit_together(tmp_path):
    files = write_channels(tmp_path)
    location = shlex.join(map(str, files))
    write(files[0], NOISY[:-7, 0], subtype="FLOAT")
    assert np.array_equal(read_audio(location)[0][:, 0], np.pad(NOISY[:-7, 0], (0, 7)))
    for audio, rate in ((NOISY[:3000, 0], 16000), (NOISY[:, 0], 8000)):
        write(files[0], audio, rate)
        with pytest.raises(InputError, match=r"utt\.CH1\.wav.* not the channels of one recording"):
            read_audio(location)
    files[0].unlink()
    with pytest.raises(InputError, match=r"utt\.CH1\.wav: no such file"):
        read_audio(location)
