"""The best path of a Kaldi lattice under many weights. `lattice-best-path` would take a process for each."""

from graphlib import TopologicalSorter
from typing import NamedTuple

_END = -1  # the state that follows every final state


class Arc(NamedTuple):
    source: int
    word: int  # 0 for none
    graph_cost: float
    acoustic_cost: float


class Lattice:
    def __init__(self, text: str) -> None:
        """`text` is an archive of one compact lattice in text form.

        After the key, a line is `source target word weight`, or `state weight` for a final state, and the first
        starts at the start state. A weight is `graph,acoustic,alignment`, and may be left out if it is zero.
        """
        lines = [line.split() for line in text.strip().splitlines()[1:]]
        self._start = int(lines[0][0])
        self._arcs_into: dict[int, list[Arc]] = {}
        for source, *rest in lines:
            target, word, *weight = rest if len(rest) > 1 else [str(_END), "0", *rest]
            graph, acoustic = map(float, weight[0].split(",")[:2]) if weight else (0.0, 0.0)
            self._arcs_into.setdefault(int(target), []).append(Arc(int(source), int(word), graph, acoustic))
        sources = {state: [arc.source for arc in arcs] for state, arcs in self._arcs_into.items()}
        self._order = [state for state in TopologicalSorter(sources).static_order() if state != self._start]

    def best_path(self, lm_weight: float, penalty: float) -> tuple[int, ...]:
        """The words with the least graph cost + acoustic cost / lm_weight + penalty * number of words."""
        best: dict[int, tuple[float, tuple[int, ...]]] = {self._start: (0.0, ())}
        for state in self._order:
            paths = []
            for arc in self._arcs_into[state]:
                cost, words = best[arc.source]
                cost += arc.graph_cost + arc.acoustic_cost / lm_weight
                paths.append((cost + penalty, (*words, arc.word)) if arc.word else (cost, words))
            best[state] = min(paths)
        return best[_END][1]
