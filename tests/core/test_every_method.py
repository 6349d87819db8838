"""What holds for every method in the table, whatever the user's audio is like."""

import numpy as np
import pytest
import soundfile
from core_helpers import contents, lmsenh, read, snr, table, voice, write
from scipy import signal

from lmsenh import load
from lmsenh.dsp.samples import resample
from lmsenh.method.registry import METHODS

NOISY = voice(1.5) + np.random.default_rng(0).normal(0, 0.01, 24000).astype(np.float32)


@pytest.fixture(scope="module", params=METHODS)
def path(request, model):
    return model(request.param)


@pytest.fixture(scope="module")
def enhance(path):
    return load(path).enhance


@pytest.fixture(scope="module")
def plain(enhance):
    return enhance(NOISY)


@pytest.mark.parametrize(("gain", "offset"), [(100, 0), (0.01, 0), (1, 0.2)])
def test_level_and_offset_change_nothing(enhance, plain, gain, offset):
    assert snr(plain, enhance(gain * NOISY + offset) / gain) > 30


@pytest.mark.parametrize("gains", [[1, 1], [1] * 8, [0, 1], [1, -1], [0.1, 1], [0, 0, 1, 0, 0, 0]])
def test_no_channel_cancels_or_dilutes_another(enhance, plain, gains):
    assert snr(plain, enhance(NOISY[:, None] * gains)) > 30


@pytest.mark.parametrize("gains", [[1, -1], [0, 1], [1, 0.2]])
def test_stereo_keeps_its_image(enhance, plain, gains):
    assert snr(plain[:, None] * gains, enhance(NOISY[:, None] * gains, output_channels="same")) > 30


def test_both_speakers_of_a_call_are_kept(enhance):
    other = 0.3 * voice(1.8, pitch=133)[4800:]
    call = np.stack([NOISY, other + np.random.default_rng(1).normal(0, 0.001, 24000)], axis=1)
    both = enhance(call, output_channels="same")
    assert min(snr(voice(1.5), both[:, 0]), snr(other, both[:, 1])) > 8
    levels = np.linalg.lstsq(np.stack([voice(1.5), other], axis=1), enhance(call))[0]
    assert levels.min() > 0.6


def test_the_band_above_8_khz_is_kept(enhance):
    time, rng = np.arange(72000) / 48000, np.random.default_rng(0)
    high = signal.butter(8, 9000, "high", fs=48000, output="sos")
    breath = signal.sosfiltfilt(high, rng.normal(0, 0.02, 72000)) * np.sin(5 * time) ** 4
    output = enhance(voice(1.5, 48000) + breath + rng.normal(0, 0.003, 72000), 48000)
    assert snr(breath, signal.sosfiltfilt(high, output)) > 10


def test_a_tenth_of_a_second_of_clean_speech_is_spared(enhance):
    vowel = voice(1.5)[4200:5800]
    assert snr(vowel, enhance(vowel)) > 15


def test_band_limited_audio_that_is_cut_and_muted_does_not_click(enhance):
    audio = voice(3)[5000:45000].copy()  # nothing above 3 kHz; both ends and the gap lie in syllables
    audio[10000:19500] = 0
    output = enhance(audio)
    assert np.abs(output).max() < 1.2 * np.abs(audio).max()
    assert np.abs(np.diff(output)).max() < 1.5 * np.abs(np.diff(audio)).max()


@pytest.mark.parametrize("level", [0.0, 0.1])
def test_silence_stays_silent(enhance, level):
    assert np.abs(enhance(np.full(8000, level))).max() < 1e-6


def test_digital_silence_is_not_taken_for_the_noise(enhance, plain):
    output = enhance(np.pad(NOISY + 0.1, 16000))
    pause = slice(9000, 11000)
    assert max(np.abs(output[:14000]).max(), np.abs(output[-14000:]).max()) < 1e-4
    assert output[16000:][pause].std() < max(2 * plain[pause].std(), 0.3 * NOISY[pause].std())


def test_speech_from_the_first_sample_is_kept(enhance):
    start = 4000  # near the peak of the first syllable
    assert snr(voice(1.5)[start:][:2000], enhance(NOISY[start:])[:2000]) > 8


@pytest.mark.parametrize("rate", [16000, 48000])
def test_telephone_speech_is_kept_at_any_rate(enhance, rate):
    band = signal.butter(8, [300, 3400], "bandpass", fs=8000, output="sos")
    clean = signal.sosfilt(band, voice(1.25, 8000))
    noisy = clean + signal.sosfilt(band, np.random.default_rng(0).normal(0, 0.003, len(clean)))
    own = snr(clean, enhance(noisy, 8000))
    assert own > 6
    assert snr(resample(clean, 8000, rate), enhance(resample(noisy, 8000, rate), rate)) > own - 1


@pytest.mark.parametrize(("samples", "rate"), [(1, 16000), (100, 16000), (401, 16000), (1, 48000), (101, 44100)])
def test_a_few_samples_keep_their_length(enhance, samples, rate):
    assert enhance(NOISY[5000 : 5000 + samples], rate).shape == (samples,)


def test_files_come_back_at_their_own_rate_length_and_timing(path, tmp_path):
    for rate in (8000, 22050, 48000):
        hiss = np.random.default_rng(0).normal(0, 0.003, len(voice(1.2563, rate)))
        write(tmp_path / f"in/{rate}.flac", voice(1.2563, rate) + hiss, rate)
    assert lmsenh("enhance", path, tmp_path / "in", tmp_path / "out", "--data-dir") == 0
    listed = table(tmp_path / "out/wav.scp")
    assert len(listed) == 3
    for key, file in listed.items():
        assert (soundfile.info(file).samplerate, soundfile.info(file).subtype) == (int(key), "PCM_16")
        assert snr(voice(1.2563, int(key)), read(file)) > 8


def test_the_command_and_the_api_agree(path, plain, tmp_path):
    assert lmsenh("enhance", path, write(tmp_path / "in.wav", NOISY, subtype="FLOAT"), tmp_path / "out.wav") == 0
    assert np.array_equal(read(tmp_path / "out.wav"), plain)


def test_dolphin_s_mixtures_are_the_same_for_any_number_of_jobs(model, corpus, tmp_path):
    assert lmsenh("train", "dolphin", corpus, tmp_path / "model", "--set", "gaussians=16", "--jobs", "2") == 0
    assert contents(tmp_path / "model", "*.npy") == contents(model("dolphin"), "*.npy")
