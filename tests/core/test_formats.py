"""Whatever the ffmpeg command plays is read as it plays it, and what is cut short does not pass for whole."""

import os
import shlex
import socket
import subprocess
from functools import cache

import av
import numpy as np
import pytest
import soundfile
from core_helpers import lmsenh, read, snr, voice, write, write_tables
from miniature import sphere

from lmsenh.errors import InputError
from lmsenh.io.audio import recording
from lmsenh.io.audio.files import duration, estimated_seconds, read_audio, validate_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.sets.folder import audio_files

SECONDS = 3.01
VIDEO = "-f lavfi -i testsrc=d=4:s=32x32:r=5"
# ffmpeg's options for each file. One whose options end in "-" is written to a pipe, so it states no length.
STATED = {
    "a.wav": "",
    "rf64.wav": "-rf64 always",
    "gsm.wav": "-ar 8000 -c:a libgsm_ms",
    "adpcm.wav": "-c:a adpcm_ima_wav",
    "alaw.wav": "-ar 8000 -c:a pcm_alaw",
    "a.w64": "",
    "a.aiff": "",
    "a.au": "",
    "a.caf": "",
    "a.flac": "",
    "a.wv": "",
    "a.mp3": "",
    "wide.mp3": "-ar 44100 -ac 2",
    "cover.mp3": "-f lavfi -i color=s=16x16:d=0.04 -map 0 -map 1 -c:v png -disposition:v attached_pic",
    "a.ogg": "",
    "wide.ogg": "-ar 44100 -ac 2",
    "a.opus": "",
    "wide.opus": "-ac 2",
    "a.m4a": "",
    "index-first.m4a": "-movflags faststart",
    "fragments.mp4": "-movflags empty_moov -frag_duration 500000",
    "a.3gp": "-c:a aac",
    "a.webm": "",
    "a.wma": "",
    "video.mp4": f"{VIDEO} -c:v mpeg4",
    "video.mkv": f"{VIDEO} -c:v mpeg4",
    "video.avi": VIDEO,
}
STREAMED = {
    "pipe.mp3": "-ar 44100 -q:a 4 -f mp3 -",
    "pipe.flac": "-f flac -",
    "pipe.webm": "-f webm -",
    "a.aac": "",
    "wide.aac": "-ar 44100 -ac 2",
    "a.gsm": "-ar 8000",
    "a.ts": "",
}
OTHERS = {
    "pipe.wav": "-f wav -",
    "pipe-rf64.wav": "-rf64 always -f wav -",
    "pipe.aiff": "-f aiff -",
    "pipe.w64": "-f w64 -",
    "a.g722": "",
    "a.ulaw": "-ar 8000 -f mulaw",
    "mute.mp4": f"{VIDEO} -map 1 -c:v mpeg4",
    "two.mkv": "-map 0 -map 0 -ac:1 2 -c:a flac -disposition:0 0 -disposition:1 default",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory, need):
    """made("a.mp3") gives that file's bytes."""
    need("ffmpeg")
    folder = tmp_path_factory.mktemp("formats")
    write(folder / "source.wav", voice(SECONDS))

    @cache
    def make(name):
        options = (STATED | STREAMED | OTHERS)[name]
        command = ["ffmpeg", "-v", "error", "-i", "source.wav", *shlex.split(options)]
        if options.endswith("-"):
            return subprocess.check_output(command, cwd=folder)
        subprocess.run([*command, name], cwd=folder, check=True)
        return (folder / name).read_bytes()

    return make


def put(path, content):
    path.write_bytes(content)
    return path


def played(path, channels=1):
    samples = subprocess.check_output(["ffmpeg", "-v", "quiet", "-i", path, "-vn", "-f", "f32le", "-"])
    return np.frombuffer(samples, np.float32).reshape(-1, channels)


