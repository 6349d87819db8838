"""A video's sound keeps its time against the picture."""

import gzip
import json
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from core_helpers import lmsenh, write_tables

from lmsenh.errors import InputError
from lmsenh.io.audio.files import OUTPUT_FORMATS, read_audio
from lmsenh.io.audio.source import Source

PICTURE = "-f lavfi -i testsrc=d=16:s=16x16:r=25"
BEEPS = "-f lavfi -i aevalsrc='lt(mod(t,1),0.1)*gte(t,1)*sin(4400*t)/2':d=16:s=16000"  # one on each second from 1 s
TIMINGS = {  # ffmpeg's options, and the seconds at which a player sounds the beeps
    "late": (f"{PICTURE} -itsoffset 1.5 {BEEPS} -t 4", [2.5, 3.5]),
    "very late": (f"{PICTURE} -itsoffset 12 {BEEPS} -t 14.5", [13, 14]),
    "early": (f"-itsoffset 1.5 {PICTURE} {BEEPS} -t 2.5 -vsync passthrough", [1, 2]),
    "gaps": (f"{PICTURE} {BEEPS} -af aselect='not(between(t,1.3,1.6)+between(t,2.3,14.7))'", [1, 2, 15]),
}


@pytest.fixture(autouse=True)
def ffmpeg(need):
    need("ffmpeg")


def video(path, options):
    codec = ["-c:v", "mpeg4"] * (path.suffix in (".mp4", ".mkv"))
    subprocess.run(["ffmpeg", "-v", "error", *options.split(), *codec, path], check=True)
    return path


def beeps(source):
    audio, rate = read_audio(source)
    loud = np.flatnonzero(np.abs(audio[:, 0]) > 0.2) / rate
    return list(loud[np.diff(loud, prepend=-1) > 0.2])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("timing", TIMINGS)
def test_a_video_s_sound_keeps_its_time_against_the_picture(tmp_path, timing, suffix, caplog):
    path, times = video(tmp_path / f"a.{suffix}", TIMINGS[timing][0]), TIMINGS[timing][1]
    assert beeps(path) == pytest.approx(times, abs=0.04)  # one picture
    assert beeps(Source(str(path), times[-1] - 0.3, times[-1] + 0.3)) == pytest.approx([0.3], abs=0.04)
    assert not caplog.text
    if (timing, suffix) != ("gaps", "ts"):  # the ffmpeg command takes so long a gap for a change of clock
        assert lmsenh("export-lhotse", tmp_path, tmp_path / "manifests") == 0
        (source,) = json.loads(gzip.decompress((tmp_path / "manifests/recordings.jsonl.gz").read_bytes()))["sources"]
        assert source["type"] == "command" and beeps(source["source"] + "|") == pytest.approx(times, abs=0.04)


def test_clips_that_were_copied_into_one_video_do_not_drift(tmp_path):
    """Each clip's last frame of sound lasts longer than its picture."""
    video(tmp_path / "clip.mp4", f"{PICTURE} {BEEPS} -t 1.6")
    (tmp_path / "list").write_text("file clip.mp4\nduration 1.6\n" * 8)
    subprocess.run(
        ["ffmpeg", "-v", "quiet", "-f", "concat", "-i", "list", "-c", "copy", "a.mkv"], cwd=tmp_path, check=True
    )
    assert np.ptp(beeps(tmp_path / "a.mkv") - 1.6 * np.arange(8)) <= 0.04


@pytest.mark.parametrize("offsets", [(0, 0), (0, 5000), (5000, 0)])
def test_a_change_of_a_broadcast_s_clock_is_no_gap(tmp_path, offsets):
    parts = (
        video(tmp_path / f"{n}.ts", f"{PICTURE} {BEEPS} -t 1.8 -output_ts_offset {at}") for n, at in enumerate(offsets)
    )
    (tmp_path / "a.ts").write_bytes(b"".join(map(Path.read_bytes, parts)))
    assert beeps(tmp_path / "a.ts") == pytest.approx([1, 2.8], abs=0.08)


def test_a_damaged_timestamp_is_no_gap(tmp_path):
    path = video(tmp_path / "a.flv", f"{PICTURE} {BEEPS} -t 2.5 -c:a aac")
    with av.open(path) as container:
        tag = next(packet.pos for packet in container.demux(audio=0) if packet.pts > 1500)
    content = bytearray(path.read_bytes())
    content[tag + 4] = 1  # 65.5 s later
    path.write_bytes(content)
    assert beeps(path) == pytest.approx([1.064, 2.064], abs=0.04)  # with AAC's delay


def test_an_flv_s_sound_may_start_after_ffmpeg_has_stopped_looking(tmp_path):
    options = f"-f lavfi -i testsrc=d=102:s=16x16:r=25 -itsoffset 100 {BEEPS} -t 101.5 -c:a pcm_s16le -ar 11025"
    assert beeps(video(tmp_path / "a.flv", options)) == pytest.approx([101], abs=0.04)


@pytest.mark.parametrize("junk", [b"", bytes(200), b"\xa7" * 4, bytes(9000)], ids=len)
def test_a_damaged_flv_is_named(tmp_path, junk, caplog):
    path = video(tmp_path / "a.flv", f"{PICTURE} {BEEPS} -t 2.5 -c:a aac")
    with av.open(path) as container:
        tag = next(packet.pos for packet in container.demux(audio=0) if packet.pts > 1500)
    content = path.read_bytes()
    if junk:
        path.write_bytes((content[:tag] + junk + content[tag + len(junk) :])[: len(content)])
        read_audio(path)
        assert "a.flv: damaged" in caplog.text
    else:
        path.write_bytes(content[:tag])
        with pytest.raises(InputError, match="cut short"):
            read_audio(path)


def test_every_kind_of_output_keeps_a_video_s_time(tmp_path):
    (tmp_path / "in").mkdir()
    path = video(tmp_path / "in/a.mp4", TIMINGS["late"][0] + " -metadata title=Film")
    data = write_tables(tmp_path / "data", wav_scp=f"r {path}\n", segments="u r 0 4\n")
    for source, out in [*((path, f"a{suffix}") for suffix in OUTPUT_FORMATS), (path.parent, "folder"), (data, "kaldi")]:
        assert lmsenh("enhance", "wiener", source, tmp_path / out) == 0
        written = next((tmp_path / out).rglob("*.wav"), tmp_path / out)
        assert beeps(written) == pytest.approx([2.5, 3.5], abs=0.005)
