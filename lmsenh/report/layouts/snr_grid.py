"""The tables of a grid of noises by SNRs."""

from collections.abc import Iterator, Mapping

import pandas as pd

from lmsenh.io.mixing.conditions import ALL
from lmsenh.protocols.conditions import Condition
from lmsenh.report import plots
from lmsenh.report.estimates import Figures
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.overview import main_figures
from lmsenh.report.results import Pool
from lmsenh.report.table import Table, figure, frame, mark_best


class SnrGrid(Layout):
    @staticmethod
    def can_show(condition: Condition) -> bool:
        return condition.has_one_snr if condition.noise else condition.name != ALL

    def snrs(self, noise: str = "") -> dict[float, Pool]:
        """The conditions at each SNR: those of one noise, or of all."""
        grid = [one for one in self.results.conditions if one.noise and noise in ("", one.noise)]
        return {snr: [one for one in grid if float(one.snr) == snr] for snr in sorted({float(one.snr) for one in grid})}

    def pools(self) -> Mapping[str, Pool]:
        others = {one.name: [one] for one in self.results.conditions if not one.noise}
        return others | {f"{snr:g} dB": pool for snr, pool in self.snrs().items()}

    def recognition_tables(self) -> list[Table]:
        return [table for figures in self.recognition for table in self._tables(figures)]

    def signal_tables(self) -> list[Table]:
        return [table for figures in self.signal for table in self._tables(figures)]

    def plots(self) -> Iterator[plots.Plot]:
        if self.snrs() and (figures := main_figures(self.results)):
            yield plots.by_snr([figures], self.snrs(), "The main result against SNR, over all noises.")
        else:
            yield from super().plots()

    def _tables(self, figures: Figures) -> Iterator[Table]:
        """The means over the noises, then the whole grid. Bold marks the best system in each noise and SNR."""
        yield self.by_pools(figures)
        levels, blocks = self.snrs(), []
        for noise in sorted({one.noise for one in self.results.conditions} - {""}):
            pools = [self.snrs(noise).get(snr, []) for snr in levels]
            pools.append([one for pool in pools for one in pool])
            rows = {
                (noise, system): [figure(figures.mean(system, pool), figures.measure) for pool in pools]
                for system in figures.systems
            }
            blocks.append(mark_best(frame(["Noise", "System"], [*(f"{snr:g} dB" for snr in levels), "Average"], rows)))
        if blocks:
            yield Table(f"{figures.measure.title}, by noise and SNR, {figures.set_name} set", pd.concat(blocks))
