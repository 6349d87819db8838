from dataclasses import replace

import numpy as np
import plain_lms as plain
import pytest

from lmsenh.dsp.gmm import Gmm
from lmsenh.lms.corpus.features import FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.explanation import Pass
from lmsenh.lms.method import EnhanceSettings
from lmsenh.lms.paper import copying, iteration
from lmsenh.lms.paper.longest import Compensation, Matches
from lmsenh.lms.settings import ENHANCE_PRESETS

BANDS = 24
FRONT = FrontEnd(TrainSettings(bands=BANDS))
PAPER = EnhanceSettings(**ENHANCE_PRESETS["paper"])
seeds = pytest.mark.parametrize("seed", range(5))


def random_matches(rng, frames=30):
    return Matches(
        positions=rng.integers(0, 500, frames),
        lengths=np.minimum(rng.integers(1, 15, frames), frames - np.arange(frames)),
        posteriors=rng.uniform(0.01, 1, frames),
        gains=rng.uniform(-2, 0, frames),
        channels=rng.uniform(-3, 0, (frames, BANDS)),
        noises=rng.uniform(0.1, 2, (2, frames, BANDS)) * (rng.random((frames, BANDS)) < 0.8),
    )


@pytest.fixture(scope="module")
def corpus():
    """A random sequence of 32 Gaussians with a pause of 40 frames around every 330th."""
    rng = np.random.default_rng(0)
    means, variances = rng.normal(-1, 1.5, (32, BANDS)), np.full((32, BANDS), 0.1)
    means[0] = -9
    labels = rng.integers(1, 32, 1000, np.uint16)
    labels[(np.arange(1000) + 20) % 330 < 40] = 0
    gmm = Gmm(np.bincount(labels) / len(labels), means, variances)
    features = rng.normal(means[labels], 0.1**0.5).astype(np.float16)
    return Corpus(gmm, gmm, np.exp(features, dtype=float).mean(axis=0), np.array([0, 1000]), labels, features, None)


@seeds
def test_smoothing_is_eq_9_and_10(seed):
    found = random_matches(np.random.default_rng(seed))
    expected = plain.smoothed_channel(found.channels, found.posteriors)
    np.testing.assert_allclose(iteration.smooth_channel(found), expected, rtol=1e-6)
    for values in (found.gains, found.noises.swapaxes(0, 1)):
        expected = plain.smoothed(values, found.lengths, found.posteriors)
        np.testing.assert_allclose(iteration.smooth_in_time(found, values), expected, rtol=1e-6)


def test_a_band_that_the_noise_masks_does_not_count_in_the_channel(corpus):
    """Even frames start a segment of loud speech, odd ones a pause whose h is arbitrary."""
    is_pause = np.arange(30) % 2 == 1
    positions = np.where(is_pause, 0, np.argmax(corpus.gmm.means[corpus.labels].min(axis=1)))
    channels, noises = np.where(is_pause[:, None], -3, -np.ones(BANDS)), np.full((2, 30, BANDS), 0.02)
    found = Matches(positions, np.ones(30, int), np.ones(30), np.zeros(30), channels, noises)
    search = iteration.PaperSearch(corpus, FRONT, PAPER)
    shares = search.speech_shares(Compensation(np.zeros(BANDS), np.zeros((2, 30, BANDS))), found)
    np.testing.assert_allclose(iteration.smooth_channel(found), -2)
    np.testing.assert_allclose(iteration.smooth_channel(found, shares), -1, atol=0.05)


def test_posteriors_that_all_round_to_zero_weigh_the_same():
    found = replace(random_matches(np.random.default_rng(0)), posteriors=np.zeros(30))
    np.testing.assert_allclose(iteration.smooth_channel(found), found.channels.mean(axis=0))
    expected = plain.smoothed(found.gains, found.lengths, np.ones(30))
    np.testing.assert_allclose(iteration.smooth_in_time(found, found.gains), expected)


@seeds
def test_accumulation_is_eq_17_to_19(seed):
    rng = np.random.default_rng(seed)
    model, expected = Compensation(np.zeros(BANDS), np.zeros((2, 30, BANDS), np.float32)), (0, 0, 0)
    least = rng.uniform(0.01, 0.02, (2, BANDS))
    for found in (random_matches(rng) for _ in range(3)):
        model = iteration.accumulate(model, found, least)
        noises = plain.logarithmic(np.where(found.noises > 0, found.noises, least[:, None]))
        *noise, g = (plain.smoothed(v, found.lengths, found.posteriors) for v in (*noises, found.gains[:, None]))
        h = plain.smoothed_channel(found.channels, found.posteriors)
        expected = plain.accumulated(expected, h, *plain.linear(noise), g)
        np.testing.assert_allclose(model.channel, expected[0], rtol=1e-5)
        np.testing.assert_allclose(model.noise, expected[1:], rtol=1e-4)


