#!/usr/bin/env bash
# Enhance a data directory with LMS, in jobs. The output has a feats.scp too.
# Usage: steps/enhance_lms.sh [--nj N] [--cmd CMD] [--preset P] [--set "a=1 b=2"] <model-dir | lms> <data-dir> <out-data-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step enhance --data-dir --method=lms "$@"
