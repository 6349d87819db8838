#!/usr/bin/env bash
# Write each utterance's PESQ, STOI, SI-SDR and other signal measures against spk1.scp, in jobs.
# Usage: steps/measure.sh [--nj N] [--cmd CMD] <data-dir> <out.csv>
# shellcheck source=utils/step.sh
. "$(dirname -- "$0")/../utils/step.sh"
step measure "$@"
