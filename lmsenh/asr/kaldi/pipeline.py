"""The commands that take one utterance to a lattice with a user's model, as Kaldi's decoding scripts do.

They run in a folder that holds in.wav or its features, and pass archives by name. No shell reads them.
"""

import io
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import kaldiio
import numpy as np

from lmsenh.asr.kaldi.layout import EXTRACTOR_FILES, FEATURE_KINDS, Layout, options_in
from lmsenh.asr.recogniser import SUMMARY, Summary
from lmsenh.dsp import kaldi_options
from lmsenh.dsp.kaldi_mfcc import CEPSTRA
from lmsenh.errors import InputError
from lmsenh.io.audio.files import write_audio
from lmsenh.runtime.processes import end_of

Commands = list[list[str]]
_IVECTOR_PERIOD = 10  # frames
_SHORTEST = 0.05  # seconds: less may hold no frame
_NO_PATH = b"Done 0 utterances, failed for 1"


@dataclass(frozen=True)
class Pipeline:
    """A decoding pipeline, which is stored as JSON in recogniser.json."""

    description: str
    rate: int
    extraction: Commands  # from in.wav to the archive `stored`, which is what a feats.scp holds
    stored_size: int  # its values a frame
    front_end: str  # the same in the form of `kaldi_options`, or empty
    features: Commands  # from there to the archive `feats`, and `ivectors` if the model takes them
    splicing: list[str]  # the i-vector extractor's, which reads them from splice.conf
    decoder: list[str]  # with its options, but not those of the search
    model: str
    graph: str
    acoustic_scale: float  # of the search
    lattice_scale: int  # a chain model's acoustic scores are multiplied by 10, so that the usual LM weights serve
    first_model: str  # for a model with speaker adaptation: that of the first pass
    silence: str  # its silence phones, as 1:2:3

    def lattice(self, speech: np.ndarray, beam: int, max_active: int) -> str:
        """Decode (samples,) audio or (frames, stored_size) features into a lattice archive in text form.

        It is empty if the utterance has no frame, or no path.
        """
        is_audio = speech.ndim == 1
        search = [f"--beam={beam}", f"--max-active={max_active}", "--lattice-beam=6", "--allow-partial=true"]
        decode, graph = [*self.decoder, f"--acoustic-scale={self.acoustic_scale}", *search], f"{self.graph}/HCLG.fst"
        commands, features = [*self.extraction * is_audio, *self.features], "ark:feats"
        if self.first_model:
            first = self.first_model
            commands += [
                [*decode, first, graph, features, "ark:first"],
                ["lattice-to-post", f"--acoustic-scale={self.acoustic_scale}", "ark:first", "ark:post"],
                ["weight-silence-post", "0.01", self.silence, first, "ark:post", "ark:speech"],
                ["gmm-post-to-gpost", first, features, "ark:speech", "ark:gpost"],
                ["gmm-est-fmllr-gpost", self.model, features, "ark:gpost", "ark:fmllr"],
                ["transform-feats", "ark:fmllr", features, features := "ark:adapted"],
            ]
        commands.append([*decode, self.model, graph, features, "ark,t:lattice"])
        with _scratch(speech, self.rate, self.splicing) as folder:
            is_found = len(speech) > _SHORTEST * self.rate * is_audio and run(commands, folder)
            return (folder / "lattice").read_text() if is_found else ""


def run(commands: Commands, folder: Path) -> bool:
    """Run the commands. Returns False if a decoder found no path."""
    for command in commands:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder)
        if result.returncode and _NO_PATH not in result.stderr:
            errors = b"\n".join(re.findall(rb"(?m)^(?:ERROR|WARNING|ASSERTION_FAILED).*", result.stderr)[:3])
            raise InputError(f"{command[0]} failed: {end_of(io.BytesIO(errors or result.stderr))}")
        if result.returncode:
            return False
    return True


