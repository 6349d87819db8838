"""What a run of `lmsenh` costs. It needs Linux."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path


def lmsenh_usage(*arguments: str | Path) -> tuple[float, float]:
    """CPU seconds, and the peak in MB of the process's own memory (no mapped files), sampled every 20 ms."""
    before, peak = os.times(), 0
    with subprocess.Popen([sys.executable, "-m", "lmsenh", *arguments]) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.returncode)
    return sum(os.times()[2:4]) - sum(before[2:4]), peak / 1024
