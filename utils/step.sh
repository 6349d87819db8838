# shellcheck shell=bash
# Sourced by the scripts in steps/. `step COMMAND ARGUMENT...` runs an lmsenh command under the launcher of cmd.sh.

# shellcheck source=path.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

step() { exec python -P -m lmsenh "$1" --site-cmd="$cmd" "${@:2}"; }
