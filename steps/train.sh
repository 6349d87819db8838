#!/usr/bin/env bash
# Train an enhancer in jobs. A stopped run resumes.
# Usage: steps/train.sh [--nj N] [--cmd CMD] [--preset P] [--set "a=1 b=2"] [--noise DATA] <method> <clean-data-dir> <model-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step train "$@"
