"""LMS on two real speakers who overlap round an array in a simulated room."""

import numpy as np
import pytest
import soundfile
from core_helpers import snr
from room_helpers import EARLY, heard, room_noise

from lmsenh import Turn
from lmsenh.api import Enhancer
from lmsenh.dsp import RATE

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TURNS = [("ann", 0.5, 3.5), ("bob", 2, 5), ("ann", 5.5, 8.5), ("bob", 6.5, 7.5)]


@pytest.fixture(scope="module")
def meeting(test_data):
    """The array's audio, and each turn's early speech at the first microphone."""
    root, audio, references = test_data / "LibriSpeech/train-clean-5", np.zeros((9 * RATE, 4), np.float32), []
    files = {"ann": "1970/28415/1970-28415-0002.flac", "bob": "1867/154075/1867-154075-0009.flac"}
    for speaker, start, end in TURNS:
        span, angle = slice(round(start * RATE), round(end * RATE)), 0.5 if speaker == "ann" else 4.4
        speech = soundfile.read(root / files[speaker], dtype="float32")[0][span]
        speech *= 0.03 / heard(speech, angle).std()
        audio[span] += heard(speech, angle)
        references.append(heard(speech, angle, EARLY)[:, 0])
    return audio + room_noise(len(audio), 0.006), references


@pytest.fixture(scope="module")
def gains(real_lms, meeting):
    """gains(turns) is the SNR that the first two true turns gain on the first microphone."""
    audio, references = meeting

    def measure(turns):
        spans = [slice(round(start * RATE), round(end * RATE)) for _, start, end in TURNS[:2]]
        turns = [Turn(*turn) for turn in turns]
        enhance = real_lms(post_filter=False).fit_meeting(audio, turns)
        cases = zip(turns, spans, references, strict=False)
        return np.array([snr(own, enhance(one, span).audio) - snr(own, audio[span, 0]) for one, span, own in cases])

    return measure


def test_each_turn_holds_its_own_speaker(real_lms, meeting):
    audio, references = meeting
    enhancer = Enhancer("lms", "default", real_lms())
    for (_, start, end), own, output in zip(TURNS, references, enhancer.enhance_turns(audio, TURNS), strict=True):
        cut = audio[round(start * RATE) : round(end * RATE)]
        assert snr(own, output) > max(snr(own, cut[:, 0]) + 5, snr(own, enhancer.enhance(cut)) + 2)


@pytest.mark.parametrize(
    "turns",
    [
        [(speaker, start + 0.25, end - 0.25) for speaker, start, end in TURNS],
        [(speaker, start - 0.25, end + 0.25) for speaker, start, end in TURNS],
        [(str(index), start, end) for index, (_, start, end) in enumerate(TURNS)],
        [("all", start, end) for _, start, end in TURNS],
        TURNS[:3],
    ],
    ids=["narrow", "wide", "a name each", "one name", "missed"],
)
def test_a_diarisers_errors_cost_little(gains, turns):
    assert (gains(turns) > gains(TURNS) - 2).all()
