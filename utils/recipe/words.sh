# shellcheck shell=bash
# Messages, paths and quoting, for run.sh and utils/new_egs.sh.

die() {
  printf '%s: %s\n' "${0##*/}" "$1" >&2
  exit 1
}

absolute() { readlink -f -- "$1" || if [[ $1 == /* ]]; then echo "$1"; else echo "$PWD/$1"; fi; }

quoted() { if [[ $1 =~ ^[[:alnum:]_./:=,-]+$ ]]; then printf '%s\n' "$1"; else printf '%s\n' "${1@Q}"; fi; }

# Prints the directory that a recipe's name or path stands for.
recipe_directory() { if [[ $1 == */* || $1 == . ]]; then absolute "$1"; else echo "$LMSENH_ROOT/egs/$1"; fi; }
