#!/usr/bin/env bash
# Write results.csv, RESULTS.md and index.html in exp/report, from whichever stages of a recipe have run.
# Usage: steps/make_report.sh [options] <dir-with-data-and-exp>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

methods=                # the systems to show beside the unprocessed input, in this order
trainings="clean multi" # the recognisers' trainings to show
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 1 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.report.make --methods="$methods" --trainings="$trainings" -- "$1"