@pytest.mark.parametrize("name", [*STATED, *STREAMED, "pipe.wav"])
def test_a_file_is_read_as_ffmpeg_plays_it_under_any_suffix(made, tmp_path, name, caplog):
    path = put(tmp_path / "take.dat", made(name))
    audio, rate = read_audio(path)
    expected = played(put(tmp_path / name, made(name)), audio.shape[1])
    # Releases of FFmpeg trim a last frame's padding differently.
    assert len(audio) == round(SECONDS * rate) or abs(len(audio) - len(expected)) < 0.025 * rate
    shared = min(len(audio), len(expected)) - rate // 10
    assert snr(expected[:shared], audio[:shared]) > (20 if "adpcm" in name else 40)  # and they round ADPCM differently
    assert duration(path) == len(audio) / rate
    assert SECONDS / 2 < estimated_seconds(Source(str(path))) < 2 * SECONDS
    for start, end in (2, 2.9), (0.0313, 1.5), (2.5, -1):
        part = audio[round(start * rate) : round(end * rate) if end > 0 else None]
        assert np.array_equal(read_audio(Source(str(path), start, end))[0], part)
    validate_audio(Source(str(path)))
    assert path in audio_files(tmp_path)
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.ulaw", "a.g722", "pipe-rf64.wav", "pipe.aiff", "pipe.w64"])
def test_samples_with_no_header_or_no_size(made, tmp_path, name):
    audio, rate = read_audio(put(tmp_path / name, made(name)))
    assert len(audio) == round(SECONDS * rate)
    assert audio.std() == pytest.approx(voice(SECONDS).std(), rel=0.05)


def test_many_channels_that_decode_to_planes(tmp_path):
    path = write(tmp_path / "a.ogg", np.outer(voice(0.3), np.linspace(-1, 1, 12)))
    assert snr(read(path), read_audio(path)[0]) > 80


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_a_plain_wav_file_is_read_without_ffmpeg_as_ffmpeg_plays_it(need, tmp_path, monkeypatch, subtype):
    need("ffmpeg")
    soundfile.write(path := tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, (20001, 2)), 8000, subtype)
    monkeypatch.setattr(av, "open", None)
    assert np.array_equal(read_audio(path)[0], played(path, 2))
    assert np.array_equal(read_audio(Source(str(path), 0.5, 2))[0], played(path, 2)[4000:16000])
    assert estimated_seconds(Source(str(path))) == duration(path) == 20001 / 8000


def test_amr(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (50, 32), np.uint8)
    frames[:, 0] = 7 << 3 | 4  # 12.2 kbit/s, and undamaged
    assert duration(put(tmp_path / "memo.wav", b"#!AMR\n" + frames.tobytes())) == 1


@pytest.mark.parametrize("length", [7, 256, 48153])
def test_shortened_sphere_comes_back_exactly(tmp_path, length):
    samples = np.rint(voice(SECONDS)[-length:] * 32768).astype(np.int16)
    path = put(tmp_path / "011c0201.wv1", sphere(samples))
    assert np.array_equal(read_audio(path)[0][:, 0] * 32768, samples)


