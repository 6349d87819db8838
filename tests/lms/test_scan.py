from itertools import pairwise

import numpy as np
import pytest

from lmsenh.lms.scan import STEP, half_rate_shortlist, quantise, shortlist


def random_case(rng, frames, lengths, gaussians=40):
    table = quantise(rng.normal(0, 20, (frames, gaussians)))
    return table, rng.integers(0, gaussians, sum(lengths), np.uint16), np.cumsum([0, *lengths])


def scores(table, labels, window, length, positions):
    rows = table[window * STEP : window * STEP + length].astype(int)
    frames = np.arange(len(rows))
    return rows[frames, labels[positions[:, None] + frames]].sum(axis=1)


@pytest.mark.parametrize("spacing", [1, 4, 16])
@pytest.mark.parametrize("length", [4, 16, 24, 32])
@pytest.mark.parametrize("frames", [1, 37, 270])
def test_the_scan_finds_the_best_segments_of_a_brute_force_search(frames, length, spacing):
    rng = np.random.default_rng([frames, length, spacing])
    lengths = rng.permutation([1, length - 1, length, 255 + length, 256 + length, *rng.integers(30, 700, 2)])
    table, labels, starts = random_case(rng, frames, lengths)
    count = int(rng.integers(1, 40))
    found = shortlist(table, labels, starts, length, count, spacing)
    assert found.shape == (-(-frames // STEP), count)
    allowed = [np.arange(first, end - length + 1) for first, end in pairwise(starts)]
    runs = np.concatenate([part[::spacing] for part in allowed])  # the first position of each
    allowed = np.concatenate(allowed)
    assert np.isin(found, allowed).all()
    for window, positions in enumerate(found):
        best = np.maximum.reduceat(scores(table, labels, window, length, allowed), np.searchsorted(allowed, runs))
        assert sorted(scores(table, labels, window, length, positions)) == sorted(best)[-count:]
        assert len(set(np.searchsorted(runs, positions, side="right"))) == count


@pytest.mark.parametrize("frames", [41, 42, 47, 300])
@pytest.mark.parametrize("first", [0, 35, 36, 399])
def test_the_scan_at_half_the_rate_finds_a_copy_of_the_input_at_its_exact_position(frames, first):
    labels = np.random.default_rng(0).integers(0, 400, 1000, np.uint16)
    table, starts = quantise(10.0 * np.eye(400)[labels[first : first + frames]]), np.array([0, 367, 399, 1000])
    found = half_rate_shortlist(table, labels, starts, 20, 3, 16)
    assert found.shape == (-(-frames // STEP), 3)
    assert (np.searchsorted(starts, found, "right") == np.searchsorted(starts, found + 19, "right")).all()
    for window in range((frames - 20) // STEP + 1):
        assert first + window * STEP in found[window]


def test_a_perfect_match_is_refused_once_an_utterance_ends_inside_it():
    labels = np.random.default_rng(0).integers(0, 40, 200, np.uint16)
    table = quantise(10.0 * np.eye(40)[labels[100:116]])
    for end in range(99, 118):
        found = shortlist(table, labels, np.array([0, end, 200]), 16, 3)[0]
        assert (100 in found) == (end <= 100 or end >= 116)


def test_a_list_that_the_corpus_cannot_fill_is_padded():
    table, labels, starts = random_case(np.random.default_rng(0), 9, [17, 15, 16])
    for positions in shortlist(table, labels, starts, 16, 5):
        assert sorted(positions) == [-1, -1, 0, 1, 32]


def test_the_worst_possible_windows_are_still_ranked():
    table = quantise(np.tile([0, -1e9], (32, 1)))
    labels = np.array([1] * 40 + [0], np.uint16)
    assert shortlist(table, labels, np.array([0, 41]), 32, 1)[0, 0] == 9
    assert sorted(shortlist(table, labels, np.array([0, 41]), 32, 10)[0]) == list(range(10))


def test_quantising_keeps_the_differences_within_a_frame():
    rng = np.random.default_rng(0)
    table = rng.uniform(-50, 0, (20, 30))
    shifted = quantise(table + rng.normal(0, 1e4, (20, 1)))
    np.testing.assert_allclose(shifted / 16, table - table.max(axis=1, keepdims=True), atol=1 / 16)
