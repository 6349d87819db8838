#!/usr/bin/env bash
# Run the tests on all cores, making the environment first if need be. Arguments go to pytest.
set -euo pipefail
cd -- "$(dirname -- "$0")"
utils/make_env.sh test
exec .venv/bin/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile -rs "$@"
