#!/usr/bin/env bash
# Run a script that turns a corpus into data directories, unless its result is current.
# Usage: steps/prepare.sh --downloads DIR <result-dir> <target-dir> <script.py> [--name=value]...
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step prepare "$@"
