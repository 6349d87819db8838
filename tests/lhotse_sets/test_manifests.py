"""Reading lhotse's manifests needs no lhotse. These tests write them by hand."""

import gzip
import json
import random
import subprocess
import sys

import pytest

from lmsenh.errors import InputError
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import read_data

RECORDING = {
    "id": "r",
    "sources": [{"type": "file", "channels": [0, 1], "source": "/audio/a b.wav"}],
    "sampling_rate": 8000,
    "num_samples": 16000,
    "duration": 2.0,
}
SUPERVISION = {
    "id": "u",
    "recording_id": "r",
    "start": 0.5,
    "duration": 1,
    "channel": 1,
    "text": "é\nb",
    "speaker": "A B",
}
CUT = {"id": "c", "start": 0, "duration": 2.0, "channel": [0, 1], "recording": RECORDING, "supervisions": [SUPERVISION]}


def write(path, *items):
    path.write_text("".join(f"{json.dumps(item, ensure_ascii=False)}\n" for item in items), encoding="utf-8")
    return path


def test_either_file_of_a_pair_or_their_directory_gives_the_same(tmp_path):
    paths = [write(tmp_path / "x_recordings_dev.jsonl", RECORDING), tmp_path / "x_supervisions_dev.jsonl", tmp_path]
    paths[1].write_bytes(b"\xef\xbb\xbf\r\n" + json.dumps(SUPERVISION).encode())
    for path in paths:
        data = read_data(path)
        assert data.source("u") == Source("/audio/a b.wav", 0.5, 1.5, 1)
        assert (data.tables["text"], data.tables["utt2spk"]) == ({"u": "é b"}, {"u": "A_B"})
    write(tmp_path / "x_recordings_test.jsonl", RECORDING)
    with pytest.raises(InputError, match=r"2 sets .*x_recordings_dev\.jsonl, x_recordings_test\.jsonl"):
        read_data(tmp_path)


def test_a_cut_through_a_supervision_has_no_transcript(tmp_path):
    assert read_data(write(tmp_path / "cuts.jsonl", CUT)).tables["text"] == {"c": "é b"}
    assert "text" not in read_data(write(tmp_path / "cuts.jsonl", {**CUT, "duration": 1.0})).tables


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "duplicate id r"),
        ({"duration": -1}, "duration > 0"),
        ({"sources": [{"type": "command", "channels": [0], "source": "true"}]}, "import-lhotse"),
        ({"sources": [{"type": "file", "channels": [0], "source": "true |"}]}, "import-lhotse"),
        ({"transforms": [{"name": "Speed"}]}, "import-lhotse"),
        ({"sources": [{"channels": [0]}]}, "it has no 'type'"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=rf"recordings\.jsonl, line 2: .*{message}"):
        read_data(write(tmp_path / "recordings.jsonl", RECORDING, {**RECORDING, **change}))


def test_a_manifest_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "cuts.jsonl.gz").write_bytes(gzip.compress(json.dumps(CUT).encode())[:-9])
    with pytest.raises(InputError, match=r"cuts\.jsonl\.gz"):
        read_data(tmp_path)


def test_random_damage_gives_utterances_or_a_message(tmp_path):
    rng = random.Random(0)
    junk = [None, "", "x y", -1, 0, 1e999, 10**400, float("nan"), True, [], {}, [[]], [7], "\0", "1"]

    def damaged(value):
        if rng.random() < 0.03:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {name: damaged(inner) for name, inner in value.items() if rng.random() > 0.01}
        return [damaged(inner) for inner in value] if isinstance(value, list) else value

    accepted = 0
    for _ in range(1000):
        write(tmp_path / "recordings.jsonl", damaged(RECORDING))
        for path in (
            write(tmp_path / "supervisions.jsonl", damaged(SUPERVISION)),
            write(tmp_path / "cuts.jsonl", damaged(CUT)),
        ):
            try:
                (utterance,) = read_data(path).utterances
            except InputError as error:
                assert str(tmp_path) in str(error)
            else:
                accepted += 1
                assert len(f"{utterance.key} {utterance.speaker}".split()) == 2 and not utterance.source.is_command
    assert 500 < accepted < 1800


def test_reading_imports_neither_lhotse_nor_torch(tmp_path):
    code = "import sys, pathlib; from lmsenh.io.kaldi.datadir import read_data; read_data(pathlib.Path(sys.argv[1]))"
    code += "; print({'lhotse', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, write(tmp_path / "cuts.jsonl", CUT)]) == b"set()\n"


@pytest.mark.parametrize("suffix", [".json", ".json.gz"])
def test_a_manifest_as_one_array(tmp_path, suffix):
    for kind, item in ("recordings", RECORDING), ("supervisions", SUPERVISION):
        content = json.dumps([item], indent=2).encode()
        (tmp_path / f"{kind}{suffix}").write_bytes(gzip.compress(content) if suffix.endswith("gz") else content)
    for path in tmp_path, tmp_path / f"recordings{suffix}":
        assert read_data(path).source("u") == Source("/audio/a b.wav", 0.5, 1.5, 1)


def test_another_programs_json_does_not_make_a_folder_a_set_of_manifests(tmp_path):
    write(tmp_path / "recordings.json", [{"file": "a.wav"}])
    (tmp_path / "a.wav").touch()
    assert list(read_data(tmp_path).tables["wav.scp"]) == ["a"]


@pytest.mark.parametrize(
    ("name", "item", "message"),
    [
        ("cuts.jsonl", {**CUT, "recording": None, "features": {}}, "line 1: the cut c has no audio"),
        ("cuts.json", [CUT, {"id": "d", "start": 0, "duration": 1, "features": {}}], "item 2: the cut d has no audio"),
        ("cuts.json", [7], "item 1: not a lhotse"),
        ("cuts.yaml", [CUT], "YAML, which only lhotse reads"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, item, message):
    with pytest.raises(InputError, match=message):
        read_data(write(tmp_path / name, item))
