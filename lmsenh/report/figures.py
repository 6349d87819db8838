"""The papers' figures, drawn from a recipe's results."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lmsenh.report import aurora, chime
from lmsenh.report.estimates import Pool, lookup
from lmsenh.report.measures import MEASURES
from lmsenh.report.results import UNPROCESSED, Results
from lmsenh.report.searches import NoiseTrack, Searches

# Names stay text, and the same results give the same bytes.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "lmsenh",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
}
_COLOURS = [matplotlib.colormaps["tab20"](n) for n in (0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17, 19)]
_MARKERS = "osD^v<>PX"


@dataclass(frozen=True)
class Plot:
    caption: str
    svg: bytes


def _panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _finish(figure: Figure, caption: str) -> Plot:
    """Add one legend for all panels."""
    handles = {str(item.get_label()): item for axes in figure.axes for item in axes.get_legend_handles_labels()[0]}
    figure.legend(handles.values(), handles.keys(), loc="outside right upper")
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Plot(caption, stream.getvalue())


def _colour(results: Results, system: str) -> str | tuple[float, ...]:
    return "0.45" if system == UNPROCESSED else _COLOURS[(results.main_systems.index(system) - 1) % len(_COLOURS)]


def _values(results: Results, system: str, name: str, pools: Sequence[Pool]) -> list[float]:
    estimates = (lookup(results, system, results.set_for(name), name, pool) for pool in pools)
    return [estimate.value if estimate else math.nan for estimate in estimates]


def by_group(results: Results, names: Sequence[str]) -> Plot:
    figure, panels = _panels(len(names))
    pools = aurora.groups(results)
    for axes, name in zip(panels, names, strict=True):
        systems = results.systems_with(results.set_for(name), name)
        width = 0.8 / len(systems)
        for number, system in enumerate(systems):
            places = np.arange(len(pools)) + (number + 0.5) * width - 0.4
            values = _values(results, system, name, list(pools.values()))
            axes.bar(places, values, width, color=_colour(results, system), label=system)
        axes.set(xticks=range(len(pools)), xticklabels=list(pools), xlabel="Group")
        axes.set_title(f"{MEASURES[name].title}, {results.set_for(name)} set")
        axes.grid(axis="x", visible=False)
    return _finish(figure, "Quality by method, as in the LMS paper's Figures 4 and 5. Higher is better.")


def by_snr(results: Results, names: Sequence[str], caption: str) -> Plot:
    figure, panels = _panels(len(names))
    pools = chime.snrs(results)
    for axes, name in zip(panels, names, strict=True):
        for system in results.systems_with(results.set_for(name), name):
            marker = _MARKERS[results.main_systems.index(system) % len(_MARKERS)]
            values = _values(results, system, name, list(pools.values()))
            axes.plot(list(pools), values, marker=marker, markersize=4, color=_colour(results, system), label=system)
        axes.set(xticks=list(pools), xlabel="SNR of the input (dB)")
        axes.set_title(f"{MEASURES[name].title}, {results.set_for(name)} set".replace(", ", ",\n", 1))
    return _finish(figure, caption)


def by_iteration(results: Results) -> Iterator[Plot]:
    if table := aurora.by_iteration(results):
        figure, (axes,) = _panels(1)
        counts = list(map(int, table.header[table.labels :]))
        for family, groups, *cells in table.rows:
            points = [(n, cell.value) for n, cell in zip(counts, cells, strict=True) if cell.value is not None]
            axes.plot(*np.reshape(points, (-1, 2)).T, marker="o", label=f"{family.text}, {groups.text}")
        axes.set(xticks=counts, xlabel="Iterations", ylabel="Word error rate (%)")
        yield _finish(figure, f"Word error rate against iteration, as in the LMS paper's Figure 3. {table.notes[0]}")


def segment_lengths(searches: dict[str, Searches], where: str) -> Plot:
    figure, panels = _panels(len(searches))
    most = max(len(found.lengths) for found in searches.values())
    for axes, (system, found) in zip(panels, searches.items(), strict=True):
        shares = 100 * found.lengths / found.lengths.sum(axis=1, keepdims=True)
        for number, share in enumerate(shares):
            colour = matplotlib.colormaps["viridis"](0.9 * number / max(most - 1, 1))
            axes.plot(share, marker=".", color=colour, label=f"iteration {number + 1}")
        first, last = (shares @ np.arange(shares.shape[1]) / 100)[[0, -1]]
        axes.set_title(f"{system}\nmean length from {first:.1f} to {last:.1f}")
        axes.set(xlabel="Length of the match (frames)", ylabel="Share of frames (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finish(
        figure,
        f"Lengths of the matched segments in {where}, as in the LMS paper's Figure 6. "
        "An utterance that stopped early counts with its last iteration.",
    )


def tracked_noise(track: NoiseTrack) -> Plot:
    figure, (axes,) = _panels(1)
    axes.plot(track.times, track.true_db, color="0.6", linewidth=0.8, label="input minus reference")
    for number, (system, (times, decibels)) in enumerate(track.estimates.items()):
        axes.plot(times, decibels, color=_COLOURS[number % len(_COLOURS)], label=system)
    axes.set(xlabel="Time (s)", ylabel="Noise power (dB)")
    return _finish(
        figure,
        f"The noise of {track.key} in the mel band at {track.hertz:.0f} Hz, and its estimate after the last "
        "iteration, as in the LMS paper's Figure 2.",
    )


def result_plots(results: Results) -> Iterator[Plot]:
    def present(*names: str) -> list[str]:
        return list(filter(results.has, names))

    if results.protocol == "aurora":
        if names := present("pesq_nb", "seg_snr"):
            yield by_group(results, names)
        yield from by_iteration(results)
        return
    if names := present("cep_dist", "seg_snr"):
        yield by_snr(results, names, "Distortion and segmental SNR against SNR, as in the DOLPHIN paper's Figure 2.")
    if names := present("keyword_accuracy", "keyword_accuracy_multi"):
        yield by_snr(results, names, "Keyword accuracy against SNR. The tables above name the recognisers.")
