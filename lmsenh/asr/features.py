"""The recognisers' input: audio at one level, and 39 features per frame."""

import struct
from pathlib import Path

import numpy as np
from kaldiio.matio import read_matrix_or_vector

from lmsenh.dsp import kaldi_mfcc
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError

DIMENSION = 3 * kaldi_mfcc.CEPSTRA
FRONT_END = "mfcc,use-energy=false"  # kaldi_mfcc's, in the form of `kaldi_options`
_PEAK = 0.5
_DITHER = 1e-4 * _PEAK  # keeps digital silence from dominating the mean of the log spectrum


def levelled(audio: np.ndarray) -> np.ndarray:
    """(samples, channels) -> (samples,): one channel at one peak level, with a fixed dither."""
    mono = one_channel(audio)
    dither = np.random.default_rng(0).standard_normal(len(mono), np.float32) * np.float32(_DITHER)
    return mono * np.float32(_PEAK / max(np.abs(mono).max(), 1e-12)) + dither


def with_dynamics(cepstra: np.ndarray, deltas: np.ndarray | None = None) -> np.ndarray:
    """(frames, 13) -> (frames, 39): the cepstra after CMN, and their deltas, computed unless given."""
    if not len(cepstra):
        return np.empty((0, DIMENSION), np.float32)
    dynamic = kaldi_mfcc.deltas(cepstra) if deltas is None else deltas
    return np.hstack([cepstra - cepstra.mean(axis=0), dynamic]).astype(np.float32)


def columns(c0: bool) -> np.ndarray:
    """The features that a recogniser uses: all, or all but the level C0 and its two differences."""
    return np.array([column for column in range(DIMENSION) if c0 or column % kaldi_mfcc.CEPSTRA])


def projected(features: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Kaldi's splice-feats and transform-feats on the cepstra, which are the first third of the features."""
    around = np.clip(np.arange(len(features))[:, None] + np.arange(-4, 5), 0, len(features) - 1)
    return features[around, : features.shape[1] // 3].reshape(len(features), -1) @ matrix.T


def read_matrix(path: str, offset: int, columns: int | None = None) -> np.ndarray:
    """Read one matrix. `kaldiio.load_mat` is not used, as it would also run commands and load pickles."""
    try:
        with Path(path).open("rb") as file:
            file.seek(offset)
            matrix = read_matrix_or_vector(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (AssertionError, ValueError, MemoryError, OverflowError, struct.error):
        raise InputError(f"{path}: no whole binary Kaldi matrix at byte {offset}") from None
    columns = columns or max(matrix.shape[-1], 1)
    if matrix.size and matrix.shape[1:] != (columns,):
        raise InputError(f"{path}:{offset}: expected {columns} values a frame, found a matrix of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{path}:{offset}: the features are not finite")
    return matrix.reshape(-1, columns)
