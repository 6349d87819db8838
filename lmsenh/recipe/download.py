"""Downloads that are checked, kept, and unpacked whole or not at all."""

import hashlib
import shutil
import tarfile
import zipfile
from pathlib import Path

import pooch

from lmsenh.errors import InputError


def github_file(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def fetch(url: str, checksum: str | None, path: Path, option: str) -> Path:
    """Download unless `path` already has the checksum ("sha256:..." or "md5:..."). `option` names a local copy."""
    try:
        return Path(pooch.retrieve(url, checksum, path.name, path.parent, progressbar=True))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download {url}: {error}\nIf you have a copy, name it with {option}.") from None


def tree_digest(folder: Path) -> str:
    """The SHA-256 of the files' contents, in the order of their paths."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def fetch_archive(url: str, checksum: str, folder: Path, option: str, prefix: str = "") -> Path:
    """Unpack into `folder`, once, a tar or the members of a zip whose path holds `prefix`.

    The checksum "tree:..." is a `tree_digest`, for a server that packs the same files anew for each request.
    """
    if folder.is_dir():
        return folder
    kind, expected = checksum.split(":")
    archive = fetch(url, None if kind == "tree" else checksum, folder.with_suffix(".archive"), option)
    unpacked = folder.with_suffix(".partial")
    shutil.rmtree(unpacked, ignore_errors=True)
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(unpacked, [name for name in zipped.namelist() if prefix in name])
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
        if kind == "tree" and tree_digest(unpacked) != expected:
            raise ValueError("its files do not have the expected checksum")
    except (ValueError, EOFError, tarfile.TarError) as error:
        archive.unlink()
        raise InputError(f"cannot use {url}: {error}\nIf you have a copy, name it with {option}.") from None
    unpacked.rename(folder)
    archive.unlink()
    return folder