def test_shortened_sphere_that_is_cut_short(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read_audio(put(tmp_path / "a.wv1", sphere(np.rint(voice() * 32768))[:-2000]))


@pytest.mark.parametrize("length", [100, 3000, 8000, 16384])
def test_short_vorbis_has_its_exact_length(tmp_path, length):
    assert len(read_audio(write(tmp_path / "a.ogg", voice(2)[:length], 44100))[0]) == length


@pytest.mark.parametrize(("kind", "channels"), [("WAV", 64), ("CAF", 64), ("FLAC", 8), ("WAVEX", 9)])
def test_many_channels_keep_their_order(tmp_path, kind, channels):
    path = write(tmp_path / "a", np.outer(voice(0.3), np.linspace(-1, 1, channels)), subtype="PCM_24", format=kind)
    assert np.array_equal(read_audio(path)[0], read(path))


@pytest.mark.parametrize(
    "names",
    [
        "a.opus a.opus",
        "a.opus wide.opus",
        "wide.ogg a.ogg a.opus",
        "a.flac a.flac",
        "a.wav alaw.wav",
        "a.mp3 cover.mp3",
        "wide.mp3 a.mp3",
        "a.aac wide.aac",
        "pipe.webm pipe.webm",
    ],
)
def test_joined_files_are_read_to_the_end_at_the_rate_of_the_first(made, tmp_path, names, caplog):
    parts = [put(tmp_path / name, made(name)) for name in names.split()]
    path = put(tmp_path / "joined", b"".join(map(made, names.split())))
    (audio, rate), (first, first_rate) = read_audio(path), read_audio(parts[0])
    assert (rate, audio.shape[1]) == (first_rate, first.shape[1])
    assert len(audio) / rate == pytest.approx(sum(map(duration, parts)), abs=0.2 if "mp3" in names else 0.01)
    assert np.array_equal(audio[: 2 * rate], first[: 2 * rate])
    assert audio[-3 * rate :].std() == pytest.approx(read_audio(parts[-1])[0].std(), rel=0.05)
    validate_audio(Source(str(path)))
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.mp3", "pipe.mp3", "a.aac", "a.m4a", "a.opus", "a.flac"])
def test_reading_goes_on_after_damage(made, tmp_path, name):
    content, whole = bytearray(made(name)), read_audio(put(tmp_path / name, made(name)))[0]
    middle = len(content) // 2
    content[middle : middle + 700] = np.random.default_rng(0).bytes(700)
    audio, rate = read_audio(put(tmp_path / name, content))
    assert len(audio) >= len(played(tmp_path / name)) - 0.1 * rate
    assert audio[-rate:].std() == pytest.approx(whole[-rate:].std(), rel=0.1)


def test_a_lost_ogg_page_is_named(made, tmp_path, caplog):
    content = bytearray(made("a.opus"))
    content[len(content) // 2] ^= 1
    assert len(read_audio(put(tmp_path / "a.opus", content))[0]) == round((SECONDS - 1) * 48000)
    assert "a.opus: damaged: parts are missing" in caplog.text


def test_webm_that_ffmpeg_leaves_at_its_first_damage_is_named(made, tmp_path, caplog):
    content = bytearray(made("a.webm"))
    content[len(content) // 2 : len(content) // 2 + 700] = bytes(700)
    assert len(read_audio(put(tmp_path / "a.webm", content))[0]) < 2 * 48000
    assert "a.webm: damaged: parts are missing" in caplog.text


def test_a_damaged_flac_frame_becomes_silence_and_is_named(made, tmp_path, caplog):
    content, whole = bytearray(made("a.flac")), read(put(tmp_path / "a.flac", made("a.flac")))
    content[len(content) // 2] ^= 1
    audio = read_audio(put(tmp_path / "a.flac", content))[0][:, 0]
    assert 0 < np.count_nonzero(audio != whole) < 5000 and not audio[audio != whole].any()
    assert "a.flac: damaged" in caplog.text


@pytest.mark.parametrize("tail", [b"TAG" + bytes(125), bytes(3000)])
@pytest.mark.parametrize("name", ["a.mp3", "pipe.mp3", "a.flac", "a.ogg", "a.m4a", "a.wav"])
def test_tags_and_padding_after_the_end_are_no_damage(made, tmp_path, name, tail, caplog):
    path = put(tmp_path / name, made(name) + tail)
    validate_audio(Source(str(path)))
    assert duration(path) == pytest.approx(duration(put(path, made(name))), abs=0.03)
    assert not caplog.text


@pytest.mark.parametrize("name", STATED)
def test_a_file_that_lacks_what_its_headers_state_is_refused(made, tmp_path, name):
    for share in 0.61, 0.93:
        with pytest.raises(InputError, match=f"{name}: cut short"):
            read_audio(put(tmp_path / name, made(name)[: int(len(made(name)) * share)]))


@pytest.mark.parametrize("name", [*STREAMED, "a.opus"])
def test_a_stream_that_ends_abruptly_is_read_with_a_warning_and_is_not_valid(made, tmp_path, name, caplog, capsys):
    end = made(name).rindex(b"OggS") if name == "a.opus" else int(len(made(name)) * 0.61)
    path = put(tmp_path / name, made(name)[:end])
    assert 1 < len((found := read_audio(path))[0]) / found[1] < SECONDS
    assert f"{name}: may be cut short" in caplog.text
    data = write_tables(tmp_path / "data", wav_scp=f"u {path}\n", utt2spk="u u\n", spk2utt="u u\n")
    assert lmsenh("data", "validate", "--audio", data) == 1
    assert f"u: {path}: may be cut short" in capsys.readouterr().err


def test_flac_that_ffmpeg_copied_in_part_keeps_a_stale_length(made, tmp_path, caplog):
    whole, part = put(tmp_path / "a.flac", made("a.flac")), tmp_path / "part.flac"
    subprocess.run(["ffmpeg", "-v", "error", "-i", whole, "-t", "2", "-c", "copy", part], check=True)
    assert np.array_equal(read_audio(part)[0], played(part))
    assert "may be cut short" in caplog.text


def test_the_default_sound_track_is_read_and_the_others_are_named(made, tmp_path, caplog):
    assert read_audio(put(tmp_path / "two.mkv", made("two.mkv")))[0].shape[1] == 2
    assert "has 2 sound tracks" in caplog.text


@pytest.mark.parametrize(("name", "decodings"), [("a.wav", 0), ("pipe.wav", 0), ("a.flac", 0), ("a.opus", 2)])
def test_segments_do_not_each_decode_the_recording(made, tmp_path, monkeypatch, name, decodings):
    path, calls, decoded = put(tmp_path / name, made(name)), [], recording.Recording._decoded
    monkeypatch.setattr(recording.Recording, "_decoded", lambda self: calls.append(1) or decoded(self))
    for start in np.random.default_rng(0).uniform(0, 2.5, 10):
        read_audio(Source(str(path), start, start + 0.25))
    assert len(calls) == decodings


def test_a_compressed_file_past_the_limit_is_refused_undecoded(made, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MAX_SECONDS", 1)
    monkeypatch.setattr(recording.Recording, "_decoded", None)
    for name in "a.mp3", "a.m4a", "a.opus", "a.flac", "a.wav":
        with pytest.raises(InputError, match="longer than the limit"):
            duration(put(tmp_path / name, made(name)))


def test_no_reference_leads_out_of_the_file(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "other.ts", made("a.ts"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        for target in "other.ts", tmp_path / "other.ts", url:
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"
            for text in playlist, f"ffconcat version 1.0\nfile '{target}'\n":
                for name in "list.m3u8", "list.mp3", "list.ffconcat":
                    with pytest.raises(InputError, match="not audio"):
                        read_audio(put(tmp_path / name, text.encode()))
        for location in url, "file:other.ts", "concat:other.ts|other.ts":
            with pytest.raises(InputError, match="no such file"):
                read_audio(location)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["pipe:0", "12:30", "a%03d.png", "-", os.fsdecode(b"caf\xe9.wav")])
def test_a_name_is_only_a_name(made, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / name, made("a.wav"))
    assert duration(name) == SECONDS


def test_a_folder_gives_what_plays_and_names_the_rest_once(made, tmp_path, caplog):
    used = {"a.oga": made("a.ogg"), "b.webm": made("a.webm"), "c.mp4": made("video.mp4"), "memo": made("a.m4a")}
    used |= {"cut.mp4": made("a.m4a")[:500], "text.wav": b"notes"}  # to be named in errors
    unused = {"mute.mp4": made("mute.mp4"), "notes.txt": b"notes\n", "x.bin": np.random.default_rng(0).bytes(9000)}
    for name, content in (used | unused).items():
        put(tmp_path / name, content)
    os.mkfifo(tmp_path / "fifo")
    for _ in range(2):
        assert [path.name for path in audio_files(tmp_path)] == sorted(used)
    assert caplog.messages == [
        f"{tmp_path}: 4 file(s) hold no audio and are not used: fifo, mute.mp4, notes.txt, x.bin"
    ]
    with pytest.raises(InputError, match=r"mute\.mp4: has no sound track"):
        read_audio(tmp_path / "mute.mp4")


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.webm", "pipe.webm", "a.opus", "a.caf", "a.wma", "rf64.wav"])
def test_random_damage_gives_audio_or_a_message(made, tmp_path, name):
    rng, path = np.random.default_rng(0), tmp_path / name
    for _ in range(15):
        content = np.frombuffer(made(name), np.uint8).copy()
        content[rng.integers(-200, 200, 4)] = rng.integers(0, 256, 4)
        try:
            audio, rate = read_audio(put(path, content.tobytes()))
        except InputError as error:
            assert str(path) in str(error)
        else:
            assert len(audio) / rate == duration(path)
