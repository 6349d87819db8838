#!/usr/bin/env bash
# Enhance a data directory with an external program, in jobs. {in} and {out} stand for two WAV files.
# Usage: steps/enhance_command.sh [--nj N] [--cmd CMD] 'program {in} {out}' <data-dir> <out-data-dir>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step enhance --data-dir --outside "$@"
