#!/usr/bin/env bash
# Enhance a data directory into a new one, in jobs. Only unfinished or changed utterances are done.
# Usage: steps/enhance.sh [--nj N] [--cmd CMD] [--preset P] [--set "a=1 b=2"] <model-dir | baseline> <data-dir> <out-data-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step enhance --data-dir "$@"
