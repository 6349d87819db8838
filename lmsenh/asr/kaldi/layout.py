"""Where the parts of a user's Kaldi model lie, by the conventions of Kaldi's recipes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.kaldi import feature_config

FEATURE_KINDS = ("mfcc", "fbank", "plp")
_BESIDE_MODEL = (
    *("final.mdl", "final.alimdl", "final.mat", "cmvn_opts", "splice_opts", "delta_opts"),
    *("frame_subsampling_factor", "init/info.txt", "online_cmvn", "global_cmvn.stats", "den.fst"),
)
EXTRACTOR_FILES = ("final.ie", "final.dubm", "final.mat", "global_cmvn.stats", "online_cmvn.conf", "splice_opts")
_LEVELS = 4  # exp/chain/tdnn/graph is that far below its recipe


@dataclass(frozen=True)
class Layout:
    model: Path  # the directory of final.mdl
    graph: Path  # that of HCLG.fst and words.txt
    configs: list[Path]  # of the features: all that lie in the nearest conf/
    extractors: list[Path]  # of i-vectors: those that the model may have been trained with

    @classmethod
    def find(cls, folder: Path) -> "Layout":
        """`folder` is the model's directory, or that of a graph in it."""
        folder = Path(os.path.abspath(folder.expanduser()))
        if not folder.is_dir():
            raise InputError(f"{folder}: no such directory")
        has_graph = (folder / "HCLG.fst").is_file()
        models = [place for place in (folder, *[folder.parent] * has_graph) if (place / "final.mdl").is_file()]
        if not models:
            raise InputError(f"{folder}: has no final.mdl; name a model's directory, such as exp/tri3, or its graph's")
        graphs = [folder] if has_graph else sorted(path.parent for path in folder.glob("*/HCLG.fst"))
        if len(graphs) > 1:
            raise InputError(f"{folder}: has {len(graphs)} graphs; name one of them, as in kaldi:{graphs[0]}")
        if not graphs or not (graphs[0] / "words.txt").is_file():
            raise InputError(f"{folder}: has no graph, which is an HCLG.fst with its words.txt; make or link one there")
        above = [models[0], *models[0].parents[:_LEVELS]]
        configs = next(filter(None, (_configs_in(place / "conf") for place in above)), [])
        return cls(models[0], graphs[0], configs, _extractors(models[0], above[1:3]))

    @property
    def files(self) -> list[Path]:
        """Every file that decoding may read."""
        paths = [
            *(self.model / name for name in _BESIDE_MODEL),
            *(self.graph / name for name in ("HCLG.fst", "words.txt", "phones/silence.csl")),
            *(path for config in self.configs for path in (config, config.with_name("pitch.conf"))),
            *(folder / name for folder in self.extractors for name in (*EXTRACTOR_FILES, "online_cmvn_iextractor")),
        ]
        return [path for path in dict.fromkeys(paths) if path.is_file()]


def options_in(path: Path) -> list[str]:
    """A missing file has none."""
    return feature_config.options_in(path) if path.is_file() else []


def _configs_in(folder: Path) -> list[Path]:
    return [path for kind in FEATURE_KINDS for path in sorted(folder.glob(f"{kind}*.conf"))]


def _extractors(model: Path, above: Iterable[Path]) -> list[Path]:
    """The model's own, or else those near it. Kaldi's scripts leave the same final.ie.id in both directories."""
    if (model / "ivector_extractor/final.ie").is_file():
        return [model / "ivector_extractor"]
    found = sorted(path.parent for place in above for path in place.glob("nnet*/extractor*/final.ie"))
    return [one for one in found if len({_identity(one), _identity(model)} - {None}) < 2]


def _identity(folder: Path) -> bytes | None:
    return (folder / "final.ie.id").read_bytes().strip() if (folder / "final.ie.id").is_file() else None
