"""The vector code as it is compiled for processors with shorter vectors than this one may have."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
AGAINST_PLAIN_VERSIONS = [
    "dsp/test_simd.py",
    "dsp/test_hmm.py",
    "dsp/test_filters.py",
    "lms/test_scan.py",
    "lms/test_default_search.py",
    "dolphin/test_equations.py::test_the_compiled_lattice_against_the_equations",
]
TARGETS = ["generic", *["haswell"] * (platform.machine() == "x86_64")]  # SSE2 or NEON; AVX2


@pytest.mark.parametrize("target", TARGETS)
def test_the_kernels_match_their_plain_versions(target):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *AGAINST_PLAIN_VERSIONS]
    environment = os.environ | {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(command, cwd=TESTS, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
