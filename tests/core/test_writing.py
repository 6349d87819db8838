"""Outputs keep their level, their tags and their bytes, and never clip."""

import os
import struct
import subprocess
import time
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from core_helpers import lmsenh, read, voice, write

from lmsenh.errors import InputError
from lmsenh.io.audio import encode
from lmsenh.io.audio.files import OUTPUT_FORMATS, open_audio, read_audio, write_audio, write_blocks

TAGS = {"title": "Entretien n° 3", "artist": "Åsa", "comment": "a=b; <c>", "date": "2021"}
TAGGED = [suffix for suffix in OUTPUT_FORMATS if suffix != ".sph"]


def copy(source, target, gain=1):
    with open_audio(source) as reader:
        blocks = (gain * block for block in reader.seconds())
        write_blocks(target, blocks, reader.rate, reader.channels, reader.subtype, like=reader)
    return target


def tags_of(path):
    with av.open(str(path)) as container:
        return {name.lower(): text for name, text in (container.metadata | container.streams[0].metadata).items()}


@pytest.fixture
def tagged(tmp_path, need):
    def make(name, *options, **more):
        tags = [word for pair in (TAGS | more).items() for word in ("-metadata", "=".join(pair))]
        source = write(tmp_path / "source.wav", voice(1.0000625))  # of an odd length
        subprocess.run([need("ffmpeg"), "-v", "error", "-i", source, *tags, *options, tmp_path / name], check=True)
        return tmp_path / name

    return make


@pytest.mark.parametrize("name", ["in.wav", "in.flac", "in.mp3", "in.opus", "in.m4a"])
def test_tags_are_carried_over_and_change_no_sample(tmp_path, tagged, name):
    source = tagged(name)
    for suffix in TAGGED:
        out = copy(source, tmp_path / f"out{suffix}")
        assert TAGS.items() <= tags_of(out).items() and "major_brand" not in tags_of(out)
        write_audio(tmp_path / f"plain{suffix}", *read_audio(source))
        assert np.array_equal(read(out), read(tmp_path / f"plain{suffix}"))
        assert len(read(out)) == len(read_audio(out)[0]) == len(read_audio(source)[0])


@pytest.mark.parametrize("name", ["in.wav", "in.flac", "in.aiff", "in.ogg", "in.mkv"])
def test_a_title_that_is_not_utf_8_is_read_as_latin_1(tmp_path, tagged, name):
    source = tagged(name, title=os.fsdecode(b"caf\xe9"), **{os.fsdecode(b"ann\xe9e"): "1999"})
    for suffix in TAGGED:
        with open_audio(copy(source, tmp_path / f"out{suffix}")) as reader:
            assert {key.lower(): text for key, text in reader.recording.tags.items()}["title"] == "café"


def test_a_tag_longer_than_an_ogg_page(tmp_path, tagged):
    out = copy(tagged("in.flac", lyrics="la " * 40000), tmp_path / "out.ogg")
    assert tags_of(out)["lyrics"] == "la " * 40000 and len(read(out)) == 16001


def test_free_tags_are_kept_and_those_of_the_old_level_are_not(tmp_path, tagged):
    found = tags_of(copy(tagged("in.flac", speaker="ann", REPLAYGAIN_TRACK_GAIN="-3 dB"), tmp_path / "out.ogg"))
    assert found["speaker"] == "ann" and "replaygain_track_gain" not in found


@pytest.mark.parametrize("longest", [1 << 31, 100])
def test_the_time_reference_of_a_broadcast_wav_is_kept(tmp_path, tagged, monkeypatch, longest):
    monkeypatch.setattr(encode, "_LONGEST_WAV", longest)
    source = tagged("in.wav", "-c:a", "pcm_s24le", "-write_bext", "1", time_reference="5000000000", originator="Rec")
    out = copy(source, tmp_path / "out.wav")
    assert TAGS["title"] == tags_of(out)["title"] and np.array_equal(read(out), read(source))
    start = source.read_bytes().index(b"bext")
    assert source.read_bytes()[start : start + 610] in out.read_bytes()
    assert soundfile.info(out).format == ("RF64" if longest == 100 else "WAV")
    size = struct.unpack_from(*(("<Q", out.read_bytes(), 20) if longest == 100 else ("<I", out.read_bytes(), 4)))
    assert size == (out.stat().st_size - 8,)
    for path in out, copy(copy(source, tmp_path / "out.flac"), tmp_path / "back.wav"):
        assert tags_of(path)["time_reference"] == "5000000000"


def test_enhanced_files_and_folders_keep_their_tags(tmp_path, tagged):
    (tmp_path / "in").mkdir()
    source = tagged("in/a.m4a")
    assert lmsenh("enhance", "wiener", source, tmp_path / "a.flac") == 0
    assert lmsenh("enhance", "wiener", source.parent, tmp_path / "out") == 0
    assert tags_of(tmp_path / "a.flac")["title"] == tags_of(tmp_path / "out/a.wav")["title"] == TAGS["title"]


def test_a_later_run_writes_the_same_bytes(tmp_path, tagged):
    sources = tagged("in.wav", "-c:a", "pcm_f32le"), write(tmp_path / "plain.wav", voice())

    def run():
        return [copy(source, tmp_path / f"out{suffix}").read_bytes() for source in sources for suffix in OUTPUT_FORMATS]

    first = run()
    time.sleep(1.1)  # libsndfile stamps files with the second
    assert run() == first


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("suffix", OUTPUT_FORMATS)
def test_no_output_passes_full_scale(tmp_path, suffix, subtype):
    square = np.sign(np.sin(np.arange(8000) / 9)) * 0.5  # a lossy codec overshoots its edges
    source = write(tmp_path / "in.wav", square, subtype=subtype)
    for gain in 1.99, 5:
        audio = read_audio(copy(source, tmp_path / f"out{suffix}", gain))[0][:, 0]
        assert 0.9 < np.abs(audio).max() < 1 and np.corrcoef(audio, square)[0, 1] > 0.95
    assert read(copy(source, tmp_path / f"out{suffix}")).std() == pytest.approx(square.std(), rel=0.06)


def test_a_float_wav_keeps_an_input_level_above_full_scale(tmp_path):
    source = write(tmp_path / "in.wav", voice() * 30000, subtype="FLOAT")
    assert np.array_equal(read(copy(source, tmp_path / "out.wav")), read(source))


def test_a_late_peak_scales_a_long_file_in_bounded_memory(tmp_path):
    blocks = (np.full(100_000, 2.0 if index == 199 else 0.5, np.float32) for index in range(200))
    tracemalloc.start()
    write_blocks(tmp_path / "out.wav", blocks, 16000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # of 80 MB
    assert soundfile.read(tmp_path / "out.wav", frames=1)[0] == pytest.approx(0.25, rel=0.02)
    assert [path.name for path in tmp_path.iterdir()] == ["out.wav"]


def test_a_format_that_cannot_hold_the_audio_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp3: cannot hold 1 channel\(s\) at 96000 Hz"):
        write_audio(tmp_path / "a.mp3", voice(), 96000)
