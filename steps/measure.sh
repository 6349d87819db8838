#!/usr/bin/env bash
# Write each utterance's PESQ, STOI, SI-SDR, segmental SNR and cepstral distortion against spk1.scp, in jobs under --cmd.
# Usage: steps/measure.sh [options] <data-dir> <out.csv>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 2 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.measures.command --jobs="$nj" --cmd="$cmd" -- "$@"
