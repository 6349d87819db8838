#!/usr/bin/env bash
# Succeed if Kaldi's binaries are found: under KALDI_ROOT, on PATH, or in tools/.

# shellcheck source=path.sh
. "$(dirname "$0")/../../path.sh"
command -v gmm-latgen-faster >/dev/null
