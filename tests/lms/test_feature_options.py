"""feats.scp under the user's mfcc.conf or fbank.conf."""

import subprocess

import kaldiio
import lms_helpers
import numpy as np
import pytest
from core_helpers import lmsenh, read, voice, write
from stored_models import STORED

from lmsenh import InputError, load
from lmsenh.dsp import kaldi_options
from lmsenh.dsp.samples import resample
from lmsenh.io.kaldi.feature_config import read_feature_config

HIRES = "use-energy=false num-mel-bins=40 num-ceps=40 low-freq=20 high-freq=-400"
CONFIGS = [
    ("mfcc", HIRES),
    ("fbank", "num-mel-bins=80"),
    ("mfcc", ""),
    ("mfcc", "use-energy=false htk-compat window-type=hamming cepstral-lifter=0 frame-length=20 snip-edges=false"),
    ("mfcc", "sample-frequency=8000 high-freq=3700 num-ceps=20 snip-edges=false raw-energy=false htk-compat=true"),
    ("mfcc", "window-type=blackman blackman-coeff=0.4 round-to-power-of-two=false energy-floor=1e7 frame-length=32.5"),
    ("fbank", "use-energy=true htk-compat=true use-power=false window-type=sine preemphasis-coefficient=0"),
    ("fbank", "use-energy=true use-log-fbank=false window-type=rectangular remove-dc-offset=false frame-length=17.3"),
    ("fbank", "window-type=hanning low-freq=64 high-freq=8000 htk-compat=true vtln-low=60 frame-shift=10"),
]


def config(folder, options):
    (path := folder / "feats.conf").write_text("".join(f"--{option}\n" for option in options.split()))
    return path


def by_kaldi(kind, conf, audio, rate, *options):
    path = write(conf.with_name("audio.wav"), audio, rate)
    command = [f"compute-{kind}-feats", f"--config={conf}", *options, "scp:-", f"ark:{conf}.ark"]
    subprocess.run(command, input=f"u {path}\n", text=True, check=True, capture_output=True)
    return dict(kaldiio.load_ark(f"{conf}.ark"))["u"], read(path)


@pytest.mark.parametrize(("kind", "options"), CONFIGS)
def test_features_are_kaldis(kind, options, tmp_path, need):
    need(f"compute-{kind}-feats")
    conf = config(tmp_path, f"{options} dither=0")
    kaldi = kaldi_options.parse(read_feature_config(conf, kind))
    for samples in (kaldi.length + 1, 6001, 6100):
        sound = voice(1, kaldi.rate)[:samples] + np.random.default_rng(0).normal(0.001, 0.003, samples)
        expected, audio = by_kaldi(kind, conf, sound, kaldi.rate)
        np.testing.assert_allclose(kaldi.of_frames(kaldi.frames(audio)), expected, rtol=1e-3, atol=0.01)


def test_dither_adds_the_power_that_kaldis_adds_on_average(tmp_path, need):
    need("compute-fbank-feats")
    conf = config(tmp_path, "use-log-fbank=false use-energy=true dither=2")
    expected, audio = by_kaldi("fbank", conf, np.zeros(160000), 16000)
    kaldi = kaldi_options.parse(read_feature_config(conf, "fbank"))
    np.testing.assert_allclose(kaldi.of_frames(kaldi.frames(audio[:400]))[0], expected.mean(axis=0), rtol=0.15)


