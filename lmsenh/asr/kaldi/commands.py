"""The rounds of Kaldi commands that train monophone and triphone GMM-HMMs and build their graph.

They run in a folder that holds lang/ and, for each shard N, N.feats with its transcripts N.text, and N.short, the
transcripts that the monophones learn from. Only the alignment of all the speech is costly enough to have a part for
each shard. Statistics are summed in the order of the shards, so that the model does not depend on the jobs.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lmsenh.asr.kaldi.lang import NOISE, SILENCE
from lmsenh.asr.kaldi.rounds import Round

MAP_WEIGHT = 10  # MAP adaptation's tau: the weight of the shared Gaussians, in frames
SPEAKER_PASSES = 3
LDA_DIMENSION = 40
_ALIGN = "gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=60"
_STORED = "cat {n}.feats"
_PRUNE = "--rand-prune=4"  # as in Kaldi's recipes, a quarter of the frames give LDA's and MLLT's statistics
_DISAMBIGUATION = "--read-disambig-syms=lang/disambig.int"


class Triphones(NamedTuple):
    """A trained model, with the features and the last alignment that it was trained on."""

    model: str
    features: str  # a command that prints the archive of shard {n}
    aligned: str

    @classmethod
    def on_deltas(cls, passes: int) -> "Triphones":
        return cls(f"tri{passes}.mdl", _STORED, f"tri{_realignments(passes)[-1]}")

    @classmethod
    def on_lda(cls, cepstra: int, passes: int) -> "Triphones":
        return cls(f"lda{passes}.mdl", _projected(cepstra, "final.mat"), "lda")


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
        statistics = _statistics(model, shards, "cat {n}.short.feats", aligned)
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
        statistics = _statistics(model, shards, _STORED, aligned)
        size = _growth(leaves, gaussians, number, passes)
        yield _one_part(f"tri_pass{number}", _update(statistics, model, size, f"tri{number + 1}.mdl"))


def train_lda(shards: Sequence[int], cepstra: int, leaves: int, gaussians: int, passes: int) -> Iterator[Round]:
    """Train the same tree anew on an LDA of nine spliced frames, which MLLT rotates in the first half of the passes.

    The transform is final.mat. The last triphones give the alignment.
    """
    last, has_graphs = f"tri{passes}.mdl", len(_realignments(passes)) > 1
    yield Round("lda_align", [_realign(last, n, "lda", has_graphs) for n in shards])

    def summed(program: str, features: str) -> str:
        """The shards' statistics, each read from a pipe. Silence has no part in the transforms."""
        speech = f"ali-to-post ark:{{n}}.lda.ali ark:- | weight-silence-post 0 {SILENCE} {last} ark:- ark:- |"
        return " ".join(f"\"{features} | {program} ark:- 'ark:{speech}' - |\"".format(n=n) for n in shards)

    matrix, features = "lda0.mat", _projected(cepstra, "$new/lda0.mat")
    tree_statistics = f'"{features} | acc-tree-stats --ci-phones={SILENCE}:{NOISE} {last} ark:- ark:{{n}}.lda.ali - |"'
    yield _one_part(
        "lda_start",
        f"est-lda --dim={LDA_DIMENSION} $new/{matrix} {summed(f'acc-lda {_PRUNE} {last}', _spliced(cepstra))}",
        f"sum-tree-stats - {' '.join(tree_statistics.format(n=n) for n in shards)}"
        " | gmm-init-model tree - lang/topo $new/lda0.mdl",
    )
    for number in range(passes):
        model = f"lda{number}.mdl"
        if number % 2 and number <= passes / 2:
            statistics = summed(f"gmm-acc-mllt {_PRUNE} {model}", _projected(cepstra, matrix))
            yield _one_part(
                f"mllt{number}",
                f"est-mllt $new/mllt{number}.mat {statistics}",
                f"gmm-transform-means $new/mllt{number}.mat {model} $new/mllt{number}.mdl",
                f"compose-transforms $new/mllt{number}.mat {matrix} $new/lda{number}.mat",
            )
            model, matrix = f"mllt{number}.mdl", f"lda{number}.mat"
        statistics = _statistics(model, shards, _projected(cepstra, matrix), "lda")
        size = _growth(leaves, gaussians, number, passes)
        yield _one_part(f"lda_pass{number}", _update(statistics, model, size, f"lda{number + 1}.mdl"))
    yield _one_part("lda_end", f"cp {matrix} $new/final.mat")


def adapt_to_speakers(models: Mapping[str, Sequence[int]], shared: Triphones) -> Iterator[Round]:
    """Make each named model from the shared one and one speaker's shards, by MAP re-estimation."""
    for model, shards in models.items():
        one_pass = (
            f"{_statistics(f'$new/{model}', shards, shared.features, shared.aligned)}"
            f" | gmm-ismooth-stats --smooth-from-model --tau={MAP_WEIGHT} {shared.model} - -"
            f" | gmm-est --update-flags=mvw --min-gaussian-occupancy=0 --remove-low-count-gaussians=false"
            f" {shared.model} - $new/{model}"
        )
        yield _one_part(model.removesuffix(".mdl"), f"cp {shared.model} $new/{model}", *[one_pass] * SPEAKER_PASSES)


def make_graph(model: str) -> Round:
    """Make final.mdl and HCLG.fst. The speakers' models share the graph."""
    return _one_part(
        "graph",
        f"cp {model} $new/final.mdl",
        f"compile-graph {_DISAMBIGUATION} --self-loop-scale=0.1 tree $new/final.mdl L.fst G.fst $new/HCLG.fst",
    )


def _spliced(cepstra: int) -> str:
    return f"select-feats 0-{cepstra - 1} ark:{{n}}.feats ark:- | splice-feats ark:- ark:-"


def _projected(cepstra: int, matrix: str) -> str:
    return f"{_spliced(cepstra)} | transform-feats {matrix} ark:- ark:-"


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
    pipes = (f'"{features.format(n=n)} | gmm-acc-stats-ali {model} ark:- ark:{n}.{aligned}.ali - |"' for n in shards)
    return f"gmm-sum-accs - {' '.join(pipes)}"


def _update(statistics: str, model: str, gaussians: int, updated: str) -> str:
    return f"{statistics} | gmm-est --mix-up={gaussians} --power=0.25 {model} - $new/{updated}"


def _growth(first: int, last: int, number: int, passes: int) -> int:
    """The Gaussians after a pass. They grow evenly over the first three quarters of the passes."""
    return round(first + (last - first) * min(1, (number + 1) / (0.75 * passes)))
