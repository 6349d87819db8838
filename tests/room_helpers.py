"""Speech and noise as an array hears them in a small simulated room."""

from functools import cache

import numpy as np
import soxr
from scipy.signal import fftconvolve, lfilter

from lmsenh.protocols.shoebox import Shoebox

EARLY = 900  # samples of a response that are not late reverberation


def speaker(seed, rate=16000, seconds=3):
    """Syllables of a gliding pitch with some breath."""
    rng, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    pulses = np.diff(np.floor(np.cumsum(rng.uniform(100, 200) + 20 * np.sin(3 * time + seed)) / rate), prepend=0)
    source = lfilter([1, -1], [1, -1.8, 0.82], pulses + 0.02 * rng.normal(size=len(time)))
    syllables = source * np.maximum(np.sin(rng.uniform(5, 8) * time + seed), 0) ** 2
    return (0.05 * syllables / syllables.std()).astype(np.float32)


def talk(seconds, seed=0):
    """Bursts of noise, no stretch of which is like another."""
    rng = np.random.default_rng(seed)
    return 0.1 * rng.normal(size=round(seconds * 10) * 1600) * np.repeat(rng.random(round(seconds * 10)) ** 4, 1600)


@cache
def response(angle, channels=4, width=0.1, reverberation_time=0.2, distance=1.2):
    def ring(angles, radius):
        return np.stack([2.4 + radius * np.cos(angles), 2 + radius * np.sin(angles), 1.2 + 0 * angles], axis=-1)

    microphones = ring(2 * np.pi * np.arange(channels) / channels, width / 2)
    return Shoebox(np.array([5, 4.3, 2.7]), reverberation_time).response(ring(np.array(angle), distance), microphones)


def heard(source, angle, taps=None, **room):
    return fftconvolve(source[:, None], response(angle, **room)[:taps], axes=0)[: len(source)].astype(np.float32)


def room_noise(samples, level, **room):
    """A noise from one side that swells and fades, and a little hiss."""
    rng = np.random.default_rng(0)
    source = lfilter([1], [1, -0.8], rng.normal(size=samples)) * (1.3 + np.sin(np.arange(samples) / 3000))
    noise = heard(source, 2.5, **room)
    return (level * (noise / noise.std() + 0.02 * rng.normal(size=noise.shape))).astype(np.float32)


def scene(speech, snr=5, **room):
    """The noisy channels, and each one's speech without late reverberation."""
    speaker = heard(speech, 0.5, **room)
    noise = room_noise(len(speech), speaker.std() * 10 ** (-snr / 20), **room)
    return speaker + noise, heard(speech, 0.5, EARLY, **room)


def on_another_clock(audio, ppm, offset=0):
    """The channels from the third on, by a recorder that is `ppm` fast and started `offset` seconds earlier."""
    other, shift = soxr.resample(audio[:, 2:], 1, 1 + ppm * 1e-6), round(offset * 16000)
    other = np.pad(other, [(max(shift, 0), len(audio)), (0, 0)])[max(-shift, 0) :]
    return np.hstack([audio[:, :2], other[: len(audio)]])


def with_fault(audio, fault, index):
    audio, rng = audio.copy(), np.random.default_rng(1)
    channel, limit = audio[:, index], np.quantile(np.abs(audio[:, index]), 0.9)
    audio[:, index] = {
        "dead": 0 * channel,
        "hiss": rng.normal(0, 3 * channel.std(), len(audio)),
        "crackle": rng.normal(0, channel.std(), len(audio)) * np.sin(np.arange(len(audio)) / 1700) ** 8,
        "clipped": 2 * np.clip(channel, -limit, limit),
        "dropout": np.where(np.arange(len(audio)) // 12000 == 1, rng.normal(0, 1e-5, len(audio)), channel),
        "inverted": -channel,
        "quiet": channel / 30,
        "copy": audio[:, index - 1],
        "late": np.pad(channel, (5, 0))[:-5],
        "very late": np.pad(channel, (500, 0))[:-500],
    }[fault]
    return audio
