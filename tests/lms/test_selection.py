"""Keeping a part of the corpus."""

from itertools import pairwise

import lms_helpers
import numpy as np
import pytest
from core_helpers import voice

from lmsenh.lms.corpus.features import HOP
from lmsenh.lms.corpus.selection import excerpts, most_varied
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.method import Recording


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_is_the_greedy_one(seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([rng.choice(30, 40, p=rng.dirichlet(np.full(30, 0.2))) for _ in range(25)])
    counts, chosen = np.array([np.bincount(part, minlength=30) for part in labels.reshape(25, 40)]), []
    for _ in range(8):
        others = [index for index in range(25) if index not in chosen]
        chosen.append(max(others, key=lambda index: np.sqrt(counts[[*chosen, index]].sum(axis=0)).sum()))
    spans = excerpts(np.array([0, 400, 1000]), 40)
    assert np.array_equal(most_varied(spans, labels, 8 * 40), spans[sorted(chosen)])


def test_excerpts_stay_within_utterances_and_one_is_always_kept():
    spans = excerpts(np.array([0, 35, 160]), 50)
    assert spans.tolist() == [[0, 35], [35, 97], [97, 160]]
    assert len(most_varied(spans, np.arange(160) % 7, 1)) == 1


def test_a_model_keeps_named_excerpts_of_the_whole_corpus():
    shards = [
        [Recording(f"u{pitch}", "s", np.float32(voice(2, pitch=pitch))[:, None]) for pitch in pitches]
        for pitches in ([110, 140], [170, 200])
    ]
    settings = {"bands": 24, "gaussians": 8, "store_audio": True, "excerpt_frames": 50, "feature_step": 0.25}
    whole, everything = lms_helpers.train(TrainSettings(**settings | {"feature_step": 0.0}), *shards)
    part, kept = lms_helpers.train(TrainSettings(**settings, kept_minutes=0.08), *shards)
    assert 4.2 < kept.info["seconds"] <= 4.8 and np.array_equal(part["means"], whole["means"])
    assert not np.any(part["features"] % 0.25)
    for key, (start, end) in zip(kept.info["keys"], pairwise(part["starts"]), strict=True):
        name, seconds = key.split("@")
        first = whole["starts"][everything.info["keys"].index(name)] + round(100 * float(seconds))
        last = first + end - start
        assert np.array_equal(part["labels"][start:end], whole["labels"][first:last])
        assert np.array_equal(part["audio"][start * HOP : end * HOP], whole["audio"][first * HOP : last * HOP])
        assert np.abs(part["features"][start:end] - whole["features"][first:last]).max() <= 0.125
