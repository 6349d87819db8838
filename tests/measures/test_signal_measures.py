import csv
from functools import partial

import numpy as np
import pesq
import pystoi
import pytest
from core_helpers import lmsenh, voice, write, write_tables
from recipe_helpers import hiss
from scipy.signal import lfilter

from lmsenh.jobs.records import why_stale
from lmsenh.measures import scores, si_sdr
from lmsenh.measures.cepstral_distortion import cepstral_distortion
from lmsenh.measures.pesq import FLOOR, perceptual_quality
from lmsenh.measures.registry import MEASURES, signal_measures
from lmsenh.measures.segmental_snr import segmental_snr
from lmsenh.measures.stoi import intelligibility

measure = partial(scores, signal_measures())
CLEAN = voice(2).astype(float)


@pytest.mark.parametrize("band", ["nb", "wb"])
def test_pesq_is_the_library_s_in_the_named_band(band):
    noisy = CLEAN + 0.1 * hiss()
    assert measure(CLEAN, noisy)[f"pesq_{band}"] == pytest.approx(pesq.pesq(16000, CLEAN, noisy, band))


def test_every_measure_prefers_less_noise():
    clean = CLEAN + 0.01 * hiss(seed=1)  # as in any recording: the spectra of digital silence would decide LLR
    little, much = (measure(clean, clean + gain * hiss()) for gain in (0.02, 0.5))
    assert little.pop("cep_dist") < much.pop("cep_dist")
    assert all(little[name] > much[name] for name in little)


@pytest.mark.parametrize("pause", [0, 7001])
def test_stoi_and_estoi_are_pystoi_s(pause):
    clean = np.concatenate([CLEAN, np.zeros(pause), CLEAN])
    noisy = clean + 0.3 * np.resize(hiss(), len(clean))
    ours = scores(signal_measures(["stoi", "estoi"]), clean, noisy)
    assert list(ours.values()) == pytest.approx([pystoi.stoi(clean, noisy, 16000, one) for one in (False, True)])


def test_si_sdr_ignores_the_level():
    time = np.arange(16000) / 16000
    speech, other = np.sin(2 * np.pi * 100 * time), np.sin(2 * np.pi * 300 * time)
    assert si_sdr.scale_invariant_sdr(speech, 0.2 * (speech + 0.1 * other)) == pytest.approx(20)
    assert si_sdr.scale_invariant_sdr(speech, speech) == si_sdr.LIMIT


def test_segmental_snr_holds_each_frame_to_its_range():
    errors = np.repeat([0, 0.1, 100], 400)
    assert segmental_snr(np.ones(1200), 1 + errors) == pytest.approx((35 + 20 - 10) / 3)


def test_cepstral_distortion_is_the_rms_of_a_smooth_filter_s_decibels():
    decibels = 20 * np.log10(np.abs(np.fft.fft([1, -0.5], 512)))
    filtered = 7 * lfilter([1, -0.5], 1, hiss())
    assert cepstral_distortion(hiss(), filtered) == pytest.approx(decibels.std(), rel=0.02)


def test_a_silent_or_short_reference_is_unscored():
    assert set(measure(np.zeros(16000), hiss(1)).values()) == {None}
    short = measure(hiss(100 / 16000), hiss(100 / 16000, 1))
    assert [name for name, value in short.items() if value is None] == [
        name for name in MEASURES if name not in ("si_sdr", "cep_dist")
    ]
    click = np.pad(hiss(0.1), 8000)
    assert intelligibility(click, click) is None


def test_a_system_that_loses_the_speech_is_scored_and_scores_badly():
    scores = measure(CLEAN, np.zeros_like(CLEAN))
    assert np.isfinite(list(scores.values())).all()
    assert (scores["pesq_wb"], scores["si_sdr"]) == (FLOOR, -si_sdr.LIMIT)
    assert scores["stoi"] < 0.2


def test_minutes_of_speech_do_not_crash_pesq():
    bursts = np.tile(np.concatenate([hiss(0.3), np.zeros(4800)]), 210)
    assert perceptual_quality(bursts, bursts, "nb") > 4.4


@pytest.fixture
def data(tmp_path):
    noisy = write(tmp_path / "noisy.wav", np.stack([CLEAN + 0.1 * hiss(), CLEAN - 0.1 * hiss()], axis=1))
    clean, silent = write(tmp_path / "clean.wav", CLEAN), write(tmp_path / "silent.wav", 0 * CLEAN)
    return write_tables(tmp_path / "data", wav_scp=f'a,"b {noisy}\nc {noisy}', spk1_scp=f'a,"b {clean}\nc {silent}')


def test_the_table_leaves_unscored_values_empty_and_follows_the_reference(data, tmp_path):
    def measured():
        assert lmsenh("measure", "--jobs", 1, data, tmp_path / "test.csv") == 0
        return {(key, name): value for key, name, value in csv.reader((tmp_path / "test.csv").read_text().splitlines())}

    rows = measured()
    assert float(rows['a,"b', "si_sdr"]) == si_sdr.LIMIT  # the channels' noises cancel in their mean
    assert [rows["c", name] for name in MEASURES] == [""] * len(MEASURES)
    write(tmp_path / "silent.wav", CLEAN)
    assert why_stale(tmp_path / "test.csv")
    assert float(measured()["c", "stoi"]) > 0.9


def test_a_reference_of_another_length_is_named(data, tmp_path, capsys):
    write(tmp_path / "silent.wav", CLEAN[:16000])
    assert lmsenh("measure", "--jobs", 1, data, tmp_path / "test.csv") == 1
    assert "silent.wav lasts 1.00 s" in capsys.readouterr().err
    assert not (tmp_path / "test.csv").exists()


def test_a_file_of_the_user_s_is_not_overwritten(data, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    assert lmsenh("measure", "--jobs", 1, data, tmp_path / "mine.csv") == 1
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_the_table_may_have_the_name_of_its_data_directory(data, monkeypatch):
    monkeypatch.chdir(data.parent)
    before = sorted(data.iterdir())
    assert lmsenh("measure", "--jobs", 1, "data", "data.csv") == 0
    assert (data.parent / "data.csv").read_text().startswith("key,measure,value\n") and sorted(data.iterdir()) == before
