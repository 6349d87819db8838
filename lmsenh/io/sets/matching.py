"""Another folder's version of each recording, such as its clean reference or a system's output, found by name."""

from collections import defaultdict
from pathlib import Path

from lmsenh.errors import InputError, first_names
from lmsenh.io.kaldi.datadir import DataDir, read_data
from lmsenh.io.sets.folder import as_word

_MAX_NAMED = 10


def matching_audio(data: DataDir, folder: Path) -> dict[str, str]:
    """The folder's audio by the keys of wav.scp, or of `segments` if the folder has a file for each of those.

    A file matches by its id, which is its path in the folder without the suffix. Failing that, it matches by its name
    without the suffix, if no other file on either side has that name. Files that match nothing are not used.
    """
    found = read_data(folder).tables
    if "segments" in found:
        raise InputError(f"{folder}: has `segments`; name a folder with a file for each recording or each utterance")
    theirs, ours = found["wav.scp"], data.tables["wav.scp"]
    if "segments" in data.tables and not theirs.keys().isdisjoint(data.tables["segments"]):
        ours = {key: key for key in data.tables["segments"]}
    own_names, names = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for table, by_name in ((ours, own_names), (theirs, names)):
        for location in table.values():
            by_name[_name(location)].append(location)
    matched = {}
    for key, location in ours.items():
        if key in theirs:
            matched[key] = theirs[key]
        elif len(own_names[_name(location)]) == len(names[_name(location)]) == 1:
            matched[key] = names[_name(location)][0]
    if missing := [key for key in ours if key not in matched]:
        named = first_names(missing, _MAX_NAMED)
        raise InputError(f"{folder}: has no file for {len(missing)} of the {len(ours)} recordings: {named}")
    for location in matched.values():
        for other in names[_name(location)]:
            if other != location and Path(other).parent == Path(location).parent:
                raise InputError(f"{location} and {other} have one name, so which to take is unknown; remove one")
    return matched


def _name(location: str) -> str:
    return location if location.endswith("|") else as_word(Path(location).stem)
