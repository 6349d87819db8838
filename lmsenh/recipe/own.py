"""A user's own recordings as the sets of a recipe."""

from pathlib import Path

from lmsenh.errors import failure
from lmsenh.io.datadir import DataDir, is_data_dir, read_data
from lmsenh.io.folder import folder_contents

_MOST_NAMED = 5


def read_transcribed(path: Path) -> tuple[DataDir, list[str]]:
    """As `read_data`, with warnings. If only some files of a folder have transcripts, the others are left out."""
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
    names = ", ".join(bare[:_MOST_NAMED]) + ", ..." * (len(bare) > _MOST_NAMED)
    warning = f"{len(bare)} of the {len(data.utterances)} recordings in {path.absolute().name} have no transcript"
    return DataDir({**data.subset(texts).tables, "text": texts}), [f"{warning}, and are left out: {names}"]
