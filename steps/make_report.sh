#!/usr/bin/env bash
# Write index.html, RESULTS.md, results.csv and results.tex in exp/report, from whichever stages have run.
# Usage: steps/make_report.sh [--methods "a b"] [--baseline NAME] [options] <dir-with-data-and-exp>
# shellcheck source=path.sh
. "$(dirname -- "$0")/../path.sh"
exec python -P -m lmsenh report "$@"
