"""Each part of a recording is enhanced about as well as it would be alone, though the noise or the level changes."""

import numpy as np
import pytest
import soundfile
import soxr

from lmsenh.api import open_enhancer
from lmsenh.dsp import RATE
from lmsenh.lms.default.observation import Observation
from lmsenh.lms.default.terms.background import Background
from lmsenh.lms.method import EnhanceSettings
from lmsenh.measures.si_sdr import scale_invariant_sdr as si_sdr

PART = 5 * RATE
TOLERANCE = 1.5  # dB of SI-SDR


@pytest.fixture(scope="module")
def noise(test_data):
    def read(name, snr):
        """For two parts of `dev_sentences`."""
        audio, rate = soundfile.read(test_data / "noise" / name, always_2d=True)
        audio = np.resize(soxr.resample(audio[rate : 11 * rate, 0], rate, RATE), (2, PART))
        return audio * 0.03 / audio.std() * 10 ** (-snr / 20)

    return read


@pytest.fixture(scope="module")
def built_in():
    return lambda **changes: open_enhancer("lms", None, changes).method


def losses(method, speech, noises):
    """For each part, the SI-SDR by which it comes out worse within the whole than alone."""
    noisy = np.float32(speech + noises)
    whole = method.enhance(noisy.reshape(-1, 1)).audio.reshape(noisy.shape)
    alone = [method.enhance(part[:, None]).audio for part in noisy]
    return [si_sdr(clean, one) - si_sdr(clean, other) for clean, one, other in zip(speech, alone, whole, strict=True)]


@pytest.mark.parametrize(("snr", "noisy"), [(5, 1), (10, 0)])
def test_a_vacuum_cleaner_that_starts_or_stops(built_in, dev_sentences, noise, snr, noisy):
    speech = np.array([dev_sentences["1867"], dev_sentences["4640"]])
    noises = noise("home/vacuum.wav", snr) * (np.arange(2) == noisy)[:, None]
    assert losses(built_in(), speech, noises)[noisy] < TOLERANCE < losses(built_in(scenes=False), speech, noises)[noisy]


@pytest.mark.parametrize("gains", [(1, 10), (10, 1)])
def test_a_gain_that_is_turned_up_or_down_by_20_db(built_in, dev_sentences, noise, gains):
    speech, noises = (np.c_[gains].T * each for each in (dev_sentences["1867"], noise("public/car.mp3", 10)))
    assert (
        max(losses(built_in(), speech, noises)) < TOLERANCE < max(losses(built_in(speech_level=False), speech, noises))
    )


def test_two_speakers_at_different_distances(built_in, dev_sentences, noise):
    speech = np.array([dev_sentences["1970"], 8 * dev_sentences["1867"]])
    assert max(losses(built_in(), speech, noise("public/train.ogg", 8))) < TOLERANCE


def first_background(levels, pauses, seed):
    """Its error in each frame, for a noise of (frames,) `levels` under speech that is 17 dB louder than level -2."""
    rng = np.random.default_rng(seed)
    noise = levels[:, None] + rng.normal(0, 0.5, 24)
    speech = np.repeat(rng.normal(2, 1.5, (len(levels) // 10, 24)), 10, axis=0) - 30 * pauses[:, None]
    y = np.logaddexp(noise + rng.normal(0, 0.4, noise.shape), speech).astype("f")
    found = Background.start(Observation(y, y[:, :0], slice(0, 24)), EnhanceSettings())
    return np.abs((found.log_power.mean - noise).mean(axis=1))


@pytest.mark.parametrize("seed", range(4))
def test_each_scene_starts_from_its_own_pauses(seed):
    levels = np.repeat(np.random.default_rng(seed).permutation([-8, -5, -2]), 400)
    assert np.quantile(first_background(levels, (np.arange(1200) + 20) % 100 < 40, seed), 0.9) < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_phrase_without_a_pause_is_no_scene(seed):
    assert first_background(np.full(800, -6), np.arange(800) % 550 < 250, seed).max() < 0.5
