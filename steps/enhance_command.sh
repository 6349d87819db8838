#!/usr/bin/env bash
# Enhance a data directory with an outside program, in jobs under --cmd. {in} and {out} stand for two WAV files.
# Usage: steps/enhance_command.sh [options] 'program {in} {out}' <data-dir> <out-data-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.jobs.outside --jobs="$nj" --cmd="$cmd" -- "$@"