def test_balancing_moves_the_shared_loss_into_the_gain_and_keeps_the_fit():
    found = random_matches(np.random.default_rng(0))
    moved = iteration.balanced(found)
    np.testing.assert_allclose(moved.gains[:, None] + moved.channels, found.gains[:, None] + found.channels)
    np.testing.assert_allclose(moved.channels.mean(axis=1), 0, atol=1e-12)


def test_gain_normalisation_goes_by_the_bands_that_a_channel_left():
    rng = np.random.default_rng(0)
    model, widths = rng.uniform(0.1, 2, (2, BANDS))
    assert iteration.normalising_gain(50 * model, model, widths) == pytest.approx(1 / 50)
    low_passed = 50 * model * np.where(np.arange(BANDS) < 15, 1, 0.01)
    assert iteration.normalising_gain(low_passed, model, widths) == pytest.approx(1 / 50)


def test_the_white_noise_has_the_corpuss_power_in_every_band():
    np.testing.assert_allclose(iteration.white_noise(FRONT, 0.05)[0], 1, rtol=0.15)


@pytest.mark.parametrize(
    ("lengths", "limit", "passes"),
    [
        ([20, 20, 30], 6, 2),
        ([10, 20, 25, 26, 40], 6, 4),
        ([30, 25, 24, 40], 6, 3),
        ([10, 20, 30, 40], 3, 3),
        ([10, 20], 1, 1),
    ],
)
def test_the_iteration_stops_when_the_mean_length_settles_or_at_its_limit(corpus, monkeypatch, lengths, limit, passes):
    rng = np.random.default_rng(0)
    script = (replace(random_matches(rng), lengths=np.full(30, length)) for length in lengths)
    monkeypatch.setattr(iteration, "longest_matches", lambda *_: next(script))
    y = rng.standard_normal((30, BANDS), np.float32)
    explanation = iteration.PaperSearch(
        corpus, FRONT, replace(PAPER, iterations=limit, paper_stop_change=0.05)
    ).explain(y)
    assert [found.lengths.mean() for found in explanation.passes] == lengths[:passes]


@pytest.mark.parametrize(
    "literal", [{}, {"paper_mismatch": "bands", "paper_weight_by_snr": False}], ids=["preset", "eq5"]
)
@pytest.mark.parametrize("has_channel", [True, False])
def test_the_iteration_finds_a_planted_utterance_with_its_noise_and_channel(corpus, has_channel, literal):
    rng = np.random.default_rng(0)
    planted = np.arange(330, 660)
    channel, noise = 0.5 - has_channel * np.linspace(0, 2, BANDS), np.linspace(-1.5, -3.5, BANDS)
    y = np.logaddexp(corpus.features[planted] + channel, rng.normal(noise, 0.3, (330, BANDS))).astype(np.float32)
    last = iteration.PaperSearch(corpus, FRONT, replace(PAPER, channel=has_channel, **literal)).explain(y).passes[-1]
    assert np.median(last.lengths[30:270]) >= 30
    assert np.mean(last.best_frames()[30:300] == planted[30:300]) > 0.95
    np.testing.assert_allclose(last.channel, channel, atol=-plain.STEP)
    np.testing.assert_allclose(last.noise_mean.mean(axis=0), noise, atol=-plain.STEP)
    assert has_channel or np.ptp(last.channel) == 0


@seeds
def test_each_frame_comes_from_the_segment_with_the_longest_context_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    lengths = random_matches(rng, 60).lengths
    if seed % 2:  # segments start at some frames only
        lengths = np.where(np.arange(60) % 4, 0, np.maximum(lengths, 4))
    chosen = Pass(1000 * np.arange(60), lengths, None, None, None).best_frames()
    for frame, (start, offset) in enumerate(zip(*np.divmod(chosen, 1000), strict=True)):
        holders = [t for t in range(60) if t <= frame < t + lengths[t]]
        contexts = {t: (min(frame - t, t + lengths[t] - 1 - frame), lengths[t]) for t in holders}
        assert start + offset == frame and contexts[start] == max(contexts.values())


def test_the_corpuss_phase_is_taken_only_where_the_channel_took_the_band():
    spectrum, matched = np.exp(2j * np.pi * np.random.default_rng(0).random((2, 3, FRONT.stft.bins)))
    found = Pass(None, None, np.where(np.arange(BANDS) < 20, 0.0, -10), None, None)
    rebuilt = copying.rebuild(spectrum, matched, FRONT, found, PAPER)
    np.testing.assert_allclose(np.angle(rebuilt[:, :100]), np.angle(spectrum[:, :100]), atol=1e-6)
    np.testing.assert_allclose(np.angle(rebuilt[:, 220:]), np.angle(matched[:, 220:]), atol=1e-6)
