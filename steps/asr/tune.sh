#!/usr/bin/env bash
# Stage 6: choose a system's strength on the dev set, and make <system>-tuned. --help lists the options.
# Usage: steps/asr/tune.sh [--nj N] [--cmd CMD] [--strengths "0 0.5 1"] <recogniser-dir> <recipe-dir> <system>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../../utils/step.sh"
step tune "$@"
