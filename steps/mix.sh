#!/usr/bin/env bash
# Mix clean speech with noise, in jobs under --cmd. The noise is a directory that local/noise.py wrote; or, for
# --protocol chime without a --room, any data directory of noise recorded with the speech's microphones.
# Usage: steps/mix.sh [options] <clean-data-dir> <noise-data-dir> <out-data-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2 # parallel jobs; the result does not depend on it
protocol=aurora # or chime
role="test" # test, dev or train (multi-condition); with a room also corpus (talker alone) or noise (room alone)
snr="5 15" # in dB. aurora: the least and the greatest; chime: one for each condition
channels="300-3400:3 500-7000:1 120-2200:2" # aurora: band-passes as LOW-HIGH:ORDER, or a file or folder of responses
room= # chime: a SOFA file of measured responses
split_noise=false # true: training, dev and test each get their own part of every noise
conditions= # where to write the table of conditions
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.mixing.command --jobs="$nj" --cmd="$cmd" --protocol="$protocol" --role="$role" --snr="$snr" \
  --channels="$channels" --room="$room" --split-noise="$split_noise" --conditions="$conditions" -- "$@"
