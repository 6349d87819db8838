"""A kernel's machine code is kept, and runs without numba."""

import os
import subprocess
import sys

LOOP = """
import sys
import numpy as np
from lmsenh.dsp.kernels import kernel

@kernel
def doubled(x, out):
    scratch = np.empty(len(x))
    for i in range(len(x)):
        scratch[i] = 2 * x[i]
    if len(x) != len(out):
        raise ValueError("lengths differ")
    for i in range(len(x)):
        out[i] = scratch[i]

for x in np.arange(2.0), np.arange(4, dtype=np.int16)[::2]:
    doubled(x, out := np.empty(2))
    print(*out, end=" ")
print("numba" in sys.modules, end=" ")
try:
    doubled(np.arange(1.0), out)
except ValueError as error:
    print(error)
"""


def test_kept_code_runs_without_numba_and_is_made_again_if_damaged(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=environment, text=True)

    (tmp_path / "loop.py").write_text(LOOP)
    compiled, loaded = (f"0.0 2.0 0.0 4.0 {has_numba} lengths differ\n" for has_numba in (True, False))
    assert (run(), run()) == (compiled, loaded)
    one, _ = tmp_path.rglob("*.kernel")
    one.write_bytes(one.read_bytes()[:1000])
    assert (run(), run()) == (compiled, loaded)
