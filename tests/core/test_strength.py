"""`strength` runs from the input to the full enhancement, for every method."""

import kaldiio
import numpy as np
import pytest
from core_helpers import lmsenh, read, snr, table, voice, write

from lmsenh import InputError, load
from lmsenh.dsp import kaldi_mfcc
from lmsenh.method.chunks import unprocessed_stream
from lmsenh.method.registry import METHODS, enhance_settings
from lmsenh.steps.tune import apply_strength


def noisy(seconds=1.0, rate=16000):
    audio = voice(seconds, rate) + np.random.default_rng(0).normal(0, 0.01, round(seconds * rate)).astype(np.float32)
    return audio - audio.mean()


@pytest.mark.parametrize("name", METHODS)
def test_every_method_has_it(name, capsys):
    assert enhance_settings(name, "default", {"strength": "0.25"}).strength == 0.25
    assert lmsenh("info", name) == 0 and "strength=1.0 (0 to 1)" in capsys.readouterr().out
    with pytest.raises(InputError, match="takes 0 to 1"):
        enhance_settings(name, "default", {"strength": "1.5"})


@pytest.mark.parametrize(("rate", "gains"), [(8000, [1]), (48000, [1]), (16000, [1, -0.5])])
def test_the_audio_is_that_mixture_of_the_output_and_the_input(rate, gains):
    audio = noisy(1.0, rate)[:, None] * np.float32(gains)
    none, some, full = (load("wiener", strength=s).enhance(audio, rate, output_channels="same") for s in (0, 0.7, 1))
    assert snr(audio, none) > 100 > 30 > snr(audio, full)
    assert snr(0.7 * full + 0.3 * audio, some) > 100


def test_finished_audio_can_be_weakened_to_the_same_result():
    """Over several chunks, and with channels whose mean would cancel."""
    audio = noisy(33.0)[:, None] * np.float32([1, -1])
    original = np.concatenate(list(unprocessed_stream(np.split(audio, 33), 16000)))
    assert snr(audio[:, 0], original) > 60
    some, full = (load("wiener", strength=s).enhance(audio) for s in (0.4, 1))
    assert snr(0.4 * full + 0.6 * original, some) > 100


@pytest.mark.parametrize(("options", "names"), [("", ["feats"]), ("features=corpus", ["feats", "deltas"])])
def test_features_run_from_the_input_s_to_the_method_s(corpus, tmp_path, options, names):
    assert lmsenh("train", "lms", corpus, tmp_path / "model", "--set", "gaussians=8 store_audio=true") == 0
    source = write(tmp_path / "in/a.wav", noisy(), subtype="FLOAT")
    for strength in (0, 0.5, 1):
        words = tmp_path / "model", tmp_path / "in", tmp_path / str(strength), "--data-dir"
        assert lmsenh("enhance", *words, "--set", f"strength={strength} {options}") == 0
    plain = {"feats": kaldi_mfcc.mfcc(read(source)), "deltas": kaldi_mfcc.deltas(kaldi_mfcc.mfcc(read(source)))}
    for name in names:
        none, half, full = (kaldiio.load_mat(table(tmp_path / f"{s}/{name}.scp")["a"]) for s in (0, 0.5, 1))
        assert np.allclose(none, plain[name], atol=0.01) and not np.allclose(none, full, atol=1)
        assert np.allclose(half, (none + full) / 2, atol=0.01)


def test_an_external_program_is_weakened_alike(tmp_path, capsys):
    audio = read(write(tmp_path / "in/a.wav", noisy()))
    mute = f"cp {write(tmp_path / 'silence.wav', np.zeros(16000))} {{out}} # {{in}}"
    assert lmsenh("enhance", "--outside", mute, tmp_path / "in", tmp_path / "out", "--set", "strength=0.25") == 0
    assert snr(0.75 * audio, read(tmp_path / "out/a.wav")) > 50
    assert lmsenh("enhance", "--outside", mute, tmp_path / "in", tmp_path / "out", "--set", "gain=2") == 1
    assert "an external program has no setting gain" in capsys.readouterr().err


def test_a_finished_array_is_weakened_towards_the_microphone_that_it_stands_for(tmp_path):
    noise = np.random.default_rng(1).normal(0, 0.01, (16000, 3))
    write(tmp_path / "in/a.wav", np.stack([np.roll(voice(), delay) for delay in (0, 3, 6)], axis=1) + noise)
    for strength in (1, 0.5):
        words = tmp_path / "in", tmp_path / str(strength), "--set", f"strength={strength} reference_channel=3"
        assert lmsenh("enhance", "--data-dir", "delay-and-sum", *words) == 0
    apply_strength(tmp_path / "in", tmp_path / "1", tmp_path / "mixed", 0.5).run()
    assert snr(read(tmp_path / "0.5/wav/a.wav"), read(tmp_path / "mixed/wav/a.wav")) > 50
