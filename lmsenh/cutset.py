"""An enhancer applied to a lhotse CutSet. This is the one module that imports lhotse.

>>> enhanced = enhance_cuts(lmsenh.load("exp/models/lms"), cuts, "exp/enhanced_cuts")
"""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from lhotse import AudioSource, CutSet, Recording, RecordingSet, load_manifest
from lhotse.cut import Cut
from tqdm import tqdm

from lmsenh.api import Enhancer
from lmsenh.errors import InputError
from lmsenh.io.access import keep_access
from lmsenh.io.atomic import file_name, temporary_name
from lmsenh.io.audio.files import write_audio
from lmsenh.io.kaldi.datadir import write_data
from lmsenh.io.lock import locked
from lmsenh.io.sets.manifests import Manifests, speaker_of, tables_of


def enhance_cuts(enhancer: Enhancer, cuts: CutSet, folder: str | os.PathLike[str]) -> CutSet:
    """Enhance cuts of any type into a new folder. The cuts returned have the same ids, lengths and supervisions."""

    def enhance(cut: Cut, audio: np.ndarray) -> np.ndarray:
        speaker = speaker_of(supervision.speaker for supervision in cut.supervisions)
        return enhancer.enhance(audio, cut.sampling_rate, speaker)[:, None]

    return save_cuts(cuts, Path(folder), enhance)


def load_cuts(manifests: Manifests) -> CutSet:
    """The manifests as cuts: the same utterances that `manifest_tables` finds."""
    try:
        main = load_manifest(manifests.main)
        if manifests.supervisions:
            cuts = CutSet.from_manifests(main, load_manifest(manifests.supervisions))
            return cuts.trim_to_supervisions(keep_overlapping=False).to_eager()
        return CutSet.from_manifests(main) if isinstance(main, RecordingSet) else CutSet.from_cuts(main)
    except Exception as error:  # lhotse raises assertions and much else for bad manifests
        raise InputError(f"{manifests.main}: lhotse cannot load it: {error}") from error


def save_cuts(cuts: CutSet, folder: Path, process: Callable[[Cut, np.ndarray], np.ndarray]) -> CutSet:
    """Save each cut's (samples, channels) audio after `process`. The folder, a data directory, appears when whole."""
    folder = folder.resolve()
    unfinished, saved = folder.with_name(temporary_name()), []
    with locked(folder.parent, folder.name), ExitStack() as ending:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; name a new directory")
        ending.callback(shutil.rmtree, unfinished, ignore_errors=True)
        unfinished.mkdir()
        keep_access(folder, unfinished)
        for cut in tqdm(cuts, unit="cut", disable=None):
            try:
                audio = process(cut, cut.load_audio().T)
            except Exception as error:
                raise InputError(f"cut {cut.id}: {error}") from error
            name = Path("wav", f"{file_name(cut.id)}.wav")
            write_audio(unfinished / name, audio, cut.sampling_rate, "FLOAT" if np.abs(audio).max() > 1 else "PCM_16")
            saved.append(_moved(cut, folder / name, *audio.shape))
        write_data(unfinished, tables_of(((f"cut {cut.id}", cut.to_dict()) for cut in saved), folder))
        unfinished.replace(folder)
    return CutSet.from_cuts(saved)


def _moved(cut: Cut, path: Path, samples: int, channels: int) -> Cut:
    """The cut with a whole file as its audio, and without the features of the old audio."""
    source = AudioSource(type="file", channels=list(range(channels)), source=str(path))
    whole = Recording(cut.id, [source], cut.sampling_rate, samples, samples / cut.sampling_rate).to_cut()
    supervisions = [replace(each, recording_id=cut.id, channel=whole.channel) for each in cut.supervisions]
    # Attached recordings and arrays are read from the cut's start on, which is now 0.
    custom = {name: value for name, value in (getattr(cut, "custom", None) or {}).items() if _is_plain(value)}
    return replace(whole, supervisions=supervisions, custom=custom or None)


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float | list | dict)
