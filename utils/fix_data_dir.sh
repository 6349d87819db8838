#!/usr/bin/env bash
# Sort and clean the tables in place, and drop the utterances that one lacks. The old tables go to .backup/.
# Usage: utils/fix_data_dir.sh <data-dir>

# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec python -P -m lmsenh data fix "$@"
