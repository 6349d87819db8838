#!/usr/bin/env bash
# Enhance a data directory with DOLPHIN, in jobs.
# Usage: steps/enhance_dolphin.sh [--nj N] [--cmd CMD] [--location true|false] <model-dir> <data-dir> <out-data-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step enhance --data-dir --method=dolphin "$@"
