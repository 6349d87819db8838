"""The store of noise that mixing draws on: a data directory with one mono recording for each type."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from scipy import fft

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic, file_name
from lmsenh.io.audio.files import file_source, read_audio, write_blocks
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import is_data_dir, read_data, write_data
from lmsenh.io.sets.folder import SUFFIXES, UNKNOWN_SPEAKER
from lmsenh.protocols.signals import at_level, headroom, in_16_bits
from lmsenh.recipe import sessions
from lmsenh.recipe.sessions import BLOCK, QUARTERS, TICK

MAX_TYPES = 100
MAX_HOURS = 24  # of one type: a WAV file holds 37
_LOOP_CORRELATION, _LOOP_SEARCH = 0.98, 600 * RATE  # of a recording with its repeat; samples that are searched
_STEP = 2.0**-15  # of 16-bit audio


class _Sound(NamedTuple):
    """A recording, with its non-silent ticks buffered in a file as 16-bit samples."""

    type: str
    offset: int  # bytes
    sounding: np.ndarray  # (ticks,)
    hashes: np.ndarray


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
    """Join each type's recordings, at one level and without their digital silence and repeats.

    The first half of the result is for training, the third quarter for dev and the last for test. Each of these has its
    share of every recording, so that no stretch of time is in two of them, however many recordings hold it.
    """
    paths = {name: folder.absolute() / "wav" / f"{file_name(name)}.wav" for name in types}
    for source in (source for sources in types.values() for source in sources):
        if Path(source.location).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{source.location}: keep the recordings outside {folder}, which is written from them")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as spool, ExitStack() as written:
        sounds = [sound for name, sources in types.items() for sound in _sounds(name, sources, spool)]
        members = {name: [number for number, one in enumerate(sounds) if one.type == name] for name in types}
        alike = (sessions.links_by_length({one: len(sounds[one].sounding) for one in own}) for own in members.values())
        links = chain(sessions.links_by_sound([one.hashes for one in sounds]), *alike)
        parts = sessions.parts_of([one.sounding for one in sounds], links)
        for name, own in members.items():  # no type replaces its old recording before all are whole
            joined = _in_parts(name, [(sounds[one], parts[one]) for one in own], spool)
            write_blocks(written.enter_context(atomic(paths[name])), joined, RATE)
    write_data(folder, {"wav.scp": paths, "utt2spk": {name: name for name in types}})


def _mono(noise: np.ndarray) -> np.ndarray:
    """The channels' mean. They are aligned first if they cancel: if their sum has under half of their total power."""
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


def _sounds(name: str, sources: Sequence[Source], spool: IO[bytes]) -> Iterator[_Sound]:
    samples, block = 0, BLOCK * TICK
    for source in sources:
        audio = _once(_mono(read_audio(source, RATE)[0]))
        blocks = audio[: len(audio) // block * block].reshape(-1, block)
        swing = np.ptp(blocks, axis=1)
        sounding = swing > max(2 * _STEP * swing.max(initial=0), 1e-7)
        if len(sound := blocks[sounding].ravel()) < RATE // 10:
            raise InputError(f"{source.location}: the noise is silent, or lasts under 0.1 s")
        if (samples := samples + len(sound)) > MAX_HOURS * 3600 * RATE:
            raise InputError(f"the noise {name} lasts longer than the limit of {MAX_HOURS} hours")
        sound, offset = at_level(sound), spool.tell()
        spool.write((in_16_bits(sound * headroom(sound)) / _STEP).astype(np.int16).tobytes())
        yield _Sound(name, offset, sounding.repeat(BLOCK), sessions.hashes(audio))


def _in_parts(name: str, sounds: Sequence[tuple[_Sound, np.ndarray]], spool: IO[bytes]) -> Iterator[np.ndarray]:
    """A type's sound for training, dev and test in turn. A part that has more than its share loses its end."""
    quarter = min(sum(np.count_nonzero(own == part) for _, own in sounds) // n for part, n in enumerate(QUARTERS))
    if not quarter:
        raise InputError(f"the noise {name} is a scrap of another, too short to divide; remove it")
    for part, share in enumerate(QUARTERS):
        left = share * quarter
        for sound, own in sounds:
            wanted = np.flatnonzero(own[sound.sounding] == part)[:left]
            spool.seek(sound.offset)
            stored = np.frombuffer(spool.read(2 * TICK * int(sound.sounding.sum())), np.int16)
            yield stored.reshape(-1, TICK)[wanted].ravel() * _STEP
            left -= len(wanted)
