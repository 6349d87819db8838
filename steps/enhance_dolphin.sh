#!/usr/bin/env bash
# Enhance a data directory with DOLPHIN, in jobs under --cmd.
# Usage: steps/enhance_dolphin.sh [options] <model-dir> <data-dir> <out-data-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
preset= # default, or paper; when empty, the one that the model was trained with
set= # settings to change, as "name=value ..."; see: lmsenh info dolphin
location=true # use the talker's location where the model and the input allow it
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec "$LMSENH_ROOT/steps/enhance.sh" --nj "$nj" --cmd "$cmd" --preset "$preset" --set "location=$location $set" \
  --method dolphin -- "$@"
