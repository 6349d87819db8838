#!/usr/bin/env bash
exec "$(dirname -- "$0")/../../run.sh" --egs "$(dirname -- "$0")/." "$@"
