#!/usr/bin/env bash
# Train DOLPHIN's priors, in jobs under --cmd.
# Usage: steps/train_dolphin.sh [options] <clean-data-dir> <model-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
preset=default # default, or paper
set= # settings to change, as "name=value ..."; see: lmsenh info dolphin
noise= # a data directory of noise alone
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 2 ]] || { print_help >&2 && exit 1; }

exec "$LMSENH_ROOT/steps/train.sh" --nj "$nj" --cmd "$cmd" --preset "$preset" --set "$set" --noise "$noise" -- dolphin "$@"
