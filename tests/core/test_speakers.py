"""No speaker is lost, whichever channels hold them and whatever the others hold."""

import numpy as np
import pytest
from core_helpers import lmsenh, read, table, write
from room_helpers import heard, speaker

from lmsenh import load
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import Channels, one_channel
from lmsenh.dsp.channels.downmix import Downmix
from lmsenh.dsp.samples import resample
from lmsenh.method.registry import METHODS

ONE, TWO, TIME = speaker(1), speaker(2), np.arange(3 * RATE) / RATE
NOTES = np.repeat(220 * 2 ** (np.random.default_rng(0).integers(12, size=(12, 3)) / 12), RATE // 4, axis=0)
MUSIC = sum(np.sin(2 * np.pi * number * NOTES * TIME[:, None]).sum(axis=1) / number for number in range(1, 8))
MUSIC = 0.05 * MUSIC / MUSIC.std() * (1.1 - 4 * TIME % 1)
HALL, ROOM = (0.05 * each.T / each.std() for each in (heard(MUSIC, 2.5), heard(TWO, 0.5)))
NEAR = 0.05 * heard(ONE, 2.0).T / heard(ONE, 2.0).std()
SILENCE = 0 * ONE
LAYOUTS = {  # the channels, and the speakers at their levels
    "5.1": ([*HALL[:2], ONE, SILENCE, *HALL[2:] / 2], [ONE]),
    "5.1, loud music": ([3 * MUSIC, 3 * MUSIC, ONE / 3, SILENCE, MUSIC, MUSIC], [ONE / 3]),
    "5.1, music in the centre too": ([*HALL[:2], ONE + HALL[2] / 2, SILENCE, *HALL[2:] / 2], [ONE]),
    "5.1, a quiet centre": ([*HALL[:2], (ONE + HALL[2]) / 20, SILENCE, *HALL[2:] / 2], [ONE / 20]),
    "7.1, a voice behind": ([*HALL[:2], ONE, SILENCE, *HALL[2:], TWO, SILENCE], [ONE, TWO]),
    "music on the other side": ([MUSIC, ONE], [ONE]),
    "music on both sides": ([MUSIC, MUSIC + ONE], [ONE]),
    "a lapel beside a room pair": ([*ROOM[:2] + 0.05 * ONE, ONE + 0.1 * ROOM[2]], [ONE, ROOM[0]]),
    "a lapel that hears both speakers": ([*ROOM[:2] + 0.1 * NEAR[:2], ONE + 0.8 * ROOM[2]], [ONE, ROOM[2]]),
    "a lapel that hears a loud speaker": ([*10 * ROOM[:2] + 0.1 * NEAR[:2], ONE + ROOM[2]], [ONE, 10 * ROOM[0]]),
    "a speaker far under music on both sides": ([HALL[0], HALL[1] + ONE / 5], [ONE / 5]),
    "a quiet line beside an array": ([*ROOM, ONE / 10], [ONE / 10, ROOM[0]]),
    "speakers panned apart": ([ONE + 0.25 * TWO, 0.25 * ONE + TWO], [ONE, TWO]),
}


def layout(name):
    return (np.stack(each, axis=1).astype(np.float32) for each in LAYOUTS[name])


def levels(speakers, output):
    return 20 * np.log10(np.abs(np.linalg.lstsq(speakers, output)[0]))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_speaker_keeps_their_level(name):
    audio, speakers = layout(name)
    for output in (one_channel(audio), load("delay-and-sum").enhance(audio)):
        assert np.abs(levels(speakers, output)).max() < 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("choice", ["one", "same"])
def test_every_method_keeps_a_film_s_dialogue(model, method, choice):
    audio, speakers = (each[: 3 * RATE // 2] for each in layout("5.1"))
    enhance = load(model(method)).enhance
    output = enhance(audio, output_channels=choice)
    alone = levels(speakers, enhance(audio[:, 2]))
    assert levels(speakers, output[:, 2] if choice == "same" else output) == pytest.approx(alone, abs=1)


def test_a_film_through_the_command(tmp_path):
    audio, speakers = (resample(each[: 3 * RATE // 2], RATE, 48000) for each in layout("5.1"))
    source = write(tmp_path / "in/film.flac", audio, 48000)
    assert lmsenh("enhance", "delay-and-sum", source, tmp_path / "out.flac") == 0
    assert lmsenh("enhance", "delay-and-sum", source.parent, tmp_path / "data", "--data-dir") == 0
    for path in (tmp_path / "out.flac", table(tmp_path / "data/wav.scp")["film"]):
        assert abs(levels(speakers, read(path))) < 1


def test_the_features_hold_every_speaker(model):
    first = np.arange(3 * RATE) < 3 * RATE // 2
    enhancer, call = load(model("lms")), np.stack([ONE * first, TWO * ~first], axis=1)
    np.testing.assert_allclose(
        enhancer.features(call), enhancer.method.plain_features(enhancer.enhance(call)), atol=0.1
    )


def test_a_click_does_not_hide_a_quiet_speaker():
    line = ONE / 30
    line[RATE] = 20
    assert (4,) in Channels(np.stack([*ROOM, line], axis=1)).groups


@pytest.mark.parametrize("method", ["vts", "logmmse"])
def test_the_downmix_is_fitted_once(model, monkeypatch, method):
    enhance, fits, fit = load(model(method)).enhance, [], Downmix.fit
    monkeypatch.setattr(Downmix, "fit", lambda *args: fits.append(args) or fit(*args))
    enhance(ROOM[:2].T)
    assert len(fits) == 1
