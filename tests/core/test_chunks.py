"""Long recordings go through a method in chunks that join without a trace."""

import tracemalloc

import numpy as np
import pytest
from core_helpers import read, snr, write

from lmsenh import load
from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.samples import prepare, resample
from lmsenh.method import Enhanced, Method
from lmsenh.method.chunks import SideOutputs, enhance_stream


class Gains(Method):
    """Multiplies each chunk by the next of its gains."""

    def __init__(self, gains, with_features=False):
        self.gains, self.with_features, self.lengths = iter(gains), with_features, []

    def enhance(self, audio, speaker=None):
        self.lengths.append(len(audio))
        return Enhanced(audio[:, 0] * next(self.gains), kaldi_mfcc.mfcc(audio[:, 0]) if self.with_features else None)


def through(method, audio, rate, side_outputs=None):
    seconds = (audio[start : start + rate, None] for start in range(0, len(audio), rate))
    return np.concatenate(list(enhance_stream(method, seconds, rate, None, side_outputs)))


def tone(samples, rate):
    return np.sin(2 * np.pi * 440 * np.arange(samples) / rate).astype(np.float32) / 2


@pytest.mark.parametrize(("seconds", "rate"), [(30, 16000), (30.0001, 16000), (52.0001, 22050), (75.3, 8000)])
def test_chunks_join_to_the_input(seconds, rate):
    audio, method = tone(round(seconds * rate), rate), Gains([1] * 9)
    output = through(method, audio, rate)
    assert output.shape == audio.shape
    assert np.abs(output - audio)[200:-200].max() < 1e-3
    assert 8 * RATE <= min(method.lengths) <= max(method.lengths) <= 30 * RATE


def test_chunks_that_disagree_fade_into_each_other():
    peaks = through(Gains([1, 0.2, 1]), tone(60 * RATE, RATE), RATE).reshape(-1, 400).max(axis=1)
    assert peaks.min() == pytest.approx(0.1, rel=0.01)
    assert np.abs(np.diff(peaks)).max() < 0.01


def test_features_join_on_kaldi_frames():
    audio, side_outputs = np.random.default_rng(0).normal(0, 0.1, 60 * RATE + 77).astype(np.float32), SideOutputs()
    through(Gains([1] * 9, with_features=True), audio, RATE, side_outputs)
    np.testing.assert_allclose(np.concatenate(side_outputs.features["feats"]), kaldi_mfcc.mfcc(audio), atol=0.01)
    assert [start for start, _ in side_outputs.details] == [0, 22, 44]


def test_memory_does_not_grow_with_the_length():
    def peak(seconds):
        tracemalloc.start()
        for _ in enhance_stream(Gains([1] * 99), (tone(RATE, RATE)[:, None] for _ in range(seconds)), RATE, None):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(600) < 1.3 * peak(120)


def test_the_noise_estimate_follows_the_recording(model):
    noise = np.random.default_rng(0).normal(0, 1, 32 * RATE) * np.repeat([0.001, 0.03], 16 * RATE)
    output = load(model("dolphin")).enhance(noise)
    assert output[25 * RATE :].std() < 0.3 * 0.03


@pytest.mark.parametrize("rate", [8000, 11025])
def test_a_lower_rate_gets_an_upper_band_and_keeps_its_own(rate):
    noise = np.random.default_rng(0).normal(0, 0.1, rate).astype(np.float32)
    filled, plain = prepare([noise[:, None]], rate)[:, 0], resample(noise - noise.mean(), rate, RATE)
    spectrum, added, edge = np.abs(np.fft.rfft(filled)), np.abs(np.fft.rfft(filled - plain)), rate // 2
    assert spectrum[edge + 500 : edge + 1000].mean() > 0.1 * spectrum[: edge - 500].mean()
    assert added[: edge - 500].mean() < 0.002 * spectrum[: edge - 500].mean()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_an_offset_is_removed_and_silence_stays_exact(tmp_path, rate):
    stored = read(write(tmp_path / "a.wav", np.pad(tone(rate, rate) + 0.25, rate), rate))
    prepared = prepare([stored[:, None]], rate)[:, 0]
    assert not prepared[:RATE].any() and not prepared[2 * RATE :].any()
    assert snr(tone(RATE, RATE), prepared[RATE : 2 * RATE]) > 40
