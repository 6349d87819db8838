#!/usr/bin/env bash
# Stage 6: tune the LM weight and insertion penalty on one system's dev set, then decode and score its test set.
# Writes {dev,test}.<training>.<input>.{csv,json,txt}: errors by utterance, the weights, and the hypotheses.
# Usage: steps/asr/score.sh [options] <recogniser-dir> <dev-data-dir> <test-data-dir> <out-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2           # parallel jobs; the result does not depend on it
training=clean # or multi: how the recogniser was trained, for the files' names
input=both     # audio, feats, auto (feats.scp where there is one, else audio) or both (audio, and any feats.scp)
keywords=      # the places of the keywords in each sentence; CHiME's are 4,5
beam=          # of Kaldi's search; by default 12, or 25 with a fixed grammar
max_active=    # the most states that it keeps a frame; by default 400, or 1000 with a fixed grammar
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 4 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.asr.score_step --jobs="$nj" --cmd="$cmd" --training="$training" --input="$input" \
  --keywords="$keywords" ${beam:+"--beam=$beam"} ${max_active:+"--max-active=$max_active"} -- "$@"
