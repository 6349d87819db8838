#!/usr/bin/env bash
# Write results.csv, RESULTS.md and index.html in exp/report, from whichever stages of a recipe have run.
# Usage: steps/make_report.sh [--methods "a b"] [--baseline NAME] [options] <dir-with-data-and-exp>
# shellcheck source=path.sh
. "$(dirname -- "$0")/../path.sh"
exec python -P -m lmsenh report "$@"
