"""Every setting is documented, does something, and is safe over its whole range."""

from dataclasses import fields

import lms_helpers
import numpy as np
import pytest
from core_helpers import voice
from room_helpers import scene

from lmsenh.dsp import kaldi_mfcc
from lmsenh.lms.array.settings import ArraySettings
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.method import EnhanceSettings, Lms
from lmsenh.method import Recording
from lmsenh.method.settings import Between
from lmsenh.runtime.source_code import code_fingerprints


def has_a_range(field):
    return field.name != "feature_options"  # test_feature_options.py tries those


def drawn(kind, rng):
    """Any allowed values, two thirds of them at an end of their range."""
    values = {}
    for field in filter(has_a_range, fields(kind)):
        allowed = field.metadata["allowed"] or (False, True)
        if isinstance(allowed, Between):
            allowed = allowed.least, allowed.most, rng.uniform(allowed.least, allowed.most)
        values[field.name] = field.type(allowed[rng.integers(len(allowed))])
    return values


def test_every_setting_has_a_description_and_a_range_that_holds_its_default():
    for field in *fields(TrainSettings), *fields(EnhanceSettings):
        assert field.metadata["help"] and type(field.default) is field.type
        assert field.type is bool or not has_a_range(field) or field.default in field.metadata["allowed"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_allowed_settings_give_finite_audio_and_features(seed):
    rng = np.random.default_rng(seed)
    trained_with = TrainSettings(**drawn(TrainSettings, rng) | {"store_audio": True})
    speech = [voice(seconds, pitch=120 + 50 * seconds).astype(np.float32) for seconds in (0.32, 1.0)[: 1 + seed % 2]]
    arrays, trained = lms_helpers.train(trained_with, [Recording("u", "s", audio[:, None]) for audio in speech])
    settings = drawn(EnhanceSettings, rng)
    if seed % 4:  # most settings belong to the default system
        settings |= {"search": "windows", "output": "posterior", "features": "posterior"}
    length = rng.choice([1, 500, 8000] if settings["search"] == "windows" else [1, 2000])
    if settings["search"] == "longest":
        settings |= {"candidates": min(settings["candidates"], 4), "iterations": min(settings["iterations"], 3)}
    audio = voice(1.0)[2000 : 2000 + length] + rng.choice([0, 0.03]) * rng.normal(size=length)
    audio[3000:4000] *= rng.integers(2)
    found = Lms(arrays, trained.info, trained_with, EnhanceSettings(**settings)).enhance(np.float32(audio[:, None]))
    assert found.audio.shape == audio.shape and np.isfinite(found.audio).all()
    assert len(found.features) == len(kaldi_mfcc.frames(audio)) and np.isfinite(found.features).all()


def test_each_switch_changes_the_result(real_lms, dev_speech):
    switches = [field for field in fields(EnhanceSettings) if field.type is bool and "paper" not in field.name]
    switches = [field for field in switches if not hasattr(ArraySettings, field.name)]
    tested_apart = (
        "events",
        "learnt_noise",
        "impulses",
        "reverberation",
        "scenes",
        "speech_level",
    )  # on input that has them
    switches = [field for field in switches if field.name not in tested_apart]
    noisy = dev_speech + np.random.default_rng(0).normal(0, dev_speech.std() / 10, len(dev_speech))
    audio = lms_helpers.band_pass(lms_helpers.band_pass(noisy[:24000], 700, 7900, order=3), 0, 5000)[:, None]
    methods = [real_lms(), *(real_lms(**{field.name: not field.default}) for field in switches)]
    results = {b"".join(method.enhance(part).audio.tobytes() for part in (audio, audio[-1600:])) for method in methods}
    assert len(results) == len(methods)


def test_each_switch_for_arrays_changes_the_result(real_lms, dev_speech):
    audio = scene(dev_speech[:32000], channels=2)[0]
    changes = [{}, *({field.name: not field.default} for field in fields(ArraySettings) if field.type is bool)]
    assert len({real_lms(**change).enhance(audio).audio.tobytes() for change in changes}) == len(changes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_allowed_settings_for_arrays_give_finite_audio(real_lms, dev_speech, seed):
    settings = drawn(ArraySettings, np.random.default_rng(seed))
    settings |= {"location": True, "most_microphones": 3}
    found = real_lms(**settings).enhance(scene(dev_speech)[0][16000 : 16000 + (9600, 12000)[seed % 2]])
    assert np.isfinite(found.audio).all() and np.isfinite(found.features).all()


def test_a_model_depends_on_no_code_of_the_enhancement():
    modules = code_fingerprints([Lms.trainer.__module__, Lms.train_settings.__module__])
    inside = {name.split(".")[2] for name in modules if name.startswith("lmsenh.lms.")}
    assert inside == {"corpus"}
