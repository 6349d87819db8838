"""What a run of a Python program costs. It needs Linux."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.runtime.processes import end_of

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the programs run from bytecode, as they do when pip installs them


def usage(*arguments: str | Path, cwd: Path | None = None) -> tuple[float, float]:
    """CPU seconds, and the peak in MB of the process's own memory (no mapped files), sampled every 20 ms."""
    before, peak, command = _children_seconds(), 0, [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.02)
        if process.returncode:
            raise InputError(f"`{' '.join(command)}` failed: {end_of(log)}")
    return _children_seconds() - before, peak / 1024


def lmsenh_usage(*arguments: str | Path) -> tuple[float, float]:
    return usage("-m", "lmsenh", *arguments)


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
