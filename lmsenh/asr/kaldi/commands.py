"""The rounds of Kaldi commands that train monophone and triphone GMM-HMMs and build their graph.

They run in a folder that holds lang/ and, for each shard N, N.feats with its transcripts N.text, and N.short, the
transcripts that the monophones learn from. Only the alignment of all the speech is costly enough to have a part for
each shard. Statistics are summed in the order of the shards, so that the model does not depend on the jobs.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from lmsenh.asr.kaldi.lang import NOISE, SILENCE
from lmsenh.asr.kaldi.rounds import Round

MAP_WEIGHT = 10  # MAP adaptation's tau: the weight of the shared Gaussians, in frames
SPEAKER_PASSES = 3
_ALIGN = "gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"
_DISAMBIGUATION = "--read-disambig-syms=lang/disambig.int"


def default_size(frames: int, leaves: int, gaussians: int) -> tuple[int, int]:
    """Leaves and Gaussians, where 0 asks for the usual: 300 and 2,700 for 40 min, 2,000 and 18,000 for 15 h."""
    leaves = leaves or max(round(300 * (frames / 240_000) ** 0.6), 150)
    return leaves, gaussians or 9 * leaves


def compile_lang(fixed_grammar: bool) -> Round:
    """Compile lang/ into L.fst and G.fst."""
    grammar = "fstcompile lang/G.txt"
    if not fixed_grammar:
        grammar = "arpa2fst '--disambig-symbol=#0' --read-symbol-table=lang/words.txt lang/lm.arpa -"
    return _one_part(
        "lang",
        "fstcompile lang/L.txt | fstarcsort --sort_type=olabel - $new/L.fst",
        f"{grammar} | fstarcsort --sort_type=ilabel - $new/G.fst",
    )


def train_monophones(shards: Sequence[int], dimension: int, gaussians: int, passes: int) -> Iterator[Round]:
    """Train monophones from a flat start and equal alignment. monoP.mdl is the model after P passes."""
    yield _one_part(
        "mono_start",
        *(f"subset-feats --include={n}.short ark:{n}.feats ark:$new/{n}.short.feats" for n in shards),
        f"gmm-init-mono --train-feats=ark:$new/{shards[0]}.short.feats lang/topo {dimension}"
        " $new/mono0.mdl $new/mono.tree",
        *(f"{_graphs('$new/mono.tree', '$new/mono0.mdl', f'{n}.short')} ark:$new/{n}.short.graphs" for n in shards),
    )
    for number in range(passes):
        model = f"mono{number}.mdl"
        if number < passes / 2 or number % 2 == 0:
            aligned, align = f"mono{number}", f"{_ALIGN} {model}" if number else "align-equal-compiled"
            yield _one_part(
                f"mono_align{number}",
                *(f"{align} ark:{n}.short.graphs ark,s,cs:{n}.short.feats ark:$new/{n}.{aligned}.ali" for n in shards),
            )
        statistics = _statistics(model, shards, "short.feats", aligned)
        size = _growth(0, gaussians, number, passes)
        yield _one_part(f"mono_pass{number}", _update(statistics, model, size, f"mono{number + 1}.mdl"))


def train_triphones(shards: Sequence[int], leaves: int, gaussians: int, passes: int) -> Iterator[Round]:
    """Build the tree and train triphones from the last monophones. triP.mdl is the model after P passes."""
    mono = f"mono{passes}.mdl"
    tree_statistics = [
        f"{_graphs('mono.tree', mono, f'{n}.text')} ark:-"
        f" | {_ALIGN} {mono} ark:- ark,s,cs:{n}.feats ark:$new/{n}.mono.ali\n"
        f"acc-tree-stats --ci-phones={SILENCE}:{NOISE} {mono} ark:{n}.feats ark:$new/{n}.mono.ali $new/{n}.tree.acc"
        for n in shards
    ]
    yield Round("tree_align", tree_statistics)
    yield _one_part(
        "tree",
        f"sum-tree-stats $new/tree.acc {' '.join(f'{n}.tree.acc' for n in shards)}",
        "cluster-phones $new/tree.acc lang/sets.int $new/questions.int",
        "compile-questions lang/topo $new/questions.int $new/questions",
        f"build-tree --max-leaves={leaves} $new/tree.acc lang/roots.int $new/questions lang/topo $new/tree",
        "gmm-init-model $new/tree $new/tree.acc lang/topo $new/tri0.mdl",
        *(f"convert-ali {mono} $new/tri0.mdl $new/tree ark:{n}.mono.ali ark:$new/{n}.tri0.ali" for n in shards),
    )
    aligned = "tri0"
    for number in range(passes):
        model = f"tri{number}.mdl"
        if number in _realignments(passes)[1:]:
            has_graphs, aligned = aligned != "tri0", f"tri{number}"
            yield Round(f"tri_align{number}", [_realign(model, n, aligned, has_graphs) for n in shards])
        statistics = _statistics(model, shards, "feats", aligned)
        size = _growth(leaves, gaussians, number, passes)
        yield _one_part(f"tri_pass{number}", _update(statistics, model, size, f"tri{number + 1}.mdl"))


def adapt_to_speakers(models: Mapping[str, Sequence[int]], passes: int) -> Iterator[Round]:
    """Make each named model from the last triphones and one speaker's shards, by MAP re-estimation."""
    shared, aligned = f"tri{passes}.mdl", f"tri{_realignments(passes)[-1]}"
    for model, shards in models.items():
        one_pass = (
            f"{_statistics(f'$new/{model}', shards, 'feats', aligned)}"
            f" | gmm-ismooth-stats --smooth-from-model --tau={MAP_WEIGHT} {shared} - -"
            f" | gmm-est --update-flags=mvw --min-gaussian-occupancy=0 --remove-low-count-gaussians=false"
            f" {shared} - $new/{model}"
        )
        yield _one_part(model.removesuffix(".mdl"), f"cp {shared} $new/{model}", *[one_pass] * SPEAKER_PASSES)


