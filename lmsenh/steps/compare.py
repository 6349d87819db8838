"""`lmsenh compare`: stages 3 to 7 of a recipe on the user's own recordings, in a directory with a recipe's layout."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lmsenh.asr.recogniser import Training
from lmsenh.asr.registry import recogniser_class
from lmsenh.asr.text import Normalisation, is_written
from lmsenh.errors import InputError
from lmsenh.io.atomic import write_text
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.io.sets.matching import matching_audio
from lmsenh.jobs.step import Step, Work
from lmsenh.measures.registry import default_measures, signal_measures
from lmsenh.protocols.registry import DEFAULT
from lmsenh.recipe.own import read_transcribed
from lmsenh.recipe.systems import TUNED, UNPROCESSED, audio_of
from lmsenh.report.recipe import Recipe
from lmsenh.report.results import WARNINGS, Results
from lmsenh.runtime.extras import lacking
from lmsenh.steps.enhance import Enhancement, enhance_data
from lmsenh.steps.measure import measure
from lmsenh.steps.report import report
from lmsenh.steps.score import Scoring, score
from lmsenh.steps.train_asr import train_asr
from lmsenh.steps.tune import Tuning, tune

# from the user's own front end, so not carried over
_FEATURE_TABLES = ("feats.scp", "deltas.scp", "cmvn.scp", "vad.scp", "utt2num_frames")


@dataclass(frozen=True)
class Comparison:
    sets: Mapping[str, Path]  # test, and perhaps dev
    out: Path
    systems: Mapping[str, Enhancement]
    finished: Mapping[str, Path]  # folders of other systems' output for the test set
    clean: Path | None  # a folder of the test set's clean references
    recogniser: str  # empty for none
    requires_recognition: bool  # if true, a test set without transcripts is an error
    training: Training | None  # for a trainable recogniser
    scoring: Scoring
    strengths: Sequence[float]
    measures: Sequence[str]  # empty: the default measures that are installed
    baseline: str
    command: Sequence[str]  # for the report

    def step(self, make: Callable[[Work], None]) -> Step:
        """The step that locks the output directory while `make` runs the other steps."""
        return Step(
            self.out,
            "comparison",
            {},
            [*self.sets.values(), *self.finished.values(), *filter(None, [self.clean])],
            make,
            always=True,
        )

    def steps(self, shown: Callable[[Results], None]) -> Iterator[Step]:
        """The steps, each of which must be run before the next is requested. `shown` gets the final results."""
        out, notes = self.out, list[str]()
        for name, path in self.sets.items():
            yield _list_recordings(
                path, audio_of(out, UNPROCESSED, name), bool(self.recogniser), self.clean if name == "test" else None
            )
        for name, folder in self.finished.items():
            yield _finished(audio_of(out, UNPROCESSED, "test"), folder, audio_of(out, name, "test"))
        recognises, measures = self._recognises(notes), self._measures(notes)
        if not (recognises or measures):
            raise InputError(f"there is nothing to compare by. {' '.join(notes)}")
        sets = list(self.sets) if recognises else ["test"]
        tuned = [name for name in self.systems if "dev" in sets and self.strengths]
        systems = [one for name in self.systems for one in (name, *[name + TUNED] * (name in tuned))]
        systems += self.finished
        if self.baseline not in (UNPROCESSED, *systems):
            raise InputError(f"--baseline {self.baseline} is not one of the systems: {', '.join(systems)}")
        model, scoring = out / "exp/asr/clean", self._scoring() if recognises else self.scoring
        if recognises:  # first, so that a misspelt recogniser fails early
            yield train_asr(self.recogniser, self.training or Training(out / "data/train", out / "data/local"), model)
        for name, enhancement in self.systems.items():
            for set_name in sets:
                yield enhance_data(enhancement, audio_of(out, UNPROCESSED, set_name), audio_of(out, name, set_name))
        for name in tuned:
            yield from tune(model, Tuning(out, name), self.strengths, scoring)
        for name in (UNPROCESSED, *systems):
            test = audio_of(out, name, "test")
            dev = audio_of(out, name, "dev") if "dev" in sets and name not in self.finished else None
            if measures:
                yield measure(test, out / "exp/measures" / name / "test.csv", measures)
            if recognises:
                yield from score(model, dev, test, out / "exp/scores" / name, scoring)
        recipe = Recipe("the comparison", DEFAULT, shlex.join(self.command), notes=notes)
        results = Results(out, recipe, systems, ["clean"] * recognises, self.baseline, sets, bool(measures))
        yield report(results, records_recipe=True)
        shown(results)

    def _recognises(self, notes: list[str]) -> bool:
        if not self.recogniser:
            return False
        if not self.requires_recognition and (missing := recogniser_class(self.recogniser).missing()):
            notes.append(f"Nothing was recognised. {missing}")
            return False
        bare = [name for name in self.sets if not (audio_of(self.out, UNPROCESSED, name) / "text").exists()]
        if bare and (self.requires_recognition or "dev" in self.sets):
            raise InputError(
                f"{self.sets[bare[0]]}: has no transcripts. A data directory has them in `text`, and a folder has "
                "NAME.txt beside each NAME.wav"
            )
        if bare:
            notes.append("Nothing was recognised, as the recordings have no transcripts.")
        return not bare

    def _scoring(self) -> Scoring:
        """Normalise the text for a recogniser trained here: its lexicon may spell differently from the transcripts."""
        if not self.training or self.scoring.normaliser != "auto":
            return self.scoring
        texts = read_data(audio_of(self.out, UNPROCESSED, "test")).tables["text"].values()
        wanted = Normalisation.choose(texts, "auto" if is_written(texts) else "basic", self.scoring.language)
        return replace(self.scoring, normaliser=wanted.normaliser)

    def _measures(self, notes: list[str]) -> list[str]:
        """The measures to compute. A missing package is an error for a requested one, and a note for a default one."""
        has_references = "spk1.scp" in read_data(audio_of(self.out, UNPROCESSED, "test")).tables
        names, left_out = [], dict[tuple[str, ...], list[str]]()
        for name, one in signal_measures(self.measures or default_measures(has_references)).items():
            if one.score and not has_references:
                raise InputError(f"{one.title} needs clean references, from --clean DIR or a data directory's spk1.scp")
            if missing := lacking(one.title, *one.needs):
                if self.measures:
                    raise InputError(missing)
                left_out.setdefault(one.needs, []).append(one.heading)
            else:
                names.append(name)
        notes += [f"Left out: {', '.join(own)}. {lacking('Each', *needs)}" for needs, own in left_out.items()]
        return names


def _list_recordings(path: Path, out: Path, needs_text: bool, clean: Path | None) -> Step:
    """The user's recordings as a data directory. No audio is copied."""

    def make(work: Work) -> None:
        data, warnings = read_transcribed(path, out.name) if needs_text else (read_data(path), [])
        if warnings:
            write_text(work.output(WARNINGS), "".join(f"{line}\n" for line in warnings))
        tables = {name: table for name, table in data.tables.items() if name not in _FEATURE_TABLES}
        work.write_data(tables | ({"spk1.scp": matching_audio(data, clean)} if clean else {}))

    return Step(out, "data", {"needs_text": needs_text}, [path, *filter(None, [clean])], make)


def _finished(path: Path, folder: Path, out: Path) -> Step:
    """Another system's output for the data directory `path`, as a data directory. No audio is copied."""

    def make(work: Work) -> None:
        data = read_data(path)
        audio = matching_audio(data, folder)
        tables = {name: table for name, table in data.tables.items() if name not in ("utt2dur", "reco2dur")}
        if audio.keys() != tables["wav.scp"].keys():  # a file for each segment
            if tables.get("spk1.scp", audio).keys() != audio.keys():
                raise InputError(f"{folder}: has a file for each segment, and so must the clean references")
            tables = {name: table for name, table in tables.items() if not name.startswith(("segments", "reco2"))}
        work.write_data({**tables, "wav.scp": audio})

    return Step(out, "data", {"finished": True}, [path, folder], make)
