"""The default search: many matches for each short window, in turn with refitting the noise and the channel."""

import numpy as np

from lmsenh.lms import scan
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default import band_limit, logmax, matching
from lmsenh.lms.default.additive import Belief, bounded, separate
from lmsenh.lms.default.blending import blend
from lmsenh.lms.default.changing_noise import ChangingNoise
from lmsenh.lms.default.environment import Environment
from lmsenh.lms.default.matching import Candidates
from lmsenh.lms.default.settings import SearchSettings
from lmsenh.lms.explanation import Explanation, Pass


def explain(y: np.ndarray, observed: np.ndarray, corpus: Corpus, settings: SearchSettings) -> Explanation:
    """Search the bands of the log-mel frames `y` that are not empty, and let the matches supply the others.

    `observed` holds the same frames as powers in the filter's bins.
    """
    bands = band_limit.heard_bands(y, settings)
    is_whole = y[:, bands].shape == y.shape
    searched = corpus if is_whole else band_limit.narrowed(corpus, bands)
    environment = Environment.start(np.ascontiguousarray(y[:, bands]), searched, settings)
    changing = ChangingNoise.start(observed, y, bands, environment, settings)
    found, candidates = _search(changing.added_to(environment), changing, settings)
    if is_whole:
        return found
    matches = matching.average(corpus, candidates, settings.average_likelihood_exponent)
    target, precision = matches.mean.copy(), np.zeros_like(matches.mean)
    target[:, bands], precision[:, bands] = found.speech_mean - found.passes[-1].channel, 1 / found.speech_variance
    mean = bounded(blend(corpus, candidates, target, precision, settings)) if settings.blends else matches.mean
    speech = Belief(mean, matches.variance + settings.average_added_variance * corpus.frame_variance)
    return band_limit.widened(found, bands, y, speech, corpus, settings.channel_depth_limit)


def coarse_share(y: np.ndarray, corpus: Corpus, settings: SearchSettings) -> np.ndarray:
    """(frames, bands): the speech's share of the power, from the coarse GMM alone. It first steers an array."""
    environment = _coarse_fit(Environment.start(y, corpus, settings))
    environment = environment.refit(*_frame_by_frame(environment))
    speech, states = _frame_by_frame(environment)
    return separate(y, Belief(speech.mean + environment.channel, speech.variance), environment.noise(states)).share


def _search(
    environment: Environment, changing: ChangingNoise, settings: SearchSettings
) -> tuple[Explanation, Candidates]:
    """Also returns the scored matches."""
    y, corpus = environment.y, environment.corpus
    thinned, seen = _coarse_fit(environment.thinned()), slice(None, None, settings.fit_stride)
    for step in range(settings.event_coarse_steps * settings.events):
        changing = changing.refit(thinned, *_frame_by_frame(thinned), step == settings.event_coarse_steps - 1)
        thinned = changing.added_to(thinned)
    environment = changing.added_to(environment.fitted_as(thinned.refit(*_frame_by_frame(thinned))))
    candidates = _shortlist(environment, settings)
    passes: list[Pass] = []
    for iteration in range(1, settings.iterations + 1):
        if settings.rescoring:
            candidates = matching.rescore(y - environment.channel, corpus, candidates, environment.terms, settings)
        matches = matching.average(corpus, candidates, settings.average_likelihood_exponent)
        states = matching.votes(candidates, len(environment.levels), settings.average_likelihood_exponent)
        speech = Belief(matches.mean, matches.variance + settings.average_added_variance * corpus.frame_variance)
        if settings.events and iteration < max(settings.iterations, 2):
            prior = Belief(speech.mean[seen], speech.variance[seen])
            changing = changing.refit(environment.thinned(), prior, states[seen], confirm=True)
            environment = changing.added_to(environment)
        if iteration == settings.iterations:
            added = settings.blend_added_variance * corpus.frame_variance
            for step in range(settings.blends):  # each blend tells the next one better which bands are masked
                if step:
                    environment = environment.refit(speech, states)
                observation = _observation(speech, environment, states, settings.blend_evidence_floor)
                blended = blend(corpus, candidates, *observation, settings)
                speech = Belief(bounded(blended), settings.blend_variance_scale * matches.variance + added)
        environment = environment.refit(speech, states)
        noise = environment.slow_noise(states).mean
        variance = np.broadcast_to(environment.variance, y.shape)
        passes.append(Pass(*_best_segments(candidates, len(y)), environment.channel, noise, variance))
    return Explanation(passes, speech.mean + environment.channel, speech.variance, changing.power()), candidates


def _coarse_fit(environment: Environment) -> Environment:
    for step in range(environment.settings.coarse_steps):
        environment = environment.refit(*_frame_by_frame(environment), moving=step > 0)
    return environment


def _frame_by_frame(environment: Environment) -> tuple[Belief, np.ndarray]:
    """The speech's prior and the noise states' posterior, from the coarse GMM alone."""
    gmm = environment.corpus.coarse
    gaussians, states = [], []
    for joint in logmax.score_tables(environment.y - environment.channel, environment.terms, gmm):
        joint -= joint.max(axis=(1, 2), keepdims=True)
        joint *= environment.settings.coarse_likelihood_exponent
        np.exp(np.maximum(joint, -40, out=joint), out=joint)
        gaussians.append(joint.sum(axis=1))
        states.append(joint @ gmm.weights)
    total = np.concatenate(states).sum(axis=1, keepdims=True)
    weights = np.concatenate(gaussians) * gmm.weights / total
    mean = weights @ gmm.means
    return Belief(mean, weights @ (gmm.variances + gmm.means**2) - mean**2), np.concatenate(states) / total


def _shortlist(environment: Environment, settings: SearchSettings) -> Candidates:
    corpus, window = environment.corpus, settings.window_steps * scan.STEP
    table, states = logmax.best_states(environment.y - environment.channel, environment.terms, corpus.gmm)
    table = np.pad(scan.quantise(table + np.log(corpus.gmm.weights)), [(window - scan.STEP, 0), (0, 0)])
    found = scan.shortlist(table, corpus.labels, corpus.starts, window, settings.candidates, settings.candidate_spacing)
    return Candidates.of(scan.filled(found), window, corpus.labels, states)


def _observation(
    speech: Belief, environment: Environment, states: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The input as a Gaussian observation of the speech before the channel: its value and its precision."""
    prior = Belief(speech.mean + environment.channel, speech.variance)
    precision, distance = prior.evidence(separate(environment.y, prior, environment.noise(states)).speech, floor)
    return speech.mean + distance, precision


def _best_segments(candidates: Candidates, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's best match as a segment, joined with the next windows' while they continue it."""
    firsts = candidates.firsts
    shifts = candidates.positions[np.arange(len(firsts)), candidates.scores.argmax(axis=1)] - firsts
    positions, lengths = np.zeros(frames, np.int64), np.zeros(frames, np.int64)
    for run in np.split(np.arange(len(firsts)), np.flatnonzero(np.diff(shifts)) + 1):
        start, end = max(firsts[run[0]], 0), min(firsts[run[-1]] + candidates.window, frames)
        positions[start], lengths[start] = start + shifts[run[0]], end - start
    return positions, lengths
