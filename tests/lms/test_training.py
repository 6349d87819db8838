"""Training, and what is copied out of a trained corpus."""

import lms_helpers
import numpy as np
import plain_lms as plain
import pytest
import soundfile
from voices import write_voices

from lmsenh.dsp import kaldi_mfcc
from lmsenh.errors import InputError
from lmsenh.lms.corpus.features import HOP, FrontEnd, level
from lmsenh.lms.corpus.model import AUDIO_SCALE, Corpus
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.paper.copying import corpus_features, corpus_spectra
from lmsenh.method import Recording
from lmsenh.method.registry import train_settings

SETTINGS = {"bands": 24, "gaussians": 8, "store_audio": True}
FRONT = FrontEnd(TrainSettings(**SETTINGS))


def recordings(audios, **fields):
    return [Recording(f"u{n}", "s", audio.reshape(len(audio), -1), **fields) for n, audio in enumerate(audios)]


def train(*parts, **settings):
    arrays, state = lms_helpers.train(TrainSettings(**SETTINGS | settings), *parts)
    return Corpus.from_arrays(arrays), state


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    folder = write_voices(tmp_path_factory.mktemp("voices"), 4, 1.5, noise=0.003)
    return [soundfile.read(path, dtype="float32")[0] for path in sorted(folder.glob("*/*.wav"))]


@pytest.fixture(scope="module")
def corpus(voices):
    return train(recordings(voices))[0]


def test_every_utterance_is_stored_at_one_gain(voices, corpus):
    rescaled, _ = train(recordings(map(np.multiply, voices, [1e-3, 0.3, 1, 30])))
    np.testing.assert_allclose(rescaled.features, corpus.features, atol=0.01)
    for audio, stored in zip(voices, np.split(rescaled.audio, rescaled.starts[1:-1] * HOP), strict=True):
        np.testing.assert_allclose(stored[: len(audio)] / AUDIO_SCALE, audio / level(audio), atol=1 / AUDIO_SCALE)
        assert np.mean((stored[: len(audio)] / AUDIO_SCALE) ** 2) == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(corpus.power, np.exp(corpus.features.astype(float)).mean(axis=0), rtol=1e-4)


def test_digital_silence_does_not_change_the_gain(voices):
    assert level(np.pad(voices[0], 50000)) == pytest.approx(level(voices[0]))


def test_each_label_is_the_frames_most_likely_gaussian(corpus):
    gmm = corpus.gmm
    scores = plain.log_density(corpus.features[:, None].astype(float), (gmm.means, gmm.variances)).sum(axis=2)
    np.testing.assert_allclose(scores[np.arange(len(scores)), corpus.labels], scores.max(axis=1), atol=0.01)
    assert set(corpus.labels) == set(range(SETTINGS["gaussians"]))


def test_shards_give_the_model_of_the_whole(voices, corpus):
    whole = recordings(voices)
    sharded, trained = train(whole[:1], [], whole[1:])
    assert trained.info["keys"] == ["u0", "u1", "u2", "u3"] and not trained.notes
    np.testing.assert_array_equal(sharded.starts, corpus.starts)
    np.testing.assert_array_equal(sharded.labels, corpus.labels)
    np.testing.assert_allclose(sharded.gmm.means, corpus.gmm.means, atol=1e-3)


def test_a_small_corpus_gets_a_smaller_gmm_and_a_note(voices):
    small, trained = train(recordings(voices), gaussians=4096)
    count = len(small.gmm.weights)
    assert 8 < count <= len(small.labels) // 32 and small.labels.max() < count == trained.info["gaussians"]
    (note,) = trained.notes
    assert note.endswith(f"too little for 4096 Gaussians: using {count}")


def test_silence_scraps_and_noise_are_left_out_and_alone_are_refused(voices):
    useless = recordings([np.zeros(16000, np.float32), voices[0][:4000]]), recordings(voices[:1], is_noise=True)
    with pytest.raises(InputError, match="holds no speech"):
        train(*useless)
    _, trained = train(*useless, recordings(voices)[3:])
    assert trained.info["keys"] == ["u3"]


def test_copied_features_are_the_corpuss_own_mfccs_and_deltas(voices, corpus):
    for audio, first in zip(voices, corpus.starts, strict=False):
        static = kaldi_mfcc.mfcc(audio)
        frames = np.random.default_rng(0).integers(4, len(static) - 4, 50)  # in any order: deltas are the corpus's
        copied = corpus_features(corpus, first + frames + 1, level(audio))
        np.testing.assert_allclose(copied[0], static[frames], atol=0.3)  # the stored audio is rounded to 16 bits
        np.testing.assert_allclose(copied[1], kaldi_mfcc.deltas(static)[frames], atol=0.1)


def test_copied_spectra_are_the_utterances_own_up_to_its_ends(voices, corpus):
    copied = corpus_spectra(corpus, FRONT, np.arange(*corpus.starts[1:3]))
    np.testing.assert_allclose(copied, FRONT.stft.analyse(voices[1] / level(voices[1])), atol=0.03)


def test_features_at_an_utterances_ends_take_nothing_from_its_neighbours(voices, corpus):
    alone, _ = train(recordings(voices[1:2]))
    ends = np.array([0, 1, 3, alone.starts[1] - 3, alone.starts[1] - 1])
    among_others = corpus_features(corpus, corpus.starts[1] + ends, 1.0)
    np.testing.assert_allclose(np.hstack(among_others), np.hstack(corpus_features(alone, ends, 1.0)), atol=1e-3)


def test_the_audio_is_stored_only_for_the_papers_preset_or_on_request(voices):
    presets = ("default", {}), ("paper", {}), ("default", {"store_audio": True})
    models = [lms_helpers.train(train_settings("lms", *one), recordings(voices))[0] for one in presets]
    assert ["audio" in arrays for arrays in models] == [False, True, True]
    assert all(np.array_equal(models[0][name], models[2][name]) for name in models[0])
