#!/usr/bin/env bash
# Check that Kaldi and lmsenh can use a data directory.
# Usage: utils/validate_data_dir.sh [--audio] <data-dir>

# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec python -P -m lmsenh data validate "$@"
