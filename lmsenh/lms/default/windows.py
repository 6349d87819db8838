"""The default search: many matches for each short window, in turn with fitting the other terms of the model."""

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.lms import scan
from lmsenh.lms.corpus.features import HOP, band_to_bin
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.default import band_limit, logmax, matching
from lmsenh.lms.default.additive import Gaussian, bounded
from lmsenh.lms.default.blending import blend, blended
from lmsenh.lms.default.environment import STATE_LEVELS, Environment
from lmsenh.lms.default.matching import Candidates
from lmsenh.lms.default.model import Model
from lmsenh.lms.default.observation import STFT, Observation
from lmsenh.lms.default.settings import DefaultSettings
from lmsenh.lms.default.smoothing import upsampled
from lmsenh.lms.default.terms.background import Background
from lmsenh.lms.default.terms.channel import Channel
from lmsenh.lms.default.terms.events import Events
from lmsenh.lms.default.terms.harmonics import Harmonics
from lmsenh.lms.default.terms.impulses import Impulses
from lmsenh.lms.default.terms.level import Level
from lmsenh.lms.default.terms.reverberation import Reverberation
from lmsenh.lms.explanation import Explanation, Pass

_WINDOW = 5 * scan.STEP  # frames in a match
_SPACING = 16  # neighbouring corpus positions that give one candidate
_GMM_EXPONENT = 0.15  # on a frame's likelihood under the coarse GMM


def explain(y: np.ndarray, power: np.ndarray, corpus: Corpus, settings: DefaultSettings) -> Explanation:
    """Search the bands of the log-mel frames `y` that are not empty, and let the matches supply the others.

    `power` holds the same frames in the bins of `observation.STFT`.
    """
    bands = band_limit.searched_bands(y)
    if y[:, bands].shape == y.shape:
        return _search(Observation(y, power, bands), corpus, settings)[0]
    found, candidates = _search(Observation(y, power, bands), band_limit.narrowed(corpus, bands), settings)
    matches = matching.average(corpus, candidates)
    target, precision = matches.mean.copy(), np.zeros_like(matches.mean)
    target[:, bands], precision[:, bands] = found.speech_mean - found.passes[-1].channel, 1 / found.speech_variance
    mean = bounded(blend(corpus, candidates, target, precision, settings)) if settings.blends else matches.mean
    return band_limit.widened(found, bands, y, Gaussian(mean, matching.prior(matches, corpus).variance), corpus)


def coarse_share(y: np.ndarray, stride: int, corpus: Corpus, settings: DefaultSettings) -> np.ndarray:
    """(frames, bands): the speech's share of the power, from the coarse GMM alone. It first steers an array.

    `y` holds one in `stride` of the frames.
    """
    observed = Observation(y, np.exp(y @ band_to_bin(y.shape[1], STFT.bins)), slice(0, y.shape[1]), stride)
    return _with_gmm_prior(_start(observed, corpus, settings)).posterior.share


def _search(observed: Observation, corpus: Corpus, settings: DefaultSettings) -> tuple[Explanation, Candidates]:
    """The coarse GMM stands for the speech until the scan, and the matches after it."""
    y, passes = observed.y, list[Pass]()
    model = _start(observed.decimated(settings.fit_stride), corpus, settings).updated("reverberation", "impulses")
    model = _with_gmm_prior(model).updated("harmonics").updated("events")
    model = _with_gmm_prior(model).updated("events").updated("channel", "background")
    environment = model.environment_of(y)
    candidates = _shortlist(environment, corpus, settings)
    for _ in range(settings.iterations):
        if settings.rescoring:
            candidates = matching.rescore(
                y - environment.gain, corpus, candidates, environment.terms, settings.match_stride
            )
        matches = matching.average(corpus, candidates)
        states = matching.state_shares(candidates, len(environment.levels))
        speech = matching.prior(matches, corpus)
        model = _with_prior(model, speech, states).updated("harmonics").updated("events").updated("reverberation")
        for _ in range(max(settings.blends, 1)):  # each blend improves the estimate of which bands are masked
            model = _with_prior(model, speech, states).updated("channel", "background")
            environment = model.environment_of(y)
            if settings.blends:
                speech = blended(speech, matches, candidates, environment, states, corpus, settings)
        noise = environment.background_in(states)
        passes.append(Pass(*candidates.best_segments(), environment.gain.mean(axis=0), noise.mean, noise.variance))
    changing = upsampled(model.changing, settings.fit_stride, len(y))
    return Explanation(passes, speech.mean + environment.gain, speech.variance, changing), candidates


def _start(observed: Observation, corpus: Corpus, settings: DefaultSettings) -> Model:
    """With the background, the channel and the level fitted, and no other noise or harmonics yet."""
    background, ones = Background.start(observed, settings), np.ones_like(observed.power)
    none = np.zeros_like(ones)
    model = Model(
        observed,
        corpus,
        settings,
        speech=Gaussian(np.log(corpus.power), corpus.frame_variance),
        states=none[:, : len(STATE_LEVELS) if settings.noise_states else 1],
        level=Level(ones[:, :1]),
        channel=Channel.start(observed.y, background.log_power, corpus, settings),
        harmonics=Harmonics(ones),
        background=background,
        reverberation=Reverberation(none),
        events=Events(none),
        impulses=Impulses(none),
    )
    model = _with_gmm_prior(model).updated("channel", "background").updated("level")
    return _with_gmm_prior(model).updated("channel", "background")


def _with_prior(model: Model, speech: Gaussian, states: np.ndarray) -> Model:
    """From a prior and noise states for all frames."""
    fitted = slice(None, None, model.observed.stride)
    return model.with_speech(Gaussian(speech.mean[fitted], speech.variance[fitted]), states[fitted])


def _with_gmm_prior(model: Model) -> Model:
    """With the speech's prior and the noise states' posterior from the coarse GMM, frame by frame."""
    gmm, environment = model.corpus.coarse, model.environment
    gaussians, states = [], []
    for joint in logmax.score_tables(environment.y - environment.gain, environment.terms, gmm):
        joint -= joint.max(axis=(1, 2), keepdims=True)
        joint *= _GMM_EXPONENT
        np.exp(np.maximum(joint, -40, out=joint), out=joint)
        gaussians.append(joint.sum(axis=1))
        states.append(joint @ gmm.weights)
    total = np.concatenate(states).sum(axis=1, keepdims=True)
    weights = np.concatenate(gaussians) * gmm.weights / total
    mean = weights @ gmm.means
    variance = weights @ (gmm.variances + gmm.means**2) - mean**2
    return model.with_speech(Gaussian(mean, variance), np.concatenate(states) / total)


def _shortlist(environment: Environment, corpus: Corpus, settings: DefaultSettings) -> Candidates:
    table, states = logmax.best_states(environment.y - environment.gain, environment.terms, corpus.gmm)
    table += np.log(corpus.gmm.weights)
    table = np.pad(scan.quantise(table), [(_WINDOW - scan.STEP, 0), (0, 0)])
    is_large = len(corpus.labels) * HOP > settings.full_scan_hours * 3600 * RATE
    shortlist = scan.half_rate_shortlist if is_large else scan.shortlist
    found = shortlist(table, corpus.labels, corpus.starts, _WINDOW, settings.candidates, _SPACING)
    return Candidates.of(scan.filled(found), _WINDOW, corpus.labels, states)
