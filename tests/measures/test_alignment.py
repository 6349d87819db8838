"""Output that is late, early or inverted."""

import csv

import numpy as np
import pytest
from core_helpers import lmsenh, read, snr, voice, write, write_tables
from recipe_helpers import hiss
from scipy.signal import butter, resample_poly, sosfilt

from lmsenh.measures.alignment import Shift, aligned

CLEAN = voice(2) + 0.01 * hiss(seed=1)
NOISY = CLEAN + 0.1 * hiss()


def late(audio, samples):
    return np.pad(audio, (samples, 0)) if samples >= 0 else audio[-samples:]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("delay", [0, 1, 160, -160, 7000])
def test_the_delay_and_polarity_are_found_and_undone(delay, sign):
    audio, present, shift = aligned(CLEAN, sign * late(NOISY, delay), CLEAN)
    assert shift == (delay, sign < 0) and bool(shift) == (delay != 0 or sign < 0)
    assert len(audio) == len(CLEAN) and np.array_equal(audio[present], NOISY[max(-delay, 0) :])


def test_a_delay_at_a_higher_rate_is_a_fraction_of_a_sample():
    on_time, delayed = (resample_poly(late(resample_poly(NOISY, 3, 1), n), 1, 3) for n in (0, 481))
    audio, _, shift = aligned(on_time, delayed, on_time)
    assert shift.delay == pytest.approx(481 / 3) and snr(on_time, audio) > 30


def test_unrelated_or_silent_audio_stays_where_it_is():
    assert not Shift.of(hiss(seed=5), CLEAN) and not Shift.of(0 * CLEAN, CLEAN) and not Shift.of(CLEAN[:1], CLEAN[:1])


def test_a_program_gains_nothing_from_the_delay_of_a_channel():
    heard = sosfilt(butter(3, [300, 3400], "band", fs=16000, output="sos"), NOISY)
    assert Shift.of(heard, CLEAN) and not aligned(CLEAN, heard, heard)[2]
    assert aligned(CLEAN, late(heard, 160), heard)[2] == (160, False)


def test_the_table_of_an_external_program_says_what_was_undone(tmp_path):
    clean, noisy = write(tmp_path / "clean.wav", CLEAN), write(tmp_path / "noisy.wav", NOISY)
    data = write_tables(tmp_path / "data", wav_scp=f"a {noisy}\n", spk1_scp=f"a {clean}\n")
    program = f"cp {write(tmp_path / 'late.wav', -late(NOISY, 160))} {{out}} # {{in}}"
    assert lmsenh("enhance", "--jobs", 1, "--outside", program, data, tmp_path / "late") == 0
    rows = {}
    for name in ("data", "late"):
        assert lmsenh("measure", "--jobs", 1, "--measures", "si_sdr", tmp_path / name, tmp_path / f"{name}.csv") == 0
        lines = (tmp_path / f"{name}.csv").read_text().splitlines()
        rows[name] = {row["measure"]: float(row["value"]) for row in csv.DictReader(lines)}
    assert rows["late"] == pytest.approx({"si_sdr": rows["data"].pop("si_sdr"), "delay_ms": 10, "inverted": 1}, abs=0.1)
    assert not rows["data"]
    assert lmsenh("enhance", "--outside", program, "--set", "strength=0.5", data, tmp_path / "half") == 0
    assert snr(NOISY[:-160], read(tmp_path / "half/wav/a.wav")[:-160]) > 40
