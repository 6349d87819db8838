"""Reading channel and room impulse responses from the user's options and files."""

import os
import re
from pathlib import Path

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.samples import resample
from lmsenh.errors import InputError
from lmsenh.io.audio.files import read_audio
from lmsenh.io.sets.folder import audio_files
from lmsenh.protocols.room import Room
from lmsenh.protocols.signals import band_pass

AHEAD = 10  # degrees: the speaker is at most this far from straight ahead
ASIDE = 20  # and noise at least this far from the speaker


def response_files(setting: str) -> list[Path]:
    """The files that an option names: itself, or the audio in its folder. None if it is no path."""
    return audio_files(Path(setting)) if os.path.isdir(setting) else [Path(setting)] * os.path.isfile(setting)


def read_channels(setting: str) -> list[np.ndarray]:
    """(taps,) responses: the first channel of each audio file, or filters such as "300-3400:3 500-7000:1"."""
    files = response_files(setting)
    if not files:
        return [_filter(word) for word in setting.replace(",", " ").split() or [""]]
    responses = [read_audio(file, RATE)[0][:, 0] for file in files]
    for file, response in zip(files, responses, strict=True):
        if not response.any():
            raise InputError(f"{file}: the response is silent")
    return responses


def _filter(word: str) -> np.ndarray:
    match = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,4}):([1-8])", word)
    if not match or not 0 < int(match[1]) < int(match[2]) < RATE / 2:
        raise InputError(
            f"--channels: '{word}' is neither a file or folder of measured responses nor a band-pass such as "
            f"300-3400:3 (LOW-HIGH:ORDER, with 0 < LOW < HIGH < {RATE // 2} Hz and an order of 1 to 8)"
        )
    return band_pass(*map(int, match.groups()))


def read_room(path: Path) -> Room:
    """A SOFA file of responses from several directions to the same microphones."""
    import h5py

    try:
        with h5py.File(path) as sofa:
            responses, rate = sofa["Data.IR"][:], round(sofa["Data.SamplingRate"][:].item(0))
            places = sofa["SourcePosition"][:]
            is_spherical = sofa["SourcePosition"].attrs["Type"] in (b"spherical", "spherical")
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: cannot be read as a SOFA file of room responses: {error}") from None
    if not is_spherical or responses.ndim != 3 or len(places) != len(responses):
        raise InputError(f"{path}: expected a spherical SourcePosition for each measurement in Data.IR")
    angles = np.degrees(np.arccos(np.cos(np.radians(places[:, :2])).prod(axis=1))).round(3)
    if angles.min() > AHEAD or angles.max() < angles.min() + ASIDE:
        raise InputError(f"{path}: needs a source straight ahead, and one at least {ASIDE} degrees from it")
    responses = np.stack([resample(np.ascontiguousarray(response.T, np.float32), rate, RATE) for response in responses])
    return Room(responses[angles.argmin()], responses[angles >= angles.min() + ASIDE])
