#!/usr/bin/env bash
# Install conda-forge's CPU build of Kaldi in tools/kaldi, with micromamba, mamba or conda.
# Does nothing if Kaldi is found under KALDI_ROOT, on PATH, or in tools/ already.
# Usage: utils/install_kaldi.sh

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 0 ]] || { print_help >&2 && exit 1; }

prefix=$LMSENH_ROOT/tools/kaldi
unfinished=$prefix.unfinished # outlives an install that was killed
if [[ -e $unfinished ]]; then
  rm -rf -- "$prefix" "$unfinished"
fi
if found=$(command -v gmm-latgen-faster); then
  echo "Kaldi is installed already: $found"
  exit 0
fi
if [[ -e $prefix ]]; then
  echo "$0: $prefix exists but has no bin/gmm-latgen-faster; move it away, or set KALDI_ROOT to it" >&2
  exit 1
fi

mkdir -p -- "$LMSENH_ROOT/tools"
: >"$unfinished"
trap 'if [[ -e $unfinished ]]; then rm -rf -- "$prefix" "$unfinished"; fi' EXIT
"$LMSENH_ROOT/utils/conda_create.sh" "$prefix" 'kaldi=5.5.1172=cpu*' || {
  status=$?
  echo "$0: Kaldi was not installed. To use a Kaldi of your own, set KALDI_ROOT" >&2
  exit "$status"
}
"$prefix/bin/gmm-latgen-faster" --help 2>/dev/null || {
  echo "$0: the Kaldi that was installed does not run on this machine" >&2
  exit 1
}
rm -- "$unfinished"
echo "Kaldi is installed in $prefix"
