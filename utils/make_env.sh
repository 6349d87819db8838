#!/usr/bin/env bash
# Make the repository's .venv from pinned versions. Silent and instant when it is up to date.
#
# usage: utils/make_env.sh [test] [lhotse] [hf]
#
# Each name adds requirements-<name>.txt. $PYTHON names the interpreter, if python3 is too old.
set -euo pipefail
utils=$(dirname -- "$(readlink -f -- "$0")")

if [[ -n ${PYTHON:-} ]]; then
  candidates=("$PYTHON")
else
  candidates=("$utils/../.venv/bin/python" python3 python3.{11,12,13,14} python)
fi
for python in "${candidates[@]}"; do
  if "$python" -S -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    exec "$python" -S "$utils/environment.py" "$@"
  fi
done
echo "$0: Python 3.11 or newer is needed, and none of these is: ${candidates[*]}. Set PYTHON to its path." >&2
exit 1
