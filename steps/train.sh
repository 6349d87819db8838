#!/usr/bin/env bash
# Train an enhancer. Features and statistics are split over jobs under --cmd, and a stopped run resumes.
# Usage: steps/train.sh [options] <method> <clean-data-dir> <model-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
preset=default # default, or paper
set= # settings to change, as "name=value ..."; see: lmsenh info METHOD
noise= # a data directory of noise alone
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh train --jobs="$nj" --cmd="$cmd" --preset="$preset" --set="$set" ${noise:+"--noise=$noise"} -- "$@"
