"""Section 4.2's outputs, built from the one corpus frame chosen for each input frame."""

import numpy as np

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.kaldi_features import KaldiFeatures
from lmsenh.lms.corpus.features import CENTRE, FrontEnd
from lmsenh.lms.corpus.model import Corpus
from lmsenh.lms.explanation import Pass
from lmsenh.lms.paper.settings import PaperSettings


def corpus_spectra(corpus: Corpus, front: FrontEnd, positions: np.ndarray) -> np.ndarray:
    """(frames, bins) complex spectra of corpus frames."""
    stft = front.stft
    return stft.transform(corpus.samples(positions, stft.length // 2 - stft.offset, stft.length))


def rebuild(
    spectrum: np.ndarray, matched: np.ndarray, front: FrontEnd, found: Pass, settings: PaperSettings
) -> np.ndarray:
    """The output spectrum for the settings `wiener`, `corpus` and `corpus-phase`.

    Where the channel has removed a band, the input's phase is the noise's, so `corpus` takes the corpus's phase there.
    """
    speech = front.density(matched) * np.exp(found.channel @ front.spread)
    if settings.output == "wiener":
        return spectrum * speech / (speech + np.exp(found.noise_mean + found.noise_variance / 2) @ front.spread)
    matched = matched * np.sqrt(speech.sum() / front.density(matched).sum())  # as loud as the input's speech
    loss = (found.channel.max() - found.channel) @ front.spread * 10 / np.log(10)
    is_lost = (loss > settings.paper_lost_band_db) | (settings.output == "corpus-phase")
    return np.where(is_lost, matched, np.abs(matched) * np.exp(1j * np.angle(spectrum)))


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
