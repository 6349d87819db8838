"""The three methods from training to audio, on generated voices in a room of pure delays."""

from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfiltfilt

from lmsenh.api import Enhancer
from lmsenh.dolphin.method import Dolphin
from lmsenh.dolphin.model import Model
from lmsenh.dolphin.train_settings import TrainSettings
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.method import Recording, registry
from lmsenh.runtime.source_code import code_fingerprints

PITCHES = {"low": 110, "high": 210}
SYSTEMS = [("dolphin", "default"), ("dolphin", "paper"), ("vts", "default"), ("dolphin-conv", "default")]
every_system = pytest.mark.parametrize(("name", "preset"), SYSTEMS)


def voice(speaker, seed, seconds=2.0):
    rng, time = np.random.default_rng(seed), np.arange(int(RATE * seconds)) / RATE
    pulses = np.diff(np.floor(time * PITCHES[speaker] * rng.uniform(0.95, 1.05)), prepend=0)
    source = pulses - pulses.mean() + 0.02 * rng.normal(size=len(time))
    vowels = [lfilter([1], [1, -1.8 * np.cos(2 * np.pi * hertz / RATE), 0.81], source) for hertz in (500, 1500, 2800)]
    syllables = np.choose(rng.integers(3, size=20)[(time * 2).astype(int)], vowels) * np.sin(2 * np.pi * time) ** 4
    return 0.1 * syllables + 1e-4 * rng.normal(size=len(time))


