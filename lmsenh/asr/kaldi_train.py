"""The Kaldi commands that train monophone and triphone GMM-HMMs and build their graph.

They run in a folder that holds lang/ and, for each shard N, N.feats with its transcripts N.text, and N.short, the
transcripts that the monophones learn from. Statistics are summed in the order of the shards, so that the model does
not depend on how many jobs there are.
"""

from collections.abc import Callable, Iterable, Sequence

from lmsenh.asr.features import DIMENSION
from lmsenh.asr.kaldi_lang import NOISE, SILENCE

Run = Callable[[str, Iterable[str]], None]
"""Run shell tasks that do not depend on each other. The first argument names their logs."""

MAP_WEIGHT = 10  # in frames: how strongly a speaker's Gaussians keep to the shared ones
SPEAKER_PASSES = 3
_ALIGN = "gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"


def default_size(frames: int, leaves: int, gaussians: int) -> tuple[int, int]:
    """Leaves and Gaussians, where 0 asks for the usual: 300 and 2,700 for 40 min, 2,000 and 18,000 for 15 h."""
    leaves = leaves or max(round(300 * (frames / 240_000) ** 0.6), 150)
    return leaves, gaussians or 9 * leaves


def rounds(passes: int, adapts: bool) -> int:
    """How often the functions below call `run`."""
    return 6 + 4 * passes + adapts


def compile_lang(run: Run, fixed_grammar: bool) -> None:
    grammar = "fstcompile lang/G.txt"
    if not fixed_grammar:
        grammar = "arpa2fst '--disambig-symbol=#0' --read-symbol-table=lang/words.txt lang/lm.arpa -"
    lexicon = "fstcompile lang/L.txt | fstarcsort --sort_type=olabel - lang/L.fst"
    run("lang", [f"{lexicon}\n{grammar} | fstarcsort --sort_type=ilabel - lang/G.fst"])


def train_monophones(run: Run, shards: Sequence[int], gaussians: int, passes: int) -> None:
    """From a flat start and evenly spread frames to mono.mdl."""
    run("mono_subset", (f"subset-feats --include={n}.short ark:{n}.feats ark:{n}.short.feats" for n in shards))
    start = f"gmm-init-mono --train-feats=ark:{shards[0]}.short.feats lang/topo {DIMENSION} mono.mdl mono.tree"
    run("mono_start", [start])
    for number in range(passes):
        tasks = []
        for n in shards:
            features = f"ark,s,cs:{n}.short.feats"
            task = []
            if number == 0:
                task.append(_graphs("mono.tree", "mono.mdl", f"{n}.short", n))
                task.append(f"align-equal-compiled ark:{n}.graphs {features} ark:{n}.ali")
            elif number < passes / 2 or number % 2 == 0:
                task.append(f"{_ALIGN} mono.mdl ark:{n}.graphs {features} ark:{n}.ali")
            tasks.append("\n".join([*task, f"gmm-acc-stats-ali mono.mdl {features} ark:{n}.ali {n}.acc"]))
        run(f"mono_pass{number}", tasks)
        run(f"mono_update{number}", [_update("mono.mdl", shards, _growth(0, gaussians, number, passes))])


def train_triphones(run: Run, shards: Sequence[int], leaves: int, gaussians: int, passes: int) -> None:
    """From mono.mdl to tree and final.mdl."""
    tree_stats = (
        f"{_graphs('mono.tree', 'mono.mdl', f'{n}.text', n)}\n"
        f"{_ALIGN} mono.mdl ark:{n}.graphs ark,s,cs:{n}.feats ark:{n}.mono.ali\n"
        f"acc-tree-stats --ci-phones={SILENCE}:{NOISE} mono.mdl ark:{n}.feats ark:{n}.mono.ali {n}.acc"
        for n in shards
    )
    run("tree_stats", tree_stats)
    tree = [
        f"sum-tree-stats tree.acc {_statistics(shards)}",
        "cluster-phones tree.acc lang/sets.int questions.int",
        "compile-questions lang/topo questions.int questions",
        f"build-tree --max-leaves={leaves} tree.acc lang/roots.int questions lang/topo tree",
        "gmm-init-model tree tree.acc lang/topo final.mdl",
    ]
    run("tree", ["\n".join(tree)])
    for number in range(passes):
        tasks = []
        for n in shards:
            task = []
            if number == 0:
                task.append(f"convert-ali mono.mdl final.mdl tree ark:{n}.mono.ali ark:{n}.ali")
                task.append(_graphs("tree", "final.mdl", f"{n}.text", n))
            elif number in (passes // 4, passes // 2, 3 * passes // 4):
                task.append(f"{_ALIGN} final.mdl ark:{n}.graphs ark,s,cs:{n}.feats ark:{n}.ali")
            tasks.append("\n".join([*task, f"gmm-acc-stats-ali final.mdl ark:{n}.feats ark:{n}.ali {n}.acc"]))
        run(f"tri_pass{number}", tasks)
        run(f"tri_update{number}", [_update("final.mdl", shards, _growth(leaves, gaussians, number, passes))])


def adapt_to_speakers(run: Run, models: dict[str, Sequence[int]]) -> None:
    """Make each named model from final.mdl and one speaker's shards, by MAP re-estimation. All share one graph."""
    tasks = []
    for model, shards in models.items():
        one_pass = [
            *(f"gmm-acc-stats-ali {model} ark:{n}.feats ark:{n}.ali {n}.acc" for n in shards),
            f"gmm-sum-accs - {_statistics(shards)}"
            f" | gmm-ismooth-stats --smooth-from-model --tau={MAP_WEIGHT} final.mdl - -"
            f" | gmm-est --update-flags=mvw --min-gaussian-occupancy=0 --remove-low-count-gaussians=false"
            f" final.mdl - {model}",
        ]
        tasks.append("\n".join([f"cp final.mdl {model}", *one_pass * SPEAKER_PASSES]))
    run("speakers", tasks)


def make_graph(run: Run) -> None:
    options = "--read-disambig-syms=lang/disambig.int --self-loop-scale=0.1"
    run("graph", [f"compile-graph {options} tree final.mdl lang/L.fst lang/G.fst HCLG.fst"])


def _graphs(tree: str, model: str, text: str, shard: int) -> str:
    options = "--read-disambig-syms=lang/disambig.int"
    return f"compile-train-graphs {options} {tree} {model} lang/L.fst ark:{text} ark:{shard}.graphs"


def _statistics(shards: Sequence[int]) -> str:
    return " ".join(f"{n}.acc" for n in shards)


def _update(model: str, shards: Sequence[int], gaussians: int) -> str:
    estimate = f"gmm-est --mix-up={gaussians} --power=0.25 {model} - next.mdl"
    return f"gmm-sum-accs - {_statistics(shards)} | {estimate}\nmv next.mdl {model}"


def _growth(first: int, last: int, number: int, passes: int) -> int:
    """The Gaussians after a pass. They grow evenly over the first three quarters of the passes."""
    return round(first + (last - first) * min(1, (number + 1) / (0.75 * passes)))
