"""What the recognisers hear: a data directory's audio, or the features that an enhancer left in feats.scp."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from kaldiio.matio import read_matrix_or_vector

from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.errors import InputError
from lmsenh.io.audio import read_audio
from lmsenh.io.source import Source

DIMENSION = 3 * kaldi_mfcc.CEPSTRA
MAX_MINUTES = 10
_PEAK = 0.5
_DITHER = 1e-4 * _PEAK  # keeps digital silence from dominating the mean of the log spectrum


def levelled(audio: np.ndarray) -> np.ndarray:
    """(samples, channels) -> (samples,): the channels' mean at one peak level, with a fixed dither."""
    mono = audio.mean(axis=1)
    dither = np.random.default_rng(0).standard_normal(len(mono), np.float32) * np.float32(_DITHER)
    return mono * np.float32(_PEAK / max(np.abs(mono).max(), 1e-12)) + dither


def with_dynamics(cepstra: np.ndarray, deltas: np.ndarray | None = None) -> np.ndarray:
    """(frames, 13) -> (frames, 39): the cepstra less their mean, and their differences unless these are given."""
    if not len(cepstra):
        return np.empty((0, DIMENSION), np.float32)
    dynamic = kaldi_mfcc.deltas(cepstra) if deltas is None else deltas
    return np.hstack([cepstra - cepstra.mean(axis=0), dynamic]).astype(np.float32)


def read_samples(entry: dict[str, Any]) -> np.ndarray:
    """The audio of one of `inputs.Speech`'s entries."""
    audio, _ = read_audio(Source(*entry["audio"]), RATE)
    if len(audio) > MAX_MINUTES * 60 * RATE:
        raise InputError(f"{entry['key']} is over the limit of {MAX_MINUTES} min an utterance; cut it with `segments`")
    return levelled(audio)


def read_features(entry: dict[str, Any]) -> np.ndarray:
    """The (frames, DIMENSION) features of one of `inputs.Speech`'s entries."""
    if "audio" in entry:
        return with_dynamics(kaldi_mfcc.mfcc(read_samples(entry)))
    cepstra = _read_matrix(entry["feats.scp"], kaldi_mfcc.CEPSTRA)
    if "deltas.scp" not in entry:
        return with_dynamics(cepstra)
    deltas = _read_matrix(entry["deltas.scp"], DIMENSION - kaldi_mfcc.CEPSTRA)
    if len(deltas) != len(cepstra):
        raise InputError(f"{entry['key']} has {len(cepstra)} frames in feats.scp, but {len(deltas)} in deltas.scp")
    return with_dynamics(cepstra, deltas)


def _read_matrix(location: tuple[str, int], columns: int) -> np.ndarray:
    """Not `kaldiio.load_mat`, which would also run commands and load pickles."""
    path, offset = location
    try:
        with Path(path).open("rb") as file:
            file.seek(offset)
            matrix = read_matrix_or_vector(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (AssertionError, ValueError, MemoryError, OverflowError, struct.error):
        raise InputError(f"{path}: no whole binary Kaldi matrix at byte {offset}") from None
    if matrix.size and matrix.shape[1:] != (columns,):
        raise InputError(f"{path}:{offset}: expected {columns} values a frame, found a matrix of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise InputError(f"{path}:{offset}: the features are not finite")
    return matrix.reshape(-1, columns)
