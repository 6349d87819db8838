"""Print one digest that changes whenever one of the given files, folders, models or data directories does."""

import sys
from pathlib import Path

from lmsenh.jobs.stamps import fingerprint, path_fingerprint

if __name__ == "__main__":
    print(fingerprint([path_fingerprint(Path(argument)) for argument in sys.argv[1:] if argument]))
