#!/usr/bin/env python3
"""Run jobs as one Slurm array, by Kaldi's convention: `lmsenh launch slurm` in the repository's environment."""

import os
import sys

root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
python = next(filter(os.path.exists, [f"{root}/.venv/bin/python", sys.executable]))
os.execv(python, [python, "-P", "-m", "lmsenh", "launch", "--root", root, "slurm", *sys.argv[1:]])
