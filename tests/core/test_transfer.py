"""A method that knows one channel at 16 kHz gives the whole band and every channel back."""

import numpy as np
import pytest
import soundfile
from core_helpers import lmsenh, read, snr, table, voice, write
from scipy import signal

from lmsenh import InputError, load
from lmsenh.api import Enhancer
from lmsenh.method import Enhanced, Method


class Scaled(Method):
    """A user's method, which takes a plain mean."""

    def enhance(self, audio, speaker=None):
        return Enhanced(audio.mean(axis=1) * self.settings)


def scaled(gain):
    return Enhancer("scaled", "default", Scaled({}, {}, None, gain)).enhance


def hiss(*shape, level=0.1, seed=0):
    noise = np.random.default_rng(seed).normal(0, level, shape).astype(np.float32)
    return noise - noise.mean(axis=0)


def above(hertz, audio, rate):
    return signal.sosfiltfilt(signal.butter(8, hertz, "high", fs=rate, output="sos"), audio, axis=0)


@pytest.mark.parametrize("rate", [16001, 22050, 44100, 48000, 192000])
@pytest.mark.parametrize("gain", [1, 0.3])
def test_the_crossover_has_no_hole_and_no_bump(rate, gain):
    noise = hiss(rate)
    before, after = (signal.welch(each, nperseg=rate // 100)[1] for each in (noise, scaled(gain)(noise, rate)))
    assert np.abs(10 * np.log10(after / before) - 20 * np.log10(gain)).max() < 1


def test_the_upper_band_opens_with_the_speech():
    rate, time = 48000, np.arange(96000) / 48000
    speech = voice(2, rate) + hiss(2 * rate, level=0.03) * np.sin(5 * time) ** 4
    noisy = speech + hiss(2 * rate, level=0.004, seed=1)
    enhanced = load("wiener", gain_exponent=1).enhance(noisy, rate)
    clean, before, after = (above(9000, each, rate) for each in (speech, noisy, enhanced))
    pause = np.abs(np.sin(5 * time)) < 0.2
    assert after[pause].std() < 0.2 * before[pause].std()
    assert snr(clean, after) > snr(clean, before)


def upper_noises(time):
    def tone(hertz):
        return np.sqrt(2) * np.sin(2 * np.pi * hertz * time)

    breath, later = above(8500, hiss(len(time), level=1, seed=2), 48000), time > 2
    return {
        "whine": tone(10000),
        "tones": tone(8300) + tone(12345) + tone(15734),
        "a whine that jumps": tone(np.where(later, 13000, 9000)),
        "hiss": breath,
        "hiss that starts": breath * later,
    }


TIME = np.arange(4 * 48000) / 48000
FULL_BAND = voice(4, 48000) + hiss(len(TIME), level=0.03) * np.sin(5 * TIME) ** 4


@pytest.mark.parametrize("name", upper_noises(TIME[:100]))
@pytest.mark.parametrize("enhance", [scaled(1), load("logmmse").enhance])
def test_the_upper_band_s_own_noise_is_removed(name, enhance):
    """It is 20 dB under the speech, and the method sees none of it."""
    noise, pause = 0.1 * FULL_BAND.std() * upper_noises(TIME)[name], np.abs(np.sin(5 * TIME)) < 0.15
    clean, output = (above(8000, each, 48000) for each in (FULL_BAND, enhance(FULL_BAND + noise, 48000)))
    assert output[pause].std() < 0.3 * noise[pause].std()
    assert output @ clean > 0.85 * clean @ clean
    if "hiss" not in name:  # a tone stays down under the speech too
        assert (output - clean)[~pause] @ noise[~pause] < 0.3 * noise[~pause] @ noise[~pause]


def test_a_whine_on_one_side_is_removed():
    whine = 0.1 * FULL_BAND.std() * upper_noises(TIME)["whine"]
    output = scaled(1)(np.stack([FULL_BAND, 0.2 * FULL_BAND + whine], axis=1), 48000, output_channels="same")
    assert np.abs(whine @ output).max() < 0.1 * whine @ whine


@pytest.mark.parametrize("speech", [FULL_BAND, above(6000, hiss(24000), 48000)], ids=["syllables", "a fricative"])
def test_a_clean_upper_band_is_unharmed(speech):
    assert snr(above(8000, speech, 48000), above(8000, scaled(1)(speech, 48000), 48000)) > 30


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("gains", [[1, 1], [1, -1], [0, 1], [1, 0.05], [0.5, -1, 0.2]])
def test_copies_come_back_as_copies(rate, gains):
    noisy = voice(1, rate) + hiss(rate, level=0.003)
    output = scaled(0.5)(noisy[:, None] * gains, rate, output_channels="same")
    assert snr(scaled(0.5)(noisy, rate)[:, None] * gains, output) > 50


@pytest.mark.parametrize("delay", [0, 9, 700])
def test_the_image_is_kept(delay):
    speech = np.stack([voice(2), 0.5 * np.roll(voice(2), delay)], axis=1)
    noisy = speech + hiss(32000, 2, level=0.01)
    output = load("logmmse").enhance(noisy, output_channels="same")
    kept = (output * speech).sum(axis=0) / (speech**2).sum(axis=0)
    assert kept[0] == pytest.approx(kept[1], rel=0.03 if delay < 32 else 0.1)
    for index in range(2):
        assert snr(speech[:, index], output[:, index]) > snr(speech[:, index], noisy[:, index]) + 2


@pytest.mark.parametrize("gains", [[1, -1], [0, 1], [1, 0.1], [0, 0, 1, 0, 0, 0]])
def test_a_plain_mean_in_a_method_loses_nothing(gains):
    assert snr(voice(), scaled(1)(voice()[:, None] * gains)) > 40


def test_long_stereo_audio_joins_to_the_input():
    stereo = hiss(31 * 22050, 2)
    assert snr(stereo, scaled(1)(stereo, 22050, output_channels="same")) > 35


def test_the_choice_of_channels():
    enhance = scaled(1)
    assert enhance(hiss(100, 2)).shape == enhance(hiss(100), output_channels="same").shape == (100,)
    assert enhance(hiss(100, 1), output_channels="same").shape == (100, 1)
    with pytest.raises(InputError, match="`same` or `one`"):
        enhance(hiss(100, 2), output_channels="both")


@pytest.mark.parametrize(
    ("channels", "options", "expected"),
    [
        (2, [], 2),
        (3, [], 1),
        (2, ["--output-channels", "one"], 1),
        (3, ["--output-channels", "same"], 3),
        (2, ["--data-dir"], 1),
        (2, ["--data-dir", "--output-channels", "same"], 2),
    ],
)
@pytest.mark.parametrize("method", [["wiener"], ["--outside", "cp {in} {out}"]])
def test_the_command_s_channels(tmp_path, method, channels, options, expected):
    source = write(tmp_path / "in/a.wav", voice()[:, None] * [1, -1, 1][:channels])
    assert lmsenh("enhance", *method, source.parent, tmp_path / "out", *options) == 0
    outputs = [table(tmp_path / "out/wav.scp")["a"] if "--data-dir" in options else tmp_path / "out/a.wav"]
    if method == ["wiener"] and "--data-dir" not in options:
        assert lmsenh("enhance", *method, source, tmp_path / "b.wav", *options) == 0
        outputs.append(tmp_path / "b.wav")
    for path in outputs:
        assert soundfile.info(path).channels == expected
        assert snr(voice(), read(path).reshape(16000, -1)[:, 0]) > 12


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_the_api_and_the_command_scale_an_overshoot_alike(tmp_path, subtype):
    source = write(tmp_path / "in.wav", np.clip(20 * voice(2) + hiss(32000), -1, 1), subtype=subtype)
    assert lmsenh("enhance", "wiener", source, tmp_path / "out.wav") == 0
    output = load("wiener").enhance(read(source))
    assert np.count_nonzero(np.abs(output) > 0.98999) == 1
    np.testing.assert_allclose(read(tmp_path / "out.wav"), output, atol=2**-14)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_odd_channels_keep_their_shape_and_do_not_blow_up(seed):
    rng = np.random.default_rng(seed)
    samples, rate = rng.choice([1, 2, 50, 700, 9000]), rng.choice([4000, 11025, 16000, 22050, 96000])
    noise, click = rng.normal(size=samples), np.eye(1, samples, rng.integers(samples))[0]
    kinds = [noise, -noise, np.roll(noise, 3), click, 0 * noise, 0 * noise + 1, np.sin(np.arange(samples))]
    chosen = rng.integers(len(kinds), size=rng.integers(2, 5))
    audio = np.stack([kinds[index] * rng.choice([1, 1e-4]) for index in chosen], axis=1) * rng.choice([1e-25, 1, 1e5])
    for choice, shape in (("same", audio.shape), ("one", (samples,))):
        output = load("wiener", spared_seconds=0).enhance(audio, rate, output_channels=choice)
        assert (output.shape, output.dtype) == (shape, np.float32)
        assert np.abs(output).max() <= 3 * np.abs(audio).sum(axis=1).max()
