#!/usr/bin/env bash
# Train LMS's corpus model in jobs.
# Usage: steps/train_lms.sh [--nj N] [--cmd CMD] [--preset P] [--set "a=1 b=2"] <clean-data-dir> <model-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step train lms "$@"
