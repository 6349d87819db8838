#!/usr/bin/env bash
# Write N parts of about equal duration to <data-dir>/splitN/1 to N.
# Usage: utils/split_data.sh <data-dir> <N>

# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec python -P -m lmsenh data split "$@"
