#!/usr/bin/env bash
# Enhance a data directory into a new one, in jobs under --cmd. Only unfinished or changed utterances are done.
# Usage: steps/enhance.sh [options] <model-dir | logmmse | wiener | klt | mband> <data-dir> <out-data-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
preset= # default, or paper; when empty, the one that the model was trained with
set= # settings to change, as "name=value ..."; see: lmsenh info METHOD
method= # refuse a model of any other method
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh enhance --data-dir --jobs="$nj" --cmd="$cmd" --preset="$preset" --set="$set" \
  --method="$method" -- "$@"
