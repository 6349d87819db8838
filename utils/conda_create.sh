#!/usr/bin/env bash
# Install packages of conda-forge in a new directory, with micromamba, mamba or conda.
# Usage: utils/conda_create.sh <directory> <package>...
set -euo pipefail
[[ $# -ge 2 ]] || { echo "usage: $0 <directory> <package>..." >&2 && exit 1; }

# `micromamba shell init` and `conda init` define shell functions, and export these variables for scripts.
for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
  if installer=$(command -v -- "$candidate"); then
    exec "$installer" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
  fi
done
echo "$0: found none of micromamba, mamba and conda" >&2
exit 1
