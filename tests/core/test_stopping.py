"""Ctrl-C, SIGTERM and a full disk give one line, whenever they come."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from lmsenh.runtime.program import run_main

INTERRUPTED_IMPORT = """
import os, runpy, signal, sys
module, sys.argv[1:] = sys.argv[1], ["enhance", "wiener", __file__, "out.wav"]
sys.addaudithook(lambda event, args: event == "import" and args[0] == module and signal.raise_signal(signal.SIGINT))
runpy.run_module("lmsenh", run_name="__main__")
"""
LOOP = "from lmsenh.dsp.kernels import kernel\n@kernel\ndef four():\n    return 4\nprint(four())"


@pytest.mark.parametrize("module", ["argparse", "lmsenh.cli.options", "numpy", "soundfile"])
def test_ctrl_c_during_start_up(tmp_path, module):
    (tmp_path / "start.py").write_text(INTERRUPTED_IMPORT)
    result = subprocess.run([sys.executable, "start.py", module], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 130 and result.stderr in ("lmsenh: interrupted\n", "lmsenh enhance: interrupted\n")


def test_ctrl_c_that_a_library_turns_into_its_own_error(capsys):
    def run(_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialization failed") from None

    assert run_main(print, run, [], "x") == 130 and capsys.readouterr().err == "x: interrupted\n"


def test_ctrl_c_in_a_destructor_is_not_lost(capsys):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def run(_):
        Interrupted()
        time.sleep(30)

    assert run_main(print, run, [], "x") == 130 and capsys.readouterr().err == "x: interrupted\n"


def test_a_full_disk_under_the_compile_cache_is_named_and_stops_nothing(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    result = subprocess.run(
        [sys.executable, "-B", tmp_path / "loop.py"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (0, "4\n")
    assert result.stderr.startswith(f"{tmp_path}/cache/") and "cannot be written" in result.stderr
