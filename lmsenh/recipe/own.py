"""A user's own recordings as the sets of a recipe."""

import logging
from pathlib import Path

from lmsenh.errors import failure, first_names
from lmsenh.io.kaldi.datadir import DataDir, is_data_dir, read_data
from lmsenh.io.sets.folder import folder_contents

_MAX_NAMED = 5


def read_transcribed(path: Path, set_name: str) -> tuple[DataDir, list[str]]:
    """As `read_data`. If only some files of a folder have transcripts, the others are left out.

    The terminal is told which. The warnings are for the report, and so name no file or folder.
    """
    data = read_data(path)
    if "text" in data.tables or is_data_dir(path):
        return data, []
    tables, errors = folder_contents(path)
    texts = tables["text"]
    if errors:
        raise failure(errors, len(data.utterances), "these transcripts cannot be read")
    if not texts:
        return data, []
    bare = [key for key in tables["wav.scp"] if key not in texts]
    names = first_names(bare, _MAX_NAMED)
    warning = f"{len(bare)} of the {len(data.utterances)} {set_name} recordings have no transcript, and are left out"
    logging.getLogger("lmsenh").warning(f"{path}: {warning}: {names}")
    return DataDir({**data.subset(texts).tables, "text": texts}), [f"{warning}."]
