"""The way of a meeting's turns to a method, and back."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from core_helpers import contents, lmsenh, snr, table, voice, write, write_tables

from lmsenh import InputError, Turn, load, read_rttm
from lmsenh.api import Enhancer
from lmsenh.dsp import RATE
from lmsenh.jobs.work import _assigned
from lmsenh.method import Enhanced, Method, meeting
from lmsenh.method.settings import ArrayChoice, Strength

RTTM = "SPEAKER m 1 0.21 1.3 <NA> <NA> ann <NA> <NA>\nSPEAKER m 1 1.1 0.95 <NA> <NA> bob <NA> <NA>\n"


class Halving(Method):
    """Gives half of the reference, and notes what it hears."""

    array_settings, uses_diarisation = ArrayChoice(), True

    def __init__(self, strength=1.0):
        self.settings, self.heard = Strength(strength), []

    def fit_meeting(self, audio, turns):
        self.heard.append((audio.shape, turns))
        return lambda turn, samples: Enhanced(audio[samples, 0] / 2)

    def enhance(self, audio, speaker=None):
        raise AssertionError("a turn came without its context")


def tones(seconds, rate=RATE):
    return np.sin(np.arange(seconds * rate) ** 1.1 * (200 / rate)).astype(np.float32) / 4


@pytest.mark.parametrize(("rate", "strength"), [(RATE, 1), (8000, 0.5), (22050, 1)])
def test_each_turn_keeps_its_samples_across_chunks_and_windows(rate, strength):
    audio, method = tones(110, rate), Halving(strength)
    turns = [("b", 109.123, 110.2), ("a", 0, 0.3), ("a", 50.007, 101.5), ("b", 60, 61)]
    for (_, start, end), output in zip(turns, Enhancer("", "", method).enhance_turns(audio, turns, rate), strict=True):
        assert snr((1 - strength / 2) * audio[round(start * rate) : round(end * rate)], output) > 25
    assert [shape for shape, _ in method.heard][:2] == [(90 * RATE, 1), (50 * RATE, 1)]


def test_turns_beyond_reach_change_no_window():
    rng, audio = np.random.default_rng(0), tones(1, 4000)[:, None]
    turns = [Turn(str(rng.integers(3)), start, start + rng.uniform(1, 25)) for start in rng.uniform(0, 220, 30)]

    def heard(turn, others):
        whole = meeting.Meeting(Halving(), lambda start, end: [audio] * round(end - start), 4000, 250)
        return list(whole._window_at((turn.start + turn.end) / 2, others).turns.items())

    for turn in turns[:4]:
        first, last = meeting.reach(turn)
        assert heard(turn, turns) == heard(turn, [one for one in turns[::-1] if one.end > first and one.start < last])


def test_memory_does_not_grow_with_the_session():
    second = tones(1)[:, None]

    def peak(seconds):
        turns = [Turn("a", start, start + 1) for start in range(20, seconds, 60)]
        whole = meeting.Meeting(Halving(), lambda start, end: [second] * round(end - start), RATE, seconds)
        tracemalloc.start()
        assert sum(len(block) for turn in turns for block in whole.enhance(turn, [second], turns)) == len(turns) * RATE
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(450) < 1.1 * peak(150)


def test_each_side_of_a_call_is_heard_on_its_own_channel():
    sides = np.stack(
        [np.pad(voice(2), (0, 2 * RATE)), np.pad(0.1 * voice(3, 24000, 200)[: 2 * RATE], (2 * RATE, 0))], axis=1
    )
    call = sides + np.random.default_rng(0).normal(0, 1e-4, sides.shape)
    first, second = Enhancer("", "", Halving()).enhance_turns(call, [("a", 0, 2), ("b", 2, 4)])
    assert min(snr(sides[: 2 * RATE, 0] / 2, first), snr(sides[2 * RATE :, 1] / 2, second)) > 20


@pytest.mark.parametrize("turn", [("a", -1, 1), ("a", 1, 1), ("a", 2, 2.1), ("a", 1, 3), ("a", 1, np.nan)])
def test_a_turn_outside_the_audio_is_refused(turn):
    with pytest.raises(InputError, match="no stretch of the audio"):
        load("logmmse").enhance_turns(tones(2), [turn])


def test_a_window_goes_to_one_job_while_there_are_enough():
    entries = [{"batch": name, "weight": 1} for name in "aabbcc"]
    assert [{entry["batch"] for entry in part} for part in _assigned(entries, 3)] == [{"a"}, {"b"}, {"c"}]
    assert len(_assigned(entries, 4)) == 4


@pytest.fixture
def folder(tmp_path):
    speakers = np.stack([np.pad(voice(1.3), (3360, 8640)), np.pad(voice(0.95, pitch=210), (17600, 0))], axis=1)
    audio = speakers @ [[1, 0.6], [0.6, 1]] + np.random.default_rng(0).normal(0, 0.003, speakers.shape)
    for number in (1, 2):
        write(tmp_path / f"in/m.CH{number}.wav", audio[:, number - 1])
    (tmp_path / "rttm").write_text(RTTM)
    return tmp_path


def test_every_way_in_gives_the_same_turns(model, folder):
    files, rttm, lms = sorted(folder.glob("in/*.wav")), ("--rttm", folder / "rttm"), model("lms")
    keys = "m-ann-000021_000151", "m-bob-000110_000205"
    tables = {"segments": f"{keys[0]} m 0.21 1.51\n{keys[1]} m 1.1 -1\n", "utt2spk": f"{keys[0]} a\n{keys[1]} b\n"}
    write_tables(folder / "data", wav_scp=f"m {folder}/in/m.CH*.wav\n", **tables)
    assert lmsenh("enhance", lms, folder / "data", folder / "out", "--jobs", 2) == 0
    expected = contents(folder / "out")
    for index, inputs in enumerate([files, [folder / "in"], [folder / "data"]]):
        assert lmsenh("enhance", *rttm, lms, *inputs, folder / str(index), "--jobs", 1) == 0
        assert contents(folder / str(index)) == expected
    assert table(folder / "0/utt2num_frames") == dict(zip(keys, ("128", "93"), strict=True))
    audio = np.array([soundfile.read(file)[0] for file in files])
    for key, output in zip(keys, load(lms).enhance_turns(audio, read_rttm(folder / "rttm")["m"]), strict=True):
        assert snr(soundfile.read(folder / f"out/wav/{key}.wav")[0], output[0]) > 50


def test_a_method_without_turns_gets_each_cut_out(folder):
    assert lmsenh("enhance", "--rttm", folder / "rttm", "delay-and-sum", folder / "in", folder / "out") == 0
    assert list(table(folder / "out/utt2dur").values()) == ["1.3", "0.95"]


def test_a_changed_turn_makes_its_neighbours_again(model, folder):
    command = "enhance", "--rttm", folder / "rttm", model("lms"), folder / "in", folder / "out", "--jobs", 1
    assert lmsenh(*command) == 0
    before = (first := folder / "out/wav/m-ann-000021_000151.wav").read_bytes()
    (folder / "rttm").write_text(RTTM.replace("1.1 0.95", "1.8 0.25"))
    assert lmsenh(*command) == 0
    assert first.read_bytes() != before