def make_graph(passes: int) -> Round:
    """Make final.mdl and HCLG.fst from the last triphones. The speakers' models share the graph."""
    return _one_part(
        "graph",
        f"cp tri{passes}.mdl $new/final.mdl",
        f"compile-graph {_DISAMBIGUATION} --self-loop-scale=0.1 tree $new/final.mdl L.fst G.fst $new/HCLG.fst",
    )


def _one_part(name: str, *commands: str) -> Round:
    return Round(name, ["\n".join(commands)])


def _realignments(passes: int) -> list[int]:
    """The passes of the triphones that start with a new alignment. That of pass 0 is the monophones'."""
    return sorted({quarter * passes // 4 for quarter in range(4)})


def _graphs(tree: str, model: str, text: str) -> str:
    return f"compile-train-graphs {_DISAMBIGUATION} {tree} {model} L.fst ark:{text}"


def _realign(model: str, n: int, aligned: str, has_graphs: bool) -> str:
    """The first alignment with triphones also compiles the shard's graphs."""
    graphs = f"ark:{n}.graphs" if has_graphs else f"ark:$new/{n}.graphs"
    align = f"{_ALIGN} {model} {graphs} ark,s,cs:{n}.feats ark:$new/{n}.{aligned}.ali"
    return align if has_graphs else f"{_graphs('tree', model, f'{n}.text')} {graphs}\n{align}"


def _statistics(model: str, shards: Iterable[int], features: str, aligned: str) -> str:
    """A command that prints the sum of the shards' statistics, each of which it reads from a pipe."""
    pipes = (f'"gmm-acc-stats-ali {model} ark:{n}.{features} ark:{n}.{aligned}.ali - |"' for n in shards)
    return f"gmm-sum-accs - {' '.join(pipes)}"


def _update(statistics: str, model: str, gaussians: int, updated: str) -> str:
    return f"{statistics} | gmm-est --mix-up={gaussians} --power=0.25 {model} - $new/{updated}"


def _growth(first: int, last: int, number: int, passes: int) -> int:
    """The Gaussians after a pass. They grow evenly over the first three quarters of the passes."""
    return round(first + (last - first) * min(1, (number + 1) / (0.75 * passes)))
