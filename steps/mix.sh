#!/usr/bin/env bash
# Mix clean speech with noise, in jobs. Only unfinished or changed mixtures are made. --help lists the options.
# Usage: steps/mix.sh [--nj N] [--cmd CMD] [options] <clean-data-dir> <noise-data-dir> <out-data-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step mix "$@"
