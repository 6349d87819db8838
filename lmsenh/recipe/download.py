"""Resumable, checksummed downloads, which are kept and unpacked atomically."""

import hashlib
import shutil
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import requests
from tqdm import tqdm

from lmsenh.errors import InputError
from lmsenh.io.lock import locked
from lmsenh.recipe.archive import unpack

PAUSES = (1, 2, 4, 8, 16, 32)  # seconds between consecutive attempts that make no progress
STALL_SECONDS = 60
_LONGEST_RETRY_AFTER = 300
# Zenodo refuses the User-Agent of requests. A Range counts the bytes as sent, so they must not be compressed.
_HEADERS = {"User-Agent": f"lmsenh/{version('lmsenh')} (speech enhancement recipes)", "Accept-Encoding": "identity"}


def github_file(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def fetch(url: str, checksum: str, path: Path, option: str) -> Path:
    """Download unless `path` already has the checksum ("sha256:..." or "md5:..."). `option` names a local copy."""

    def install(download: Path) -> None:
        _check(download, checksum)
        download.replace(path)

    return _obtain(url, path, option, lambda: path.is_file() and _has(path, checksum), install)


def fetch_archive(url: str, checksum: str, folder: Path, option: str, prefix: str = "") -> Path:
    """Unpack into `folder`, once, the files of a tar or zip whose path holds `prefix`.

    The checksum "tree:..." is a `tree_digest`, for a server that packs the same files anew for each request.
    """

    def install(download: Path) -> None:
        unpacked, is_tree = folder.with_suffix(".partial"), checksum.startswith("tree:")
        if not is_tree:
            _check(download, checksum)
        shutil.rmtree(unpacked, ignore_errors=True)
        try:
            unpack(download, unpacked, prefix)
            if is_tree:
                _check(unpacked, checksum)
            unpacked.rename(folder)
        finally:
            shutil.rmtree(unpacked, ignore_errors=True)
        download.unlink()

    return _obtain(url, folder, option, folder.is_dir, install)


def _obtain(url: str, path: Path, option: str, is_there: Callable[[], bool], install: Callable[[Path], None]) -> Path:
    """Download beside `path` and `install` that, which raises ValueError for the wrong content."""
    if is_there():
        return path
    download = path.with_name(f".{path.name}.download")
    try:
        with locked(path.parent, path.name):  # recipes share their downloads
            for is_last in (False, True):
                if is_there():
                    break
                is_as_served = _download(url, download)
                try:
                    install(download)
                    break
                except ValueError:
                    download.unlink()
                    if is_as_served or is_last:
                        raise
                    print(f"{url}: the download is damaged; starting again", file=sys.stderr)
    except (OSError, ValueError) as error:
        kept = " The next run goes on from here." if download.exists() else ""
        advice = f"If you have a copy, name it with {option}.{kept}"
        raise InputError(f"cannot download {url} to {path}: {error}\n{advice}") from None
    return path


def _download(url: str, path: Path) -> bool:
    """Complete the file, retrying while that makes progress. True if it came in one piece of known size."""
    failures, furthest = 0, _size(path)
    while True:
        try:
            return _continue(url, path)
        except requests.RequestException as error:
            if _size(path) > furthest:
                failures, furthest = 0, _size(path)
            answer = error.response
            is_final = answer is not None and answer.status_code < 500 and answer.status_code not in (408, 429)
            if is_final or failures == len(PAUSES):
                raise
            asked = "" if answer is None else answer.headers.get("Retry-After", "")
            pause = max(PAUSES[failures], min(int(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0)
            print(f"{url}: {error}; trying again in {pause} s", file=sys.stderr)
            time.sleep(pause)
            failures += 1


def _continue(url: str, path: Path) -> bool:
    start = _size(path)
    headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS) as answer:
        if start and answer.status_code == requests.codes.range_not_satisfiable:  # nothing is left to send
            return False
        answer.raise_for_status()
        if answer.status_code != requests.codes.partial_content:  # the server ignores Range
            start = 0
        length = answer.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        name = url.rpartition("/")[2]
        with (
            path.open("ab" if start else "wb") as file,
            tqdm(desc=name, total=total, initial=start, unit="B", unit_scale=True, disable=None) as bar,
        ):
            for block in answer.iter_content(1 << 16):
                bar.update(file.write(block))
    return not start and total is not None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _has(path: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    if kind == "tree":
        return tree_digest(path) == expected
    with path.open("rb") as file:
        return hashlib.file_digest(file, kind).hexdigest() == expected


def _check(path: Path, checksum: str) -> None:
    if not _has(path, checksum):
        raise ValueError("it does not have the expected checksum")


def tree_digest(folder: Path) -> str:
    """The SHA-256 of the files' contents, in the order of their paths."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()
