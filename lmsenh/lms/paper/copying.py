"""Section 4.2's outputs, built from the one corpus frame chosen for each input frame."""

import numpy as np

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.kaldi_features import KaldiFeatures
from lmsenh.lms.corpus.features import CENTRE, FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.explanation import Pass


def corpus_spectra(corpus: Corpus, front: FrontEnd, positions: np.ndarray) -> np.ndarray:
    """(frames, bins) complex spectra of corpus frames."""
    stft = front.stft
    return stft.transform(corpus.samples(positions, stft.length // 2 - stft.offset, stft.length))


def rebuild(spectrum: np.ndarray, matched: np.ndarray, front: FrontEnd, found: Pass, output: str) -> np.ndarray:
    """The output spectrum for the settings `wiener`, `corpus` and `corpus-phase`."""
    speech = front.density(matched) * np.exp(found.channel @ front.spread)
    if output == "wiener":
        return spectrum * speech / (speech + np.exp(found.noise_mean + found.noise_variance / 2) @ front.spread)
    matched = matched * np.sqrt(speech.sum() / front.density(matched).sum())  # as loud as the input's speech
    return matched if output == "corpus-phase" else np.abs(matched) * np.exp(1j * np.angle(spectrum))


def corpus_features(
    corpus: Corpus, positions: np.ndarray, level: float, kaldi: KaldiFeatures = kaldi_mfcc.MFCC
) -> tuple[np.ndarray, np.ndarray]:
    """Kaldi's static and dynamic features of corpus frames, the latter from their own neighbours in the corpus."""
    utterance = corpus.utterance(positions)[:, None]
    context = np.clip(positions[:, None] + np.arange(-4, 5), corpus.starts[utterance], corpus.starts[utterance + 1] - 1)
    needed, index = np.unique(context, return_inverse=True)
    frames = corpus.samples(needed, kaldi.length // 2 - CENTRE, kaldi.length)
    static = kaldi.of_frames(frames, level)[index.reshape(context.shape)]
    return static[:, 4], (kaldi_mfcc.DELTA_FILTERS @ static).reshape(len(positions), 2 * static.shape[2])
