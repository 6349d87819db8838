#!/usr/bin/env bash
# Stage 5: train a recogniser in jobs. A stopped run resumes. --help lists the options.
# Usage: steps/asr/train.sh [--nj N] [--cmd CMD] [options] <data-dir> <language-dir> <recogniser-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../../utils/step.sh"
step train-asr "$@"
