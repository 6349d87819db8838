"""The protocol `meetings`: its schedule, and the data directory that stage 1 makes."""

import numpy as np
import pytest
from core_helpers import lmsenh, snr, voice, write

from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.protocols import rooms
from lmsenh.protocols.meetings import OVERLAPS, Meetings, schedule


@pytest.mark.parametrize("overlap", OVERLAPS.values())
def test_two_speakers_speak_for_the_conditions_share_of_the_time(overlap):
    rng = np.random.default_rng(0)
    lengths = rng.integers(6 * RATE, 9 * RATE, 8).tolist()
    voices = np.zeros(100 * RATE, int)
    for start, length in zip(schedule("abcdabcd", lengths, overlap, rng), lengths, strict=True):
        voices[start : start + length] += 1
    assert voices.max() <= 2 and (voices == 2).sum() / (voices > 0).sum() == pytest.approx(overlap, abs=0.005)


def test_nobody_overlaps_themselves():
    first, second = schedule("aa", [RATE, RATE], 0.4, np.random.default_rng(0))
    assert second > first + RATE


@pytest.mark.parametrize(("role", "copies"), [("dev", 1), ("test", 3)])
def test_each_utterance_is_in_one_session_of_a_condition(role, copies):
    speakers = {f"{name}-{index}": name for name in "abcdef" for index in range(ord(name) - 93)}
    sessions = Meetings([10], {}).sessions(speakers, role)
    assert sorted(key for one in sessions for key in one.keys) == sorted([*speakers] * copies)
    assert len({(one.room, one.condition) for one in sessions}) == len(sessions)
    assert max(len({speakers[key] for key in one.keys}) for one in sessions) == 4


def test_each_segment_is_in_step_with_its_reference(tmp_path, monkeypatch):
    monkeypatch.setattr(rooms, "REVERBERATION_TIMES", (0.15, 0.16))
    for name, seconds in ("a", 1.013), ("b", 1.3):
        write(tmp_path / f"speech/{name}/u.wav", voice(seconds))
    write(tmp_path / "noise/hiss.wav", np.random.default_rng(0).normal(0, 0.1, 8 * RATE))
    folders = (tmp_path / name for name in ("speech", "noise", "out"))
    assert lmsenh("mix", "--protocol", "meetings", "--role", "dev", "--snr", "40", "--jobs", 1, *folders) == 0
    data = read_data(tmp_path / "out")
    assert data.tables["utt2condition"] == {"a-u-overlap0": "overlap0", "b-u-overlap0": "overlap0"}
    for one in data.utterances:
        assert snr(read_audio(data.source(one.key, "spk1.scp"))[0][:, 0], read_audio(one.source)[0][:, 0]) > 15
