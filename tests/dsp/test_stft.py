import numpy as np
import pytest

from lmsenh.dsp.stft import Stft

pytestmark = pytest.mark.parametrize(
    "stft",
    [Stft(512, 160, 512, 40), Stft(320, 160, 512, 40), Stft(400, 100, 512), Stft(64, 32, 64)],
    ids=lambda stft: f"{stft.length}-{stft.hop}",
)


def test_synthesis_inverts_analysis_at_any_length(stft):
    noise = np.random.default_rng(0).uniform(-1, 1, 16001).astype(np.float32)
    for length in [*range(1, stft.length + stft.hop + 2), len(noise)]:
        spectrum = stft.analyse(noise[:length])
        assert spectrum.shape == (stft.count(length), stft.bins)
        np.testing.assert_allclose(stft.synthesise(spectrum, length), noise[:length], atol=1e-5)


def test_a_frame_is_the_fourier_sum_around_its_centre(stft):
    audio = np.random.default_rng(1).standard_normal(2000)
    n = np.arange(stft.length)
    window = 0.5 - 0.5 * np.cos(2 * np.pi * (n + 0.5) / stft.length)
    piece = audio[5 * stft.hop + stft.offset - stft.length // 2 + n]
    expected = np.exp(-2j * np.pi * np.outer(np.arange(stft.bins), n) / stft.size) @ (piece * window)
    np.testing.assert_allclose(stft.analyse(audio)[5], expected, atol=1e-4)


def test_channels_are_analysed_apart(stft):
    audio = np.random.default_rng(2).standard_normal((777, 3))
    expected = np.stack([stft.analyse(channel) for channel in audio.T], axis=1)
    np.testing.assert_allclose(stft.analyse(audio), expected, atol=1e-4)
