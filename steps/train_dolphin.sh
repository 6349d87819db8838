#!/usr/bin/env bash
# Train DOLPHIN's priors in jobs.
# Usage: steps/train_dolphin.sh [--nj N] [--cmd CMD] [--set "a=1 b=2"] [--noise <noise-data-dir>] <clean-data-dir> <model-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step train dolphin "$@"
