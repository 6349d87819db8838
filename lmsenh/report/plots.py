"""The picture of the main result, and the papers' figures, drawn from a recipe's results."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lmsenh.report.estimates import BETTER, NOT_SETTLED, WORSE, Estimate, Figures
from lmsenh.report.results import UNPROCESSED, Pool, Results
from lmsenh.report.searches import NoiseTrack, Searches
from lmsenh.report.table import number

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
_COLOURS = [
    *(matplotlib.colormaps["tab20"](n) for n in (0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17, 19)),
    *(matplotlib.colormaps["tab20b"](n) for n in range(0, 20, 4)),
]
_VERDICT_COLOURS = {BETTER: "#155fa0", WORSE: "#c4500a", NOT_SETTLED: "0.55"}
_MARKERS = "osD^v<>PX"
_WIDTH = 10  # inches
_LEGEND_CHARACTERS = 130  # that fit in that width
_MAX_PANELS = 4  # in a row


@dataclass(frozen=True)
class Plot:
    caption: str
    svg: bytes


def _panels(count: int, height: float = 3.4, across: int = _MAX_PANELS) -> tuple[Figure, Sequence[Axes]]:
    rows = -(-count // across)
    figure = Figure(figsize=(_WIDTH, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, min(count, across), place + 1) for place in range(count)]


def _finish(figure: Figure, caption: str, legend: Mapping[str, Artist]) -> Plot:
    """Add one legend below all panels."""
    if legend:
        columns = max(1, _LEGEND_CHARACTERS // (max(map(len, legend)) + 8))
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(legend) // columns))
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=columns)
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Plot(caption, stream.getvalue())


def _colour(results: Results, system: str) -> str | tuple[float, ...]:
    return "0.45" if system == UNPROCESSED else _COLOURS[(results.systems.index(system) - 1) % len(_COLOURS)]


def _point(axes: Axes, row: int, estimate: Estimate, text: str, colour: str) -> Artist:
    """A figure on its interval, and in digits at the panel's edge."""
    axes.plot(estimate.interval(), [row, row], color=colour, linewidth=2)
    axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", color="0.15")
    return axes.plot(estimate.value, row, "o", color=colour)[0]


def main_result(figures: Figures) -> Plot:
    """Each system's average beside its paired difference from the baseline."""
    systems, baseline, digits = figures.systems, figures.results.baseline, figures.measure.digits
    differences = {row: one for row, system in enumerate(systems) if (one := figures.difference(system, baseline))}
    figure, panels = _panels(2 if differences else 1, 1.1 + 0.26 * len(systems))
    for row, system in enumerate(systems):
        if mean := figures.mean(system):
            _point(panels[0], row, mean, number(mean.value, digits), "0.15")
    legend = {}
    for row, difference in differences.items():
        verdict, text = figures.verdict(difference), number(difference.value, digits, "+")
        legend[verdict] = _point(panels[1], row, difference, text, _VERDICT_COLOURS[verdict])
    labels = [f"{system} (baseline)" if differences and system == baseline else system for system in systems]
    for axes in panels:
        axes.set(yticks=range(len(systems)), ylim=(len(systems) - 0.5, -0.5))
        axes.set_yticklabels(labels if axes is panels[0] else [])
    way = f"{'Higher' if figures.measure.higher_is_better else 'Lower'} is better"
    figure.suptitle(figures.title, fontweight="bold")
    panels[0].set_xlabel(f"Mean over {figures.results.extent}. {way}")
    caption = f"{figures.title}: each system's mean over {figures.results.extent}"
    if differences:
        panels[1].axvline(0, color="0.15", linewidth=0.8)
        panels[1].set_xlabel(f"Paired difference from {baseline}")
        caption += f", and its paired difference from {baseline}"
    verdicts = {verdict: legend[verdict] for verdict in _VERDICT_COLOURS if verdict in legend}
    return _finish(figure, f"{caption}. Lines are 95% intervals.", verdicts)


