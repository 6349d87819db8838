#!/usr/bin/env bash
# Make the repository's .venv from pinned versions. Silent and instant when it is up to date.
#
# usage: utils/make_env.sh [test] [lhotse] [hf]
#
# Each name adds requirements-<name>.txt. The pinned versions are for Python 3.11 to 3.14: $PYTHON is tried first, then
# those on PATH, and if none fits, conda-forge's is installed in tools/python.
set -euo pipefail
utils=$(dirname -- "$(readlink -f -- "$0")")
own=${utils%/*}/tools/python

for python in ${PYTHON:+"$PYTHON"} "$utils/../.venv/bin/python" python3 python3.{11,12,13,14} python "$own/bin/python"; do
  if "$python" -S -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; then
    [[ $python == "${PYTHON:-$python}" ]] || echo "$0: $PYTHON is not Python 3.11 to 3.14, so $python is used" >&2
    exec "$python" -S "$utils/environment.py" "$@"
  fi
done
echo "$0: found no Python from 3.11 to 3.14, so one is installed in $own" >&2
rm -rf -- "$own"
"$utils/conda_create.sh" "$own" python=3.14 || {
  echo "$0: install Python 3.11 to 3.14, and set PYTHON to its path" >&2
  exit 1
}
exec "$own/bin/python" -S "$utils/environment.py" "$@"
