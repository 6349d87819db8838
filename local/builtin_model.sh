#!/usr/bin/env bash
# Rebuild the package's built-in LMS model from Mini LibriSpeech's training speakers. Without --speech, download them.
# Usage: local/builtin_model.sh <work-dir> [--speech DIR]
# shellcheck source=path.sh
. "$(dirname -- "$0")/../path.sh"
set -euo pipefail

if [[ $# -eq 0 || $1 == -* ]]; then
  sed -n '2,3s/^# //p' "$0" >&2
  exit 2
fi
work=$1 package=$LMSENH_ROOT/lmsenh/models/lms

python "$LMSENH_ROOT/local/mini_librispeech.py" --downloads "$work/downloads" "${@:2}" "$work/data"
python -P -m lmsenh train lms "$work/data/train" "$work/model" --set "kept_minutes=18 feature_step=0.25"
rm -f "$package"/manifest.json "$package"/*.npy
cp "$work"/model/*.npy "$work/model/manifest.json" "$package"