@contextmanager
def _scratch(speech: np.ndarray, rate: int, splicing: list[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        if speech.ndim == 1:
            write_audio(Path(name, "in.wav"), speech, rate)
        else:
            kaldiio.save_ark(f"{name}/stored", {"utterance": speech.astype(np.float32)})
        Path(name, "wav.scp").write_text("utterance in.wav\n")
        Path(name, "spk2utt").write_text("utterance utterance\n")
        Path(name, "splice.conf").write_text("".join(f"{option}\n" for option in splicing))
        yield Path(name)


class _FrontEnd(NamedTuple):
    name: str
    kind: str  # one of FEATURE_KINDS
    options: list[str]
    pitch: list[str] | None = None  # the options of its pitch features, if it has any

    @property
    def rate(self) -> int:
        return round(float(_values(self.options).get("sample-frequency") or 16000))

    @property
    def commands(self) -> Commands:
        compute = [f"compute-{self.kind}-feats", *self.options, "scp:wav.scp"]
        if self.pitch is None:
            return [[*compute, "ark:stored"]]
        return [
            [*compute, "ark:spectral"],
            ["compute-kaldi-pitch-feats", *self.pitch, "scp:wav.scp", "ark:pitch"],
            ["process-kaldi-pitch-feats", "ark:pitch", "ark:voicing"],
            ["paste-feats", "--length-tolerance=2", "ark:spectral", "ark:voicing", "ark:stored"],
        ]

    @property
    def text(self) -> str:
        with suppress(InputError):  # PLP, or an option that only Kaldi's own programs have
            if self.pitch is None:
                return kaldi_options.as_text(kaldi_options.from_options(self.kind, _values(self.options)))
        return ""


def fit(layout: Layout) -> Pipeline:
    """The pipeline whose features have the size that the model takes. It is an error if none has, or several."""
    model = layout.model / "final.mdl"
    is_nnet, size, ivector_size = _inputs_of(model)
    extractor = _extractor(layout) if ivector_size else None
    splicing = options_in(extractor / "splice_opts") if extractor else []
    fitting: dict[str, tuple[_FrontEnd, int, Commands]] = {}
    misfits = []
    for front in _front_ends(layout):
        try:
            spectral_size = _size(front._replace(pitch=None).commands, front.rate, splicing, "stored")
            stored_size = _size(front.commands, front.rate, splicing, "stored")
            commands = _features(layout.model, spectral_size, is_nnet, extractor)
            if (found := _size(front.commands + commands, front.rate, splicing, "feats")) != size:
                raise InputError(f"gives {found} values a frame")
            fitting.setdefault(repr([front.kind, sorted(front.options), front.pitch]), (front, stored_size, commands))
        except InputError as error:
            misfits.append(f"\n  {front.name}: {error}")
    if len(fitting) != 1:
        several = f"; {' and '.join(one.name for one, *_ in fitting.values())} would each do"
        raise InputError(
            f"{model} takes {size} values a frame{several if fitting else ', and no feature config gives those'}. Put "
            f"the one that it was trained with in {layout.model / 'conf'}, as mfcc.conf, fbank.conf or plp.conf"
            + "".join(misfits)
            * (not fitting)
        )
    ((front, stored_size, commands),) = fitting.values()
    decoder, first_model, silence = ["gmm-latgen-faster"], "", ""
    kind, is_chain = "GMM", False
    if is_nnet:
        factor = _subsampling(layout.model)
        is_chain = factor is not None and (factor > 1 or (layout.model / "den.fst").exists())
        kind = f"{'chain' if is_chain else 'nnet3'} model{' with i-vectors' if extractor else ''}"
        decoder = ["nnet3-latgen-faster", f"--frame-subsampling-factor={factor or 1}"]
        decoder += ["--online-ivectors=ark:ivectors", f"--online-ivector-period={_IVECTOR_PERIOD}"] * bool(extractor)
    elif (layout.model / "final.alimdl").is_file():
        kind, first_model, silence = "GMM with fMLLR", str(layout.model / "final.alimdl"), _silence(layout.graph)
    graph = "" if layout.graph == layout.model else f"/{layout.graph.name}"
    description = f"Kaldi {kind} {layout.model.name}{graph}, features of {front.name}"
    scales = (1.0, 10) if is_chain else (0.1 if is_nnet else 0.083333, 1)
    places = str(model), str(layout.graph)
    source = front.rate, front.commands, stored_size, front.text
    return Pipeline(description, *source, commands, splicing, decoder, *places, *scales, first_model, silence)


def _inputs_of(model: Path) -> tuple[bool, int, int]:
    """Whether it is an nnet3 model, and the sizes of its features and i-vectors."""
    for program, label in (("gmm-info", "feature dimension"), ("nnet3-am-info", "input-dim:")):
        text = subprocess.run([program, model], stdin=subprocess.DEVNULL, capture_output=True).stdout.decode()
        if size := re.search(rf"(?m)^{label} (\d+)", text):
            ivectors = re.search(r"(?m)^ivector-dim: (\d+)", text)
            return program != "gmm-info", int(size[1]), int(ivectors[1]) if ivectors else 0
    raise InputError(f"{model}: is neither a GMM nor an nnet3 acoustic model")


def _front_ends(layout: Layout) -> Iterator[_FrontEnd]:
    if (layout.model / SUMMARY).is_file():  # trained by stage 5
        yield _FrontEnd("lmsenh's MFCCs", "mfcc", ["--use-energy=false"])
        return
    for config, with_pitch in product(layout.configs, (False, True)):
        kind, pitch = next(filter(config.name.startswith, FEATURE_KINDS)), config.with_name("pitch.conf")
        if not with_pitch:
            yield _FrontEnd(config.name, kind, options_in(config))
        elif pitch.is_file():
            yield _FrontEnd(f"{config.name} with pitch.conf", kind, options_in(config), options_in(pitch))


def _features(model: Path, spectral_size: int, is_nnet: bool, extractor: Path | None) -> Commands:
    commands, raw = [], "ark:stored"
    if (model / SUMMARY).is_file() and not Summary.read(model).c0:
        commands.append(["select-feats", f"1-{CEPSTRA - 1}", raw, raw := "ark:no_c0"])
    if extractor:  # it takes no pitch
        commands.append(["select-feats", f"0-{spectral_size - 1}", raw, "ark:no_pitch"])
        commands.append(_ivector_command(extractor, "ark:no_pitch"))
    cmvn, normalised = options_in(model / "cmvn_opts"), "ark:feats" if is_nnet else "ark:normalised"
    if is_nnet and (model / "online_cmvn").exists():
        commands.append(["apply-cmvn-online", *cmvn, str(model / "global_cmvn.stats"), raw, normalised])
    elif is_nnet and not (model / "cmvn_opts").exists():
        commands.append(["copy-feats", raw, normalised])
    else:
        commands += [["compute-cmvn-stats", raw, "ark:cmvn"], ["apply-cmvn", *cmvn, "ark:cmvn", raw, normalised]]
    if is_nnet:
        return commands
    if not (model / "final.mat").is_file():
        return [*commands, ["add-deltas", *options_in(model / "delta_opts"), normalised, "ark:feats"]]
    splice = ["splice-feats", *options_in(model / "splice_opts"), normalised, "ark:spliced"]
    return [*commands, splice, ["transform-feats", str(model / "final.mat"), "ark:spliced", "ark:feats"]]


def _ivector_command(extractor: Path, features: str) -> list[str]:
    """The options that are not files are those of extract_ivectors_online.sh."""
    names = ("ivector-extractor", "diag-ubm", "lda-matrix", "global-cmvn-stats", "cmvn-config")
    files = [f"--{name}={extractor / file}" for name, file in zip(names, EXTRACTOR_FILES, strict=False)]
    options = [f"--ivector-period={_IVECTOR_PERIOD}", "--num-gselect=5", "--min-post=0.025", "--posterior-scale=0.1"]
    options += ["--online-cmvn-iextractor=true"] * (extractor / "online_cmvn_iextractor").exists()
    return [
        "ivector-extract-online2",
        *files,
        *options,
        "--splice-config=splice.conf",
        "ark:spk2utt",
        features,
        "ark:ivectors",
    ]


def _extractor(layout: Layout) -> Path:
    if len(layout.extractors) != 1:
        raise InputError(
            f"{layout.model}: the model takes i-vectors, and {len(layout.extractors)} extractors lie near it. Link the "
            f"one that it was trained with as {layout.model / 'ivector_extractor'}"
        )
    if absent := [name for name in EXTRACTOR_FILES if not (layout.extractors[0] / name).is_file()]:
        raise InputError(f"{layout.extractors[0]}: has no {absent[0]}")
    return layout.extractors[0]


def _size(commands: Commands, rate: int, splicing: list[str], archive: str) -> int:
    """The values a frame in an archive that the commands write, on a second of noise."""
    with _scratch(np.random.default_rng(0).normal(0, 0.1, rate), rate, splicing) as folder:
        run(commands, folder)
        return next((matrix.shape[1] for _, matrix in kaldiio.load_ark(str(folder / archive))), 0)


def _values(options: Sequence[str]) -> dict[str, str]:
    pairs = (option[2:].partition("=") for option in options)
    return {name.replace("_", "-"): value for name, _, value in pairs}


def _subsampling(model: Path) -> int | None:
    for name, pattern in (("frame_subsampling_factor", r"(\d+)"), ("init/info.txt", r"frame_subsampling_factor (\d+)")):
        if (model / name).is_file() and (factor := re.search(pattern, (model / name).read_text())):
            return int(factor[1])
    return None


def _silence(graph: Path) -> str:
    path = graph / "phones/silence.csl"
    if not path.is_file() or not re.fullmatch(r"\d+(:\d+)*", phones := path.read_text().strip()):
        raise InputError(f"{path}: fMLLR needs this list of the silence phones, which utils/mkgraph.sh copies there")
    return phones
