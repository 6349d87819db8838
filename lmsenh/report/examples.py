"""The listening examples: a few utterances from every system, with spectrograms and the matched corpus segments."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import soundfile
from matplotlib.image import imsave

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.samples import resample
from lmsenh.dsp.stft import Stft, power
from lmsenh.io.audio.files import open_audio
from lmsenh.io.audio.source import Source
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.results import UNPROCESSED, Results
from lmsenh.report.searches import Match, Searches
from lmsenh.report.table import Cell, Table

SECONDS = 6  # of each utterance
RANGE_DB = 70
REFERENCE = "clean reference"
_STFT = Stft(length=400, hop=128, size=512)


@dataclass(frozen=True)
class Clip:
    name: str
    wav: bytes
    jpeg: bytes
    matches: Sequence[Match]

    @property
    def match_table(self) -> Table:
        times = [[Cell(f"{time:.2f}") for time in (m.corpus_start, m.start, m.end)] for m in self.matches]
        keys = pd.Index([match.corpus_key for match in self.matches], name="Corpus utterance")
        return Table(f"{len(keys)} matched corpus segments", pd.DataFrame(times, keys, ["at (s)", "From", "To"]))


@dataclass(frozen=True)
class Example:
    title: str
    text: str
    seconds: float
    clips: Sequence[Clip]


def choose(layout: Layout) -> list[str]:
    """The keys of up to three utterances, spread over the set and over its conditions."""
    keys = layout.results.utterances[layout.results.shown_set].groupby("condition").groups
    picks = layout.examples([condition for condition in layout.results.conditions if condition.name in keys])
    picks = picks if len(keys) == 1 else list(dict.fromkeys(picks))
    return list(dict.fromkeys(keys[c.name][len(keys[c.name]) * (2 * n + 1) // 6] for n, c in enumerate(picks)))


def opening(source: Source) -> np.ndarray:
    """(samples,): the first seconds at RATE, as one channel."""
    with open_audio(source) as reader:
        audio = np.concatenate([block for _, block in zip(range(SECONDS), reader.seconds(), strict=False)])
        return one_channel(resample(audio, reader.rate, RATE))


def signals(results: Results, key: str) -> dict[str, np.ndarray]:
    """The input, the reference if there is one, and each system's output."""
    set_name = results.shown_set
    noisy = results.data(UNPROCESSED, set_name)
    sources = {UNPROCESSED: noisy.source(key)}
    if "spk1.scp" in noisy.tables:
        sources[REFERENCE] = noisy.source(key, "spk1.scp")
    for system in results.systems:
        if (system, set_name) in results.audio:
            sources[system] = results.data(system, set_name).source(key)
    return {name: opening(source) for name, source in sources.items()}


def _wav(audio: np.ndarray) -> bytes:
    stream = io.BytesIO()
    soundfile.write(stream, audio, RATE, "PCM_16", format="WAV")  # Chromium cannot seek in some short FLAC files
    return stream.getvalue()


def _jpeg(decibels: np.ndarray, top: float) -> bytes:
    stream = io.BytesIO()
    imsave(stream, decibels.T, vmin=top - RANGE_DB, vmax=top, cmap="magma", origin="lower", format="jpeg")
    return stream.getvalue()


def example(results: Results, key: str, searches: Mapping[str, Searches]) -> Example:
    """All clips share one gain and one colour scale, so that differences of level stay."""
    audio, tables = signals(results, key), results.data(UNPROCESSED, results.shown_set).tables
    gain = 0.9 / max(1e-6, *(np.abs(samples).max() for samples in audio.values()))
    spectra = {name: 10 * np.log10(power(_STFT.analyse(gain * samples)) + 1e-12) for name, samples in audio.items()}
    top, seconds = float(spectra[UNPROCESSED].max()), len(audio[UNPROCESSED]) / RATE
    matches = {system: found.matches(key, seconds) for system, found in searches.items()}
    condition = results.utterances[results.shown_set]["condition"][key]
    return Example(
        f"{condition}: {key}" + (f" (the first {SECONDS} s)" if seconds >= SECONDS else ""),
        tables.get("text", {}).get(key, ""),
        seconds,
        [Clip(name, _wav(gain * audio[name]), _jpeg(spectra[name], top), matches.get(name, [])) for name in audio],
    )
