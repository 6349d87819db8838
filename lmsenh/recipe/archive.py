"""Unpacking that writes nothing but plain files, and none outside its folder."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path


def unpack(archive: Path, folder: Path, prefix: str = "") -> None:
    """Unpack the files of a tar or zip whose path holds `prefix`. Raises ValueError if it is damaged or unsafe."""
    try:
        if not tarfile.is_tarfile(archive):
            with zipfile.ZipFile(archive) as zipped:  # which itself drops `..` and a leading `/`, and makes no links
                zipped.extractall(folder, [name for name in zipped.namelist() if prefix in name])
            return
        with tarfile.open(archive) as tar:
            for member in tar:
                if prefix in member.name and not member.isdir():
                    _copy(tar, member, folder)
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"it is not a whole tar or zip archive ({error})") from error


def _copy(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """A link becomes a copy. tarfile's own `extract` is safe only with the filters that came in Python 3.11.4."""
    name = Path(member.name)
    try:
        source = tar.extractfile(member)
    except (KeyError, RecursionError):  # a link that leads to no member
        source = None
    if source is None or name.is_absolute() or ".." in name.parts:
        raise ValueError(f"its member {member.name} is not a file within the archive")
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with (folder / name).open("wb") as file:
        shutil.copyfileobj(source, file)
