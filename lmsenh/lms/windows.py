"""The default search: many matches for each short window, in turn with refitting the noise and the channel."""

import numpy as np

from lmsenh.dsp.gmm import normalise_log
from lmsenh.lms import logmax, matching, scan
from lmsenh.lms.additive import Belief, separate
from lmsenh.lms.blending import blend
from lmsenh.lms.corpus import Corpus
from lmsenh.lms.environment import STATES, Environment
from lmsenh.lms.explanation import Explanation, Pass
from lmsenh.lms.matching import LEAD, WINDOW, Candidates
from lmsenh.lms.settings import EnhanceSettings

_FIRST_STEPS = 4  # of fitting the environment on the coarse GMM, before the corpus is searched
_FRAME_WEIGHT = 0.15  # what a frame's log-likelihood is worth there: its bands are far from independent
_SPACING = 16  # corpus positions that give one candidate between them: near shifts of a match add nothing
_BLENDS = 2  # the second starts from the first, which tells better what is masked


def explain(y: np.ndarray, corpus: Corpus, settings: EnhanceSettings) -> Explanation:
    environment = Environment.start(y, corpus, settings.channel)
    for step in range(_FIRST_STEPS):
        speech, states = _frame_by_frame(y, corpus, environment)
        environment = environment.refit(y, speech, states, corpus, settings.channel, moving=step > 0)
    positions, chosen = _shortlist(y, corpus, environment, settings.candidates)
    passes: list[Pass] = []
    for iteration in range(1, settings.iterations + 1):
        candidates = matching.rescore(y - environment.channel, corpus, positions, environment.terms(y), chosen)
        matches, states = matching.average(corpus, candidates, chosen, len(STATES))
        speech = Belief(matches.mean, matches.variance + 0.5 * corpus.spread)
        if iteration == settings.iterations:
            for step in range(_BLENDS):
                if step:
                    environment = environment.refit(y, speech, states, corpus, settings.channel)
                blended = blend(corpus, candidates, *_heard(y, speech, environment, states))
                speech = Belief(blended, 0.3 * matches.variance + 0.45 * corpus.spread)
        environment = environment.refit(y, speech, states, corpus, settings.channel)
        noise = environment.noise(states).mean
        variance = np.broadcast_to(environment.variance, y.shape)
        passes.append(Pass(*_best_segments(candidates, len(y)), environment.channel, noise, variance))
    return Explanation(passes, speech.mean + environment.channel, speech.variance)


def _frame_by_frame(y: np.ndarray, corpus: Corpus, environment: Environment) -> tuple[Belief, np.ndarray]:
    """The speech's prior and the noise states' posterior, from the coarse GMM alone."""
    gmm = corpus.coarse
    joint = logmax.score_table(y - environment.channel, environment.terms(y), gmm) * _FRAME_WEIGHT + np.log(gmm.weights)
    normalise_log(joint.reshape(len(y), -1))
    gaussians = joint.sum(axis=1)
    mean = gaussians @ gmm.means
    return Belief(mean, gaussians @ (gmm.variances + gmm.means**2) - mean**2), joint.sum(axis=2)


def _shortlist(y: np.ndarray, corpus: Corpus, environment: Environment, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(windows, count) corpus positions, and the noise state that suits each Gaussian in each frame."""
    table, states = logmax.best_states(y - environment.channel, environment.terms(y), corpus.gmm)
    table = np.pad(scan.quantise(table + np.log(corpus.gmm.weights)), [(LEAD, 0), (0, 0)])
    return scan.filled(scan.shortlist(table, corpus.labels, corpus.starts, WINDOW, count, _SPACING)), states


def _heard(
    y: np.ndarray, speech: Belief, environment: Environment, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The input as a Gaussian observation of the speech before the channel: its value and its precision."""
    prior = Belief(speech.mean + environment.channel, speech.variance)
    precision, distance = prior.evidence(separate(y, prior, environment.noise(states)).speech, least=0.02)
    return speech.mean + distance, precision


def _best_segments(candidates: Candidates, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's best match as a segment, joined with the next windows' while they continue it."""
    firsts = np.arange(len(candidates.positions)) * scan.STEP - LEAD
    shifts = candidates.positions[np.arange(len(firsts)), candidates.scores.argmax(axis=1)] - firsts
    positions, lengths = np.zeros(frames, np.int64), np.zeros(frames, np.int64)
    for run in np.split(np.arange(len(firsts)), np.flatnonzero(np.diff(shifts)) + 1):
        start, end = max(firsts[run[0]], 0), min(firsts[run[-1]] + WINDOW, frames)
        positions[start], lengths[start] = start + shifts[run[0]], end - start
    return positions, lengths
