"""Reading and writing audio as users have it."""

import os
import resource
import struct
import subprocess
import sys

import numpy as np
import pytest
from core_helpers import read, snr, voice, write

from lmsenh.errors import InputError
from lmsenh.io.audio import source
from lmsenh.io.audio.files import OUTPUT_FORMATS, duration, read_audio, write_audio
from lmsenh.io.audio.source import Source


@pytest.fixture
def wav(tmp_path):
    return write(tmp_path / "a.wav", voice(2.5))


def patched(path, offset, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("name", "kind", "subtype", "least"),
    [
        ("a.wav", "WAV", "PCM_U8", 20),
        ("a.WAV", "WAV", "PCM_24", 100),
        ("a.wav", "WAVEX", "PCM_32", 100),
        ("a.wav", "WAV", "FLOAT", 100),
        ("a.wav", "RF64", "DOUBLE", 100),
        ("a.wav", "WAV", "ULAW", 30),
        ("a.FLAC", "FLAC", "PCM_16", 60),
        ("a.ogg", "OGG", "VORBIS", 15),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 15),
        ("a.sph", "NIST", "PCM_16", 60),
        ("misnamed.wav", "FLAC", "PCM_16", 60),
    ],
)
def test_formats_agree_within_their_precision(tmp_path, name, kind, subtype, least):
    path = write(tmp_path / name, voice(2.5), subtype=subtype, format=kind)
    audio, rate = read_audio(path)
    assert (audio.shape, rate) == ((40000, 1), 16000)
    assert snr(voice(2.5), audio[:, 0]) > least
    assert snr(read(path), audio[:, 0]) > 100  # reading in blocks adds nothing to one whole read


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_header_is_read_to_the_end(wav, size):
    expected = read(wav)
    patched(patched(wav, 40, "<I", size), 4, "<I", min(size + 36, 0xFFFFFFFF))
    before = wav.read_bytes()
    for location in (wav, f"cat {wav} |"):
        assert np.array_equal(read_audio(location)[0][:, 0], expected)
    assert wav.read_bytes() == before


@pytest.mark.parametrize(("offset", "value"), [(28, 0), (28, 16000), (28, 256000), (4, 9)])
def test_a_wrong_byte_rate_or_file_size_does_no_harm(wav, offset, value):
    expected = read(wav)
    patched(wav, offset, "<I", value)
    assert np.array_equal(read_audio(wav)[0][:, 0], expected)
    assert np.array_equal(read_audio(Source(str(wav), 1, 2))[0][:, 0], expected[16000:32000])


def test_samples_past_the_size_in_the_header_are_named(wav, caplog):
    assert len(read_audio(patched(wav, 40, "<I", 32000))[0]) == 16000
    assert "holds more than its header states" in caplog.text


@pytest.mark.parametrize("stated", [0, 20000])
def test_flac_of_unknown_or_understated_length(tmp_path, stated):
    path = write(tmp_path / "a.flac", voice(2.5))
    expected = read(path)
    patched(path, 22, ">I", stated)
    assert np.array_equal(read_audio(path)[0][:, 0], expected)
    assert np.array_equal(read_audio(Source(str(path), 1, 2))[0][:, 0], expected[16000:32000])


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000])
def test_resampling_keeps_the_timing(tmp_path, rate):
    audio, _ = read_audio(write(tmp_path / "a.wav", voice(1, rate), rate), 16000)
    assert snr(voice()[100:-100], audio[100:-100, 0]) > 50


def test_a_command_goes_to_the_shell_whole(tmp_path, wav):
    path = wav.rename(tmp_path / "it's a | b.wav")
    command = f"""cat "{path}" | sh -c 'cat | cat' && head -c 200000 /dev/zero >&2 |"""
    assert np.array_equal(read_audio(command)[0][:, 0], read(path))


def test_a_stage_that_stops_reading_is_no_failure(wav):
    assert duration(f"cat {wav} /dev/zero | head -c {wav.stat().st_size} |") == 2.5


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cat {}; echo late-$((1+1)) >&2; exit 3 |", "status 3: late-2"),
        ("cat {}.missing | cat |", "No such file"),
        ("{} |", "Permission denied"),
        ("true |", "wrote nothing"),
        ("cat {} | cat", 'must end in "|"'),
    ],
)
def test_a_failed_command_is_named_with_its_stderr(wav, command, cause):
    with pytest.raises(InputError) as error:
        read_audio(command.format(wav))
    assert command.format(wav) in str(error.value)
    assert cause in str(error.value)


def test_an_endless_command_is_stopped(monkeypatch):
    monkeypatch.setattr(source, "MAX_COMMAND_BYTES", 1 << 21)
    with pytest.raises(InputError, match="more than the limit"):
        read_audio("yes | cat |")


def test_a_file_name_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="cannot end in"):
        read_audio(tmp_path / "x; touch ran |")
    assert not (tmp_path / "ran").exists()


