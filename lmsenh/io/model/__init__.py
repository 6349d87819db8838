"""The model directory: a JSON manifest, and arrays that are mapped into memory."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import Output, atomic, file_name, write_json
from lmsenh.io.sets.folder import PRIVATE
from lmsenh.method import Trained

MANIFEST = "manifest.json"
FORMAT_VERSION = 2
BUILT_IN = {"lms": Path(__file__).absolute().parents[2] / "models/lms"}


@dataclass(frozen=True)
class Manifest:
    format_version: int
    method: str
    preset: str
    sample_rate: int
    settings: dict[str, Any]
    arrays: dict[str, dict[str, Any]]  # name -> dtype, shape and the SHA-256 of the values
    info: dict[str, Any]


def find_model(model: str | os.PathLike[str]) -> Path:
    """The model's directory. A directory that holds a model takes precedence over a built-in model of the same name.

    An unfinished or damaged model counts too, so that it is reported and not passed over. A folder of audio does not.
    """
    path = Path(model)
    if not isinstance(model, str) or model not in BUILT_IN:
        return path
    is_model = any(os.path.lexists(path / name) for name in (MANIFEST, f"{PRIVATE}/kind-model", array_file("labels")))
    is_broken_link = path.is_symlink() and not path.exists()
    return path if is_model or is_broken_link else BUILT_IN[model]


def array_file(name: str) -> str:
    return f"{file_name(name)}.npy"


def write_model(output: Output, method: str, preset: str, settings: dict[str, Any], trained: Trained) -> None:
    """Write the manifest last, so that a directory that has one is complete."""
    arrays = {name: _write_array(output(array_file(name)), parts) for name, parts in sorted(trained.arrays.items())}
    write_json(output(MANIFEST), asdict(Manifest(FORMAT_VERSION, method, preset, RATE, settings, arrays, trained.info)))


def _write_array(path: Path, parts: np.ndarray | Sequence[np.ndarray]) -> dict[str, Any]:
    if isinstance(parts, np.ndarray | np.generic):
        shape, parts = parts.shape, [np.asarray(parts)]
    else:
        shape = (sum(map(len, parts)), *parts[0].shape[1:])
    dtype, digest = parts[0].dtype, hashlib.sha256()
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
        for part in parts:
            values = np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data
            digest.update(values)
            file.write(values)
    return {"dtype": dtype.str, "shape": list(shape), "sha256": digest.hexdigest()}


def read_manifest(model: Path) -> Manifest:
    path = model / MANIFEST
    if not model.exists():
        raise InputError(f"{model}: no such model directory")
    if not path.is_file():
        raise InputError(f"{model}: not a model, or its training has not finished: it has no {MANIFEST}")
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{model}: has the newer format version {fields['format_version']}, "
                f"and this release reads up to version {FORMAT_VERSION}; upgrade lmsenh"
            )
        manifest = Manifest(**fields)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cut short or damaged ({error})") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: not the manifest of an lmsenh model") from None
    kinds = {"method": str, "preset": str, "settings": dict, "arrays": dict, "info": dict}
    if not all(isinstance(fields[name], kind) for name, kind in kinds.items()) or manifest.sample_rate != RATE:
        raise InputError(f"{path}: not the manifest of an lmsenh model")
    return manifest


def read_arrays(model: Path, manifest: Manifest) -> dict[str, np.ndarray]:
    """Read-only views of the files, which the processes of one machine share."""
    arrays = {}
    for name, entry in manifest.arrays.items():
        path = model / array_file(name)
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except FileNotFoundError:
            raise InputError(f"{path}: missing from the model") from None
        except (ValueError, EOFError, SyntaxError, TokenError):
            raise InputError(f"{path}: cut short or damaged") from None
        if not isinstance(entry, dict) or [array.dtype.str, list(array.shape)] != [
            entry.get("dtype"),
            entry.get("shape"),
        ]:
            raise InputError(f"{path}: not the array that {MANIFEST} describes")
        arrays[name] = np.asarray(array)
    return arrays


def verify_arrays(model: Path, manifest: Manifest) -> None:
    """Read every value, and compare it with the manifest's checksum."""
    for name, array in read_arrays(model, manifest).items():
        if hashlib.sha256(array.reshape(-1).view(np.uint8).data).hexdigest() != manifest.arrays[name].get("sha256"):
            raise InputError(f"{model / array_file(name)}: damaged: its checksum differs from the manifest's")
