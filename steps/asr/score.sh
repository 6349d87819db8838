#!/usr/bin/env bash
# Stage 6: tune a recogniser's weights on a dev set, then decode and score a test set. --help lists the options.
# Usage: steps/asr/score.sh [--nj N] [--cmd CMD] [options] <recogniser-dir> <dev-data-dir> <test-data-dir> <out-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../../utils/step.sh"
step score "$@"