@pytest.mark.parametrize(("kind", "options"), CONFIGS[:5])
@pytest.mark.parametrize("top", [8000, 3000])
def test_lms_brings_them_nearer_to_those_of_clean_speech(kind, options, top, tmp_path, need, test_data):
    need(f"compute-{kind}-feats")
    conf, rate = config(tmp_path, options), 8000 if "frequency=8000" in options else 16000
    clean = read(min(test_data.glob("LibriSpeech/train-clean-5/1867/*/*.flac")))[:40000]
    noisy = clean + np.random.default_rng(0).normal(0, clean.std() / 3, len(clean))
    noisy = lms_helpers.band_pass(noisy, 0, top) if top < 8000 else noisy
    (wanted, _), (before, audio) = (by_kaldi(kind, conf, resample(one, 16000, rate), rate) for one in (clean, noisy))
    after = load("lms", **{f"{kind}_config": conf}).features(audio, rate)
    assert after.shape == wanted.shape and after.dtype == np.float32
    left = np.var(after - wanted, axis=0) / np.var(before - wanted, axis=0)  # a recogniser takes out the means
    assert left.mean() < 0.9
    if "use-energy=false" not in options and kind == "mfcc":
        assert left[-1 if "htk-compat" in options else 0] < 0.6  # the energy


@pytest.mark.parametrize("settings", [{}, {"features": "corpus"}, {"strength": 0.5}])
def test_any_length_gives_kaldis_number_of_frames(settings, tmp_path):
    enhancer = load(STORED / "v1/lms", fbank_config=config(tmp_path, "num-mel-bins=80 snip-edges=false"), **settings)
    for audio in (*(voice(1)[2000 : 2000 + samples] for samples in (1, 80, 399, 5000)), np.zeros(800)):
        features = enhancer.features(audio)
        assert features.shape == ((len(audio) + 80) // 160, 80) and np.isfinite(features).all()


def test_a_data_directory_follows_the_content_of_the_config(tmp_path):
    source, conf = write(tmp_path / "in/a.wav", voice(31)), config(tmp_path, HIRES)
    command = ["enhance", STORED / "v2/lms", source.parent, tmp_path / "out", "--data-dir", "--mfcc-config", conf]
    assert lmsenh(*command, "--jobs", "1") == 0
    assert kaldiio.load_scp(str(tmp_path / "out/feats.scp"))["a"].shape == (3098, 40)
    conf.write_text(f"# the same\n{conf.read_text()}")
    assert lmsenh(*command, "--check") == 0
    config(tmp_path, f"{HIRES} low-freq=40")
    assert lmsenh(*command, "--check") == 3


def test_a_config_is_read_as_kaldi_reads_it_and_as_editors_save_it(tmp_path):
    lines = ["--num_ceps=5", "--num-ceps=6", " --NUM_CEPS= 7 # the last counts", "", "--htk-compat", "--use-energy=F"]
    (conf := tmp_path / "mfcc.conf").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_feature_config(conf, "mfcc") == "mfcc,use-energy=false,htk-compat=true,num-ceps=7"


@pytest.mark.parametrize(
    "option",
    [
        *("frame-shift=5", "sample-frequency=44100", "vtln-warp=1.1", "subtract-mean=true", "use-power=false"),
        *("num-ceps=40", "num-mel-bins=200", "num-mel-bins=many", "high-freq=9000", "low-freq=nan", "low-freq=8000"),
        *("window-type=kaiser", "frame-length=0", "use-energy=yes", "min-f0=50"),
    ],
)
def test_an_unsupported_option_is_named(option, tmp_path):
    with pytest.raises(InputError, match=rf"feats\.conf: --{option.partition('=')[0]}\b"):
        load("lms", mfcc_config=config(tmp_path, option))


def test_a_config_is_refused_where_no_features_are_written(tmp_path, capsys):
    source, conf = write(tmp_path / "in/a.wav", voice(1)), config(tmp_path, HIRES)
    for words, cause in (
        (["lms", source, tmp_path / "out.wav"], "only into a data directory"),
        (["wiener", source.parent, tmp_path / "out", "--data-dir"], "no setting feature_options"),
        (["lms", source.parent, tmp_path / "out", "--data-dir", "--fbank-config", conf], "only one of"),
    ):
        assert lmsenh("enhance", *words, "--mfcc-config", conf) == 1 and cause in capsys.readouterr().err
    assert not list(tmp_path.glob("out*"))
    with pytest.raises(InputError, match="gives no features"):
        load("wiener").features(voice(1))