def placed(signal, channels, step):
    """The signal reaches each channel `step` samples after the one before."""
    return np.stack([np.roll(signal, step * (index - channels // 2)) for index in range(channels)], axis=1)


def hum(seed, channels):
    rng = np.random.default_rng(seed)
    source = lfilter([0.012], [1, -0.8], rng.normal(size=2 * RATE))
    return placed(source, channels, -4) + 0.002 * rng.normal(size=(2 * RATE, channels))


def mixture(channels, step=0):
    clean = voice("low", 99)
    return clean, (placed(clean, channels, step) + hum(99, channels)).astype(np.float32)


def snr(clean, audio):
    return 10 * np.log10(np.sum(clean**2) / (np.sum((clean - audio) ** 2) + 1e-20))


def train(name, *shards, gaussians=8, **settings):
    trainer = registry.method_class(name).trainer(
        registry.train_settings(name, "default", {"gaussians": gaussians, **settings})
    )
    shards = [trainer.extract(shard) for shard in shards]
    result = trainer.update({}, shards, [trainer.fit(part, {}, shards) for part in trainer.parts({}, shards)])
    arrays = {key: np.concatenate(value) if isinstance(value, list) else value for key, value in result.arrays.items()}
    return arrays, result.info, result.notes


def talk(speaker, count, channels=1, step=0):
    return [
        Recording(f"{speaker}{seed}", speaker, placed(voice(speaker, seed), channels, step).astype(np.float32))
        for seed in range(count)
    ]


@cache
def model(name, channels=2, noise=True, step=0):
    noises = [Recording(f"n{seed}", "n", hum(seed, channels).astype(np.float32), True) for seed in range(3 * noise)]
    return train(name, *(talk(speaker, 5, channels, step) for speaker in PITCHES), noises)[:2]


def enhance(audio, name="dolphin", preset="default", trained=None, speaker="low", **settings):
    chosen = registry.enhance_settings(name, preset, settings)
    return registry.method_class(name)(*(trained or model(name)), None, chosen).enhance(audio, speaker)


@every_system
@pytest.mark.parametrize("noise", [True, False], ids=["noise recordings", "none"])
def test_two_channels_gain_over_their_mean(name, preset, noise):
    clean, noisy = mixture(2)
    result = enhance(noisy, name, preset, model(name, noise=noise))
    assert snr(clean, result.audio) > snr(clean, noisy.mean(axis=1)) + 2
    assert (result.details["location"] == "none") == (name == "vts")


@pytest.mark.parametrize(("channels", "step"), [(2, 0), (3, 2), (5, -1)])
def test_location_adds_to_delay_and_sum(channels, step):
    (clean, noisy), trained = mixture(channels, step), model("dolphin", channels, step=step)
    with_location, without = (snr(clean, enhance(noisy, trained=trained, location=on).audio) for on in (True, False))
    assert with_location > without + 1 > snr(clean, noisy[:, channels // 2]) + 5


def test_a_speaker_who_has_moved_is_kept():
    clean, noisy = mixture(3, step=3)
    result = enhance(noisy, trained=model("dolphin", 3))
    assert result.details["location"] == "learnt"
    first = placed(clean, 3, 3)[:, 0]
    assert snr(first, result.audio) > snr(first, noisy[:, 0]) + 4


def test_the_paper_trusts_its_training():
    assert enhance(mixture(3, step=3)[1], preset="paper", trained=model("dolphin", 3)).details["location"] == "trained"


def test_a_model_of_one_channel_gives_the_chosen_microphone_s_speech():
    clean, noisy = mixture(3, step=3)
    chosen = registry.enhance_settings("dolphin", "default", {"reference_channel": 3})
    output = Enhancer("dolphin", "default", Dolphin(*model("dolphin", 1), None, chosen)).enhance(noisy, speaker="low")
    third = placed(clean, 3, 3)[:, 2]
    assert snr(third, output) > snr(third, noisy[:, 2]) + 4
    with pytest.raises(InputError, match="reference_channel needs a model of one channel"):
        enhance(noisy, reference_channel=3)


@pytest.mark.parametrize(("trained", "channels", "step"), [(1, 2, 2), (1, 3, 0), (2, 5, 1), (1, 17, 1)])
def test_an_array_that_was_not_trained_is_learnt(trained, channels, step):
    clean, noisy = mixture(channels, step)
    result = enhance(noisy, trained=model("dolphin", trained))
    assert result.details["location"] == "learnt"
    first, alone = placed(clean, channels, step)[:, 0], enhance(noisy[:, :1], trained=model("dolphin", trained))
    assert snr(first, result.audio) > snr(first, alone.audio) + 2


@pytest.mark.parametrize("trained", [1, 3])
def test_clean_speech_on_an_array_keeps_its_level(trained):
    clean = voice("low", 99)
    heard = placed(clean, 3, 0) + 1e-3 * np.random.default_rng(0).normal(size=(len(clean), 3))
    assert snr(clean, enhance(heard.astype("f4"), trained=model("dolphin", trained)).audio) > 15


@pytest.mark.parametrize("settings", [{}, {"steps": 0}, {"noise": "gmm"}, {"refine": False, "noise_lift": 0}])
def test_mono_input_gains(settings):
    clean, noisy = mixture(1)
    result = enhance(noisy, **settings)
    assert snr(clean, result.audio) > snr(clean, noisy[:, 0]) + 3
    assert result.details == {"location": "none", "own_prior": True}


def test_an_unseen_speaker_gets_the_shared_prior():
    clean, noisy = mixture(1)
    trained = train("dolphin", *(talk(speaker, 10) for speaker in PITCHES), gaussians=32)[:2]
    result = enhance(noisy, trained=trained, speaker="unseen")
    assert not result.details["own_prior"]
    assert np.array_equal(result.audio, enhance(noisy, trained=trained, speaker=None).audio)
    assert snr(clean, result.audio) > snr(clean, noisy[:, 0]) + 3


@every_system
def test_channels_without_a_location_are_combined(name, preset):
    learns = (name, preset) == ("dolphin", "default")
    for noisy, settings in ((np.tile(mixture(1)[1], 2), {}), (mixture(3)[1], {"find_talker": False} if learns else {})):
        result, mono = (enhance(audio, name, preset, **settings) for audio in (noisy, one_channel(noisy)[:, None]))
        assert result.details["location"] == "none"
        assert snr(mono.audio, result.audio) > 25


@every_system
@pytest.mark.parametrize("gains", [[1, -1], [1, 0.001], [0, 1]], ids=["inverted", "quiet", "dead"])
def test_a_faulty_microphone_costs_no_speech(name, preset, gains):
    clean, noisy = mixture(2)
    assert snr(clean, enhance(noisy * np.float32(gains), name, preset).audio) > snr(clean, noisy[:, 0])


def test_the_other_microphones_keep_their_location():
    clean, noisy = mixture(3)
    result = enhance(noisy * np.float32([1, 1, 0]), trained=model("dolphin", 3), adapt=False)
    assert result.details["location"] == "trained"
    assert snr(clean, result.audio) > snr(clean, noisy[:, 1]) + 6


@every_system
def test_a_call_is_not_taken_for_an_array(name, preset):
    speakers = np.stack([voice("low", 99), np.roll(voice("high", 98), 4000)], axis=1)
    result = enhance(speakers.astype(np.float32), name, preset, speaker=None)
    assert result.details["location"] == "none"
    assert (
        snr(enhance(speakers.sum(axis=1, keepdims=True, dtype="f4"), name, preset, speaker=None).audio, result.audio)
        > 20
    )


def test_without_location_a_clear_delay_is_followed():
    clean = voice("low", 99)
    assert (
        snr(
            clean,
            enhance(
                placed(clean, 3, 9).astype("f4") + 0.1 * hum(0, 3).astype("f4"), "vts", trained=model("vts", 3)
            ).audio,
        )
        > 12
    )


def test_only_location_turns_stereo_into_one_channel():
    def beamforms(name, channels=2, **settings):
        chosen = registry.enhance_settings(name, "default", settings)
        return registry.method_class(name)(*model(name), None, chosen).beamforms(channels)

    assert beamforms("dolphin") and beamforms("dolphin-conv")
    assert beamforms("dolphin", 3) and not beamforms("dolphin-conv", 3)
    assert not (beamforms("vts") or beamforms("dolphin", location=False) or beamforms("dolphin", 3, adapt=False))


@pytest.mark.parametrize("gains", [[1, -1], [0, 1]])
def test_training_loses_no_speech_to_a_faulty_microphone(gains):
    faulty = [replace(each, audio=each.audio * np.float32(gains)) for each in talk("low", 3)]
    found, expected = (Model(train("vts", each, gaussians=2)[0]).speech.means for each in (faulty, talk("low", 3)))
    np.testing.assert_allclose(found, expected, atol=0.01)


@every_system
@pytest.mark.parametrize("gain", [1e-20, 100, 1e15])
def test_any_level(name, preset, gain):
    noisy = mixture(2)[1]
    assert snr(enhance(noisy, name, preset).audio, enhance(noisy * gain, name, preset).audio / gain) > 30


@every_system
@pytest.mark.parametrize("channels", [1, 2])
def test_a_few_samples_and_silence(name, preset, channels):
    for samples in (1, 2, 100):
        audio = mixture(channels)[1][4000 : 4000 + samples]
        output = enhance(audio, name, preset, spared_seconds=0).audio
        assert (output.shape, output.dtype) == ((samples,), np.float32)
        assert np.abs(output).max() < 2 * np.abs(audio).max()
    assert not enhance(np.zeros((5000, channels), np.float32), name, preset).audio.any()


@every_system
def test_digital_silence_is_not_the_noise(name, preset):
    clean, noisy = mixture(2)
    padded = enhance(np.pad(noisy, [(3 * RATE, 3 * RATE), (0, 0)]), name, preset).audio
    assert not padded[: 2 * RATE].any()
    assert snr(clean, padded[3 * RATE : -3 * RATE]) > snr(clean, enhance(noisy, name, preset).audio) - 1


@pytest.mark.parametrize("name", ["dolphin", "vts", "dolphin-conv"])
def test_the_telephone_band_is_heard(name):
    band = butter(10, (300, 3400), "band", fs=RATE, output="sos")
    clean, noisy = (sosfiltfilt(band, each, axis=0).astype(np.float32) for each in mixture(1))
    assert snr(clean, enhance(noisy, name).audio) > snr(clean, noisy[:, 0]) + 1


def test_a_trained_noise_prior_needs_noise_recordings():
    with pytest.raises(InputError, match="noise recordings"):
        enhance(mixture(1)[1], trained=model("dolphin", noise=False), noise="gmm")


@pytest.mark.parametrize("settings", [{"steps": -1}, {"noise": "white"}, {"start": "zero"}])
def test_settings_are_checked(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        registry.enhance_settings("dolphin", "default", settings)


def test_each_speaker_gets_a_prior_of_their_own_speech():
    arrays, info = model("dolphin")
    alone = Model(train("dolphin", talk("low", 5, channels=2))[0])
    own, shared = Model(arrays, info["speakers"].index("low")), Model(arrays)
    np.testing.assert_allclose(own.speech.means, alone.speech.means, atol=1e-3)
    np.testing.assert_allclose(own.transitions, alone.transitions, atol=1e-3)
    assert not np.array_equal(shared.speech.means, own.speech.means)


def test_little_speech_is_noted():
    silent = Recording("silent", "nobody", np.zeros((4000, 1), np.float32))
    arrays, info, notes = train("dolphin", talk("low", 5), talk("high", 1), [silent], gaussians=32)
    assert info["speakers"] == ["low"]
    assert f"{len(Model(arrays).speech.weights)} Gaussians instead of 32" in notes[0]
    assert "1 of 2 speakers" in notes[1]
    with pytest.raises(InputError, match="digital silence"):
        train("dolphin", [silent])


@every_system
def test_one_frame_of_training_speech_gives_a_usable_model(name, preset):
    noisy = mixture(2)[1]
    trained = train(name, [Recording("a", "a", noisy[4000:4100])])[:2]
    assert np.isfinite(enhance(noisy, name, preset, trained).audio).all()


def changed(field):
    """Another value that the setting allows."""
    if field.type is str:
        return next(word for word in field.metadata["allowed"] if word != field.default)
    return not field.default if field.type is bool else field.type(field.default * 0.6)


@pytest.mark.parametrize("name", ["dolphin", "vts"])
def test_every_setting_changes_the_output(name):
    """On a short telephone-band piece, by the trained speaker, by one who has moved, or by a stranger."""
    band, trained = butter(4, 3400, fs=RATE, output="sos"), model(name, 3, noise=False)
    here, moved, five = (sosfiltfilt(band, mixture(*at)[1][:9000], axis=0).astype("f4") for at in [(3,), (3, 3), (5,)])
    cases = [(here, "low"), (moved, "low"), (here[:, :1], "low"), (five, None)]
    plain = [enhance(audio, name, trained=trained, speaker=speaker).audio for audio, speaker in cases]
    far = {
        "mean_acceleration": 1,
        "band_posterior_floor": 0.4,
        "least_location_share": 1,
        "location_test_passes": 1,
        "dominance_passes": 2,
        "noise_lift": 0,
    }
    idle, for_other_inputs = [], ("noise", "conventional_passes", "location_test_leak", "reference_channel")
    for field in fields(registry.method_class(name).enhance_settings):
        if field.name not in for_other_inputs:
            setting = {field.name: far.get(field.name, changed(field))}
            outputs = (enhance(audio, name, trained=trained, speaker=speaker, **setting) for audio, speaker in cases)
            idle += [field.name] * all(np.array_equal(new.audio, old) for new, old in zip(outputs, plain, strict=True))
    assert not idle


def test_every_training_setting_changes_the_model():
    shards = talk("low", 2, 2), talk("high", 1, 2)
    base = {"gaussians": 8, "speaker_frames": 12, "least_frames": 40, "most_frames": 30, "spectra_frames": 20}
    base |= {"least_occupancy": 12, "cepstral_floor": 2, "spectral_floor": 4}
    plain, idle = train("dolphin", *shards, **base)[0], []
    for field in fields(TrainSettings):
        value = type(field.default)(base[field.name] / 2) if field.name in base else changed(field)
        arrays = train("dolphin", *shards, **base | {field.name: value})[0]
        idle += [field.name] * all(np.array_equal(arrays[name], plain[name]) for name in plain)
    assert not idle


@pytest.mark.parametrize("name", ["dolphin", "vts", "dolphin-conv"])
def test_a_model_does_not_depend_on_the_enhancement_s_code(name):
    method = registry.method_class(name)
    training = set(code_fingerprints([method.trainer.__module__, method.train_settings.__module__]))
    shared = {"training", "train_settings", "features", "regression"}
    assert {module for module in training if "dolphin." in module} == {f"lmsenh.dolphin.{each}" for each in shared}