def bars(shown: Sequence[Figures], pools: Mapping[str, Pool], label: str, caption: str) -> Plot:
    is_crowded = len(pools) * max(len(figures.systems) for figures in shown) > 40
    (figure, panels), legend = _panels(len(shown), across=1 if is_crowded else 2), {}
    for axes, figures in zip(panels, shown, strict=True):
        width = 0.8 / len(figures.systems)
        for place, system in enumerate(figures.systems):
            places = np.arange(len(pools)) + (place + 0.5) * width - 0.4
            values = [figures.value(system, pool) for pool in pools.values()]
            legend[system] = axes.bar(places, values, width, color=_colour(figures.results, system))[0]
        axes.set_xticks(range(len(pools)), list(pools), rotation=90 if len("".join(pools)) > 80 else 0)
        axes.set(xlabel=label, title=figures.title)
        axes.grid(axis="x", visible=False)
    return _finish(figure, caption, legend)


def by_snr(shown: Sequence[Figures], pools: Mapping[float, Pool], caption: str) -> Plot:
    (figure, panels), legend = _panels(len(shown)), {}
    for axes, figures in zip(panels, shown, strict=True):
        for system in figures.systems:
            marker, colour = (
                _MARKERS[figures.results.systems.index(system) % len(_MARKERS)],
                _colour(figures.results, system),
            )
            values = [figures.value(system, pool) for pool in pools.values()]
            [legend[system]] = axes.plot(list(pools), values, marker=marker, markersize=4, color=colour)
        axes.set(xticks=list(pools), xlabel="SNR of the input (dB)", title=figures.title.replace(", ", ",\n", 1))
    return _finish(figure, caption, legend)


def iterations(rates: pd.DataFrame, caption: str) -> Plot:
    """`rates` has a row for each line, and a column for each count of iterations."""
    figure, (axes,) = _panels(1)
    legend = {", ".join(words): axes.plot(row.dropna(), marker="o")[0] for words, row in rates.iterrows()}
    axes.set(xticks=list(rates.columns), xlabel="Iterations", ylabel="Word error rate (%)")
    return _finish(figure, caption, legend)


def segment_lengths(searches: dict[str, Searches], where: str) -> Plot:
    (figure, panels), legend = _panels(len(searches), 3.4 if len(searches) <= _MAX_PANELS else 2.2), {}
    most = max(len(found.lengths) for found in searches.values())
    for axes, (system, found) in zip(panels, searches.items(), strict=True):
        shares = 100 * found.lengths / found.lengths.sum(axis=1, keepdims=True)
        for count, share in enumerate(shares):
            colour = matplotlib.colormaps["viridis"](0.9 * count / max(most - 1, 1))
            [legend[f"iteration {count + 1}"]] = axes.plot(share, marker=".", color=colour)
        first, last = (shares @ np.arange(shares.shape[1]) / 100)[[0, -1]]
        axes.set_title(f"{system}\nmean length from {first:.1f} to {last:.1f}")
        axes.set(xlabel="Length of the match (frames)", ylabel="Share of frames (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        f"Lengths of the matched segments in {where}, as in the LMS paper's Figure 6. "
        "An utterance that stopped early counts with its last iteration."
    )
    return _finish(figure, caption, legend)


def tracked_noise(results: Results, track: NoiseTrack) -> Plot:
    figure, (axes,) = _panels(1)
    legend = {"input minus reference": axes.plot(track.times, track.true_db, color="0.6", linewidth=0.8)[0]}
    for system, (times, decibels) in track.estimates.items():
        [legend[system]] = axes.plot(times, decibels, color=_colour(results, system))
    axes.set(xlabel="Time (s)", ylabel="Noise power (dB)")
    caption = (
        f"The noise of the first listening example in the mel band at {track.hertz:.0f} Hz, and its estimate "
        "after the last iteration, as in the LMS paper's Figure 2."
    )
    return _finish(figure, caption, legend)