def test_segments(tmp_path, wav):
    whole, runs = read(wav), tmp_path / "runs"
    for location in (str(wav), f"echo >>{runs}; cat {wav} |"):
        for end, last in ((2, 32000), (-1, 40000), (2.505, 40000)):
            assert np.array_equal(read_audio(Source(location, 0.5, end))[0][:, 0], whole[8000:last])
        for start, end in ((0.5, 3.1), (2.5, -1)):
            with pytest.raises(InputError, match=r"overshoots its 2\.500 s"):
                read_audio(Source(location, start, end))
    assert runs.read_text() == "\n"


def test_a_segment_selects_its_channel(tmp_path):
    path = write(tmp_path / "a.wav", np.stack([voice() * 0, voice()], axis=1), subtype="FLOAT")
    assert np.array_equal(read_audio(Source(str(path), channel=1))[0], voice()[:, None])
    with pytest.raises(InputError, match="no channel 2"):
        read_audio(Source(str(path), channel=2))


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


SHORTEN = b"NIST_1A\n   1024\nchannel_count -i 1\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
BAD_FILES = {
    "is empty": lambda path: path.write_bytes(b""),
    "no samples": lambda path: write(path, np.zeros(0)),
    "not audio": lambda path: path.write_text("some notes\n" * 20),
    "NaN": lambda path: write(path, np.append(voice(1.5), np.nan), subtype="FLOAT"),
    "past the limit": lambda path: write(path, voice() * 1e30, subtype="FLOAT"),
    "cut short": lambda path: cut(write(path, voice())),
    "cut short|damaged": lambda path: cut(write(path, voice(3), format="FLAC")),
    "sph2pipe": lambda path: path.write_bytes(SHORTEN.ljust(2048)),
    "no such file": lambda path: None,
    "not a regular file": os.mkfifo,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(tmp_path, cause):
    BAD_FILES[cause](tmp_path / "bad.wav")
    with pytest.raises(InputError, match=rf"bad\.wav: .*({cause})"):
        read_audio(tmp_path / "bad.wav")


def test_damaged_headers_give_audio_or_a_message(tmp_path):
    rng, outcomes = np.random.default_rng(0), set()
    for kind in ("WAV", "FLAC", "NIST", "OGG"):
        original = np.frombuffer(write(tmp_path / "a", voice(0.1), format=kind).read_bytes(), np.uint8)
        for _ in range(100):
            damaged = original.copy()
            damaged[rng.integers(0, 64, 2)] = rng.integers(0, 256, 2)
            (tmp_path / "a").write_bytes(damaged.tobytes())
            try:
                outcomes.add(bool(np.isfinite(read_audio(tmp_path / "a")[0]).all()))
            except InputError as error:
                outcomes.add(str(tmp_path) in str(error))
    assert outcomes == {True}


def test_input_past_the_limits_is_refused_in_little_memory_and_time(tmp_path):
    folder = tmp_path / "in"
    patched(write(folder / "days.flac", voice()), 22, ">I", 0xFFFFFFFF)
    patched(write(folder / "fast.wav", voice()), 24, "<I", 2_000_000_000)
    patched(write(folder / "slow.wav", voice()), 24, "<I", 1)
    patched(write(folder / "claims.wav", voice()), 40, "<I", 0x70000000)
    write(folder / "channels.wav", np.zeros((10, 65)))
    write(folder / "dense.wav", np.zeros((10, 17)), 192000)

    def caps():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29))
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    command = [sys.executable, "-m", "lmsenh", "enhance", "wiener", folder, tmp_path / "out", "--jobs", "1"]
    result = subprocess.run(command, preexec_fn=caps, capture_output=True, text=True)
    assert result.returncode == 1
    for message in (
        "days.flac: longer than the limit of 24 hours",
        "fast.wav: a sample rate of 2000000000 Hz",
        "slow.wav: a sample rate of 1 Hz",
        "claims.wav: cut short",
        "channels.wav: 65 channels are more than the limit of 64",
        "dense.wav: 17 channels are more than the limit of 16",
    ):
        assert message in result.stderr


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_output_neither_clips_nor_wraps(tmp_path, subtype):
    audio = np.float32([1.5, -1.5, 1, -1, 0.25])
    write_audio(tmp_path / "a.wav", audio, 16000, subtype)
    assert np.allclose(read(tmp_path / "a.wav"), audio / 1.5, rtol=0.02)


@pytest.mark.parametrize("share", [0, 0.01, 0.98])
@pytest.mark.parametrize("suffix", OUTPUT_FORMATS)
def test_a_file_that_does_not_fit_is_not_published_and_the_disk_is_blamed(tmp_path, suffix, share):
    write_audio(tmp_path / f"whole{suffix}", voice(1.3), 16000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int((tmp_path / f"whole{suffix}").stat().st_size * share), limits[1]))
    try:
        with pytest.raises(OSError, match=f"disk full.*cut{suffix}"):
            write_audio(tmp_path / f"cut{suffix}", voice(1.3), 16000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == [f"whole{suffix}"]


def test_float_output_holds_no_time_of_day(tmp_path):
    write_audio(tmp_path / "a.wav", voice(), 16000, "FLOAT")
    assert b"PEAK" not in (tmp_path / "a.wav").read_bytes()[:200]
    assert np.array_equal(read(tmp_path / "a.wav"), voice())
