#!/usr/bin/env bash
# Join data directories, with the tables that all of them have.
# Usage: utils/combine_data.sh <out-data-dir> <data-dir>...

# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
exec python -P -m lmsenh data combine "$@"
