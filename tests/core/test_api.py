"""The Python interface takes audio as other libraries give it, and goes to other processes."""

import multiprocessing
import pickle
import shutil

import numpy as np
import pytest
from core_helpers import voice

from lmsenh import InputError, load

STEREO = np.stack([voice(), 0.5 * voice(pitch=210)], axis=1)


def test_integers_and_lists_give_what_floats_do_and_the_input_is_left_alone():
    enhancer, samples = load("wiener"), np.int16(voice() * 32768)
    expected = enhancer.enhance(floats := samples / np.float32(32768))
    for audio in samples, samples.astype(">i2"), np.int32(samples) << 16, samples.tolist(), tuple(floats.tolist()):
        assert np.array_equal(enhancer.enhance(audio), expected)
    assert np.array_equal(floats * 32768, samples)


@pytest.mark.parametrize("channels", [1, 2])
def test_channels_that_come_first_stay_first(channels):
    enhancer, audio = load("wiener"), STEREO[:, :channels]
    for first in audio.T.copy(), audio.T.tolist(), list(audio.T):
        assert np.array_equal(enhancer.enhance(first), enhancer.enhance(audio)[None])
        kept = enhancer.enhance(first, output_channels="same")
        assert kept.shape == (channels, 16000) and kept.flags.c_contiguous
        assert np.array_equal(kept, enhancer.enhance(audio, output_channels="same").T)


def test_torch_s_tensors(need):
    torch, enhancer = need(module="torch"), load("wiener")
    tensor = torch.tensor(STEREO.T, requires_grad=True)
    assert np.array_equal(enhancer.enhance(tensor), enhancer.enhance(STEREO.T))
    assert np.array_equal(enhancer.enhance(tensor.bfloat16()), enhancer.enhance(tensor.bfloat16().float()))
    assert np.array_equal(enhancer.enhance((tensor * 32768).short()), enhancer.enhance(np.int16(STEREO.T * 32768)))


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.zeros((65, 16000)), "65 channels"),
        (np.zeros((4, 1, 16000)), "shape"),
        ([], "not empty"),
        ([np.nan], "NaN"),
        ([[0.1, 0.2], [0.1]], "one length"),
        ([1 << 20], "int64"),
        (["a"], "must be float"),
    ],
)
def test_what_is_no_audio_is_named(audio, message):
    with pytest.raises(InputError, match=message):
        load("wiener").enhance(audio)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_pool_gives_the_same_samples(start):
    enhancers, inputs = [load("lms", strength=0.7), load("logmmse")], [voice(), STEREO.T]
    expected = [[enhancer.enhance(audio).tolist() for audio in inputs] for enhancer in enhancers]
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert [[audio.tolist() for audio in pool.map(one.enhance, inputs)] for one in enhancers] == expected


@pytest.mark.parametrize("method", ["lms", "dolphin"])
def test_a_pickle_holds_the_model_s_place_and_not_its_arrays(model, tmp_path, monkeypatch, method):
    monkeypatch.chdir(shutil.copytree(model(method), tmp_path / "m").parent)
    enhancer = load("m", strength=0.5)
    expected, pickled = enhancer.enhance(voice()), pickle.dumps(enhancer)
    monkeypatch.chdir("/")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert b"numpy" not in pickled and np.array_equal(copy.enhance(voice()), expected)
    assert all(isinstance(array.base, np.memmap) for array in copy.method.arrays.values())
    assert copy.method is pickle.loads(pickled).method


def test_a_copy_does_not_take_another_model_for_its_own(model, tmp_path):
    pickled = pickle.dumps(load(shutil.copytree(model("dolphin"), tmp_path / "m")))
    manifest = tmp_path / "m/manifest.json"
    manifest.write_text(manifest.read_text().replace('"sha256": "', '"sha256": "0'))
    copy = pickle.loads(pickled)  # an error here would hang a pool
    with pytest.raises(InputError, match="trained again"):
        copy.enhance(voice())
