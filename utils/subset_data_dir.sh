#!/usr/bin/env bash
# Copy some of the utterances to a new data directory.
# Usage: utils/subset_data_dir.sh (--count N | --utt-list FILE | --spk-list FILE) <data-dir> <out-data-dir>

# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec python -P -m lmsenh data subset "$@"
