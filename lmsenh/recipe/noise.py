"""The store of noise that mixing draws on: a data directory with one mono recording for each type."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy import fft

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic, file_name
from lmsenh.io.audio import file_source, read_audio, write_blocks
from lmsenh.io.datadir import is_data_dir, read_data, write_data
from lmsenh.io.folder import SUFFIXES, UNKNOWN_SPEAKER
from lmsenh.io.source import Source
from lmsenh.protocols.signals import at_level, headroom, in_16_bits

MAX_TYPES = 100
MAX_HOURS = 24  # of one type: a WAV file holds 37
_BLOCK = RATE // 100
_LOOP_CORRELATION, _LOOP_SEARCH = 0.98, 600 * RATE  # of a recording with its repeat; samples that are searched
_STEP = 2.0**-15  # of 16-bit audio


def noise_types(path: Path) -> dict[str, list[Source]]:
    """Each file or subfolder of a folder is a type. So is each speaker of a data directory or manifest."""
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        return {re.sub(r"\s", "_", path.stem): [file_source(path)]}
    utterances, types = read_data(path).utterances, defaultdict(list)
    is_listed = is_data_dir(path)
    for utterance in utterances:
        if utterance.speaker not in (UNKNOWN_SPEAKER, utterance.key):
            types[utterance.speaker].append(utterance.source)
        else:
            types["noise" if is_listed and len(utterances) > MAX_TYPES else utterance.key].append(utterance.source)
    if len(types) > MAX_TYPES:
        raise InputError(
            f"{path}: {len(types)} types of noise, over the limit of {MAX_TYPES}; group them in subfolders"
        )
    return types


def write_noise(folder: Path, types: Mapping[str, Sequence[Source]]) -> None:
    """Join each type's recordings, at one level and without their digital silence and repeats."""
    paths = {name: folder.absolute() / "wav" / f"{file_name(name)}.wav" for name in types}
    for source in (source for sources in types.values() for source in sources):
        if Path(source.location).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{source.location}: keep the recordings outside {folder}, which is written from them")
    with ExitStack() as written:  # no type replaces its old recording before all are whole
        for name, sources in types.items():
            write_blocks(written.enter_context(atomic(paths[name])), _sounds(name, sources), RATE)
    write_data(folder, {"wav.scp": paths, "utt2spk": {name: name for name in types}})


def _mono(noise: np.ndarray) -> np.ndarray:
    """The channels' mean, unless they cancel: unless their sum has under half the power that they have together."""
    return noise.mean(axis=1) if 2 * noise.sum(axis=1).var() >= noise.var(axis=0).sum() else one_channel(noise)


def _once(noise: np.ndarray) -> np.ndarray:
    """A recording that was looped, without its repeats: training would otherwise hear the noise of the test set."""
    head = np.diff(noise[:_LOOP_SEARCH].astype(float))  # so that a hum or a rumble is no loop
    lags, size = np.arange(RATE // 2, len(head) * 2 // 3), fft.next_fast_len(2 * len(head) + 1, real=True)
    if not len(lags):
        return noise
    products, energy = fft.irfft(np.abs(fft.rfft(head, size)) ** 2, size), np.cumsum(head**2)
    correlation = products[lags] / np.sqrt(
        energy[-1 - lags] * (energy[-1] - energy[lags - 1]) + 1e-12 * energy[-1] ** 2 + 1e-30
    )
    is_loop = correlation > _LOOP_CORRELATION
    is_tone = is_loop[: RATE // 20].any()
    return noise[: lags[is_loop.argmax()]] if is_loop.any() and not is_tone else noise


def _sounds(name: str, sources: Sequence[Source]) -> Iterator[np.ndarray]:
    samples = 0
    for source in sources:
        audio = _once(_mono(read_audio(source, RATE)[0]))
        blocks = audio[: len(audio) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
        swing = np.ptp(blocks, axis=1)
        sound = blocks[swing > max(2 * _STEP * swing.max(initial=0), 1e-7)].ravel()
        if len(sound) < RATE // 10:
            raise InputError(f"{source.location}: the noise is silent, or lasts under 0.1 s")
        if (samples := samples + len(sound)) > MAX_HOURS * 3600 * RATE:
            raise InputError(f"the noise {name} lasts longer than the limit of {MAX_HOURS} hours")
        sound = at_level(sound)
        yield in_16_bits(sound * headroom(sound))
