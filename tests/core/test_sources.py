"""Entries of wav.scp that are not plain files: archives, and commands that several utterances share."""

import gzip
import json
import resource
import subprocess
import tempfile

import kaldiio
import numpy as np
import pytest
from core_helpers import lmsenh, read, table, voice, write, write_tables

from lmsenh.errors import InputError
from lmsenh.io.audio.files import duration, forget_recordings, read_audio, write_blocks
from lmsenh.io.audio.source import Source


@pytest.fixture
def wavs(tmp_path):
    return {key: write(tmp_path / f"{key}.wav", voice(seconds)) for key, seconds in (("first-take", 1.5), ("b", 1))}


def test_kaldis_archive_of_waves(tmp_path, wavs, kaldi):
    (tmp_path / "in.scp").write_text("".join(f"{key} {path}\n" for key, path in sorted(wavs.items())))
    data, archive = write_tables(tmp_path / "data"), tmp_path / "wav.ark"
    subprocess.run([kaldi / "wav-copy", f"scp:{tmp_path}/in.scp", f"ark,scp:{archive},{data}/wav.scp"], check=True)
    for key, location in table(data / "wav.scp").items():
        assert np.array_equal(read_audio(location)[0][:, 0], read(wavs[key]))
        assert np.array_equal(read_audio(Source(location, 0.5, 1))[0][:, 0], read(wavs[key])[8000:16000])
        assert Source(location).files() == Source(f"wav-copy {location} - |").files() == [str(archive)]
    (data / "spk1.scp").write_bytes((data / "wav.scp").read_bytes())
    assert lmsenh("enhance", "wiener", data, tmp_path / "out") == 0
    assert table(tmp_path / "out/utt2dur") == {"b": "1.0", "first-take": "1.5"}
    assert duration(table(tmp_path / "out/spk1.scp")["b"]) == 1
    assert lmsenh("export-lhotse", data, tmp_path / "manifests") == 0
    recording = json.loads(gzip.decompress((tmp_path / "manifests/recordings.jsonl.gz").read_bytes()).splitlines()[0])
    assert duration(recording["sources"][0]["source"] + " |") == 1

    archive.write_bytes(archive.read_bytes()[:-100])
    for entry, cause in (
        (location, "cut short"),
        (f"{archive}:3", "no audio starts"),
        (f"{archive}:999999", "cut short"),
    ):
        with pytest.raises(InputError, match=cause):
            read_audio(entry)


def test_espnets_archive_of_flac(tmp_path, wavs):
    scp = tmp_path / "wav.scp"
    entries = {key: (read(path), 16000) for key, path in wavs.items()}
    kaldiio.save_ark(
        str(tmp_path / "flac.ark"), entries, scp=str(scp), write_function="soundfile", write_kwargs={"format": "flac"}
    )
    for key, location in table(scp).items():
        assert np.array_equal(read_audio(location)[0][:, 0], read(wavs[key]))


@pytest.mark.parametrize("ending", ["", "; false"])
def test_a_command_runs_once_for_its_segments_and_references(tmp_path, wavs, ending):
    runs = tmp_path / "runs"
    scp = {
        name: "".join(f"{key} echo {name}-{key} >>{runs}; cat {wavs[key]}{ending} |\n" for key in wavs) for name in "ab"
    }
    segments = "".join(f"{key}-{start} {key} 0.{start} 0.{start + 3}\n" for key in wavs for start in range(4))
    data = write_tables(tmp_path / "data", wav_scp=scp["a"], spk1_scp=scp["b"], segments=segments)
    assert lmsenh("enhance", "wiener", data, tmp_path / "out") == bool(ending)
    assert sorted(runs.read_text().split()) == [
        f"{name}-{key}" for name in "ab"[: 2 - bool(ending)] for key in sorted(wavs)
    ]


def test_a_command_runs_again_for_another_job_or_a_changed_file(tmp_path, wavs):
    command = f"cat {wavs['b']} {tmp_path}/late* |"
    with pytest.raises(InputError, match="No such file"):
        duration(command)
    (tmp_path / "later").touch()
    forget_recordings()
    assert duration(command) == 1
    write(wavs["b"], voice(2))
    assert duration(command) == 2


def test_a_command_whose_header_is_a_guess(wavs, caplog):
    size = wavs["b"].stat().st_size
    assert len(read_audio(f"head -c {size - 200} {wavs['b']} |")[0]) == 15900
    assert not caplog.text
    assert len(read_audio(f"head -c {size - 16000} {wavs['b']} |")[0]) == 8000
    assert "may be cut short" in caplog.text


def test_a_file_with_a_stray_bar(wavs, monkeypatch):
    monkeypatch.chdir(wavs["b"].parent)
    for path in wavs["b"], "b.wav", wavs["first-take"].rename("my take.wav"):
        with pytest.raises(InputError, match=r'if it is audio, remove the "\|"'):
            read_audio(f"{path} |")


def test_a_full_tmpdir_is_named(tmp_path, wavs):
    lossy = write(tmp_path / "a.ogg", voice(2))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20000, limits[1]))
    try:
        for source in Source(f"cat {wavs['b']} |"), Source(str(lossy), 1, 2):
            with pytest.raises(InputError, match=rf"TMPDIR \({tempfile.gettempdir()}\) is full"):
                read_audio(source)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_error_of_the_input_does_not_name_the_output(tmp_path):
    def blocks():
        yield voice()
        raise OSError(5, "Input/output error")

    with pytest.raises(OSError) as error:
        write_blocks(tmp_path / "out.wav", blocks(), 16000)
    assert error.value.filename is None and not list(tmp_path.iterdir())
