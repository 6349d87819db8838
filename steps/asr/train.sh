#!/usr/bin/env bash
# Stage 5: train monophone and triphone GMM-HMMs with Kaldi and build their graph, in jobs under --cmd.
# <language-dir> holds lexicon.txt, and lm.arpa[.gz] or grammar.txt unless a bigram is to be made from the training text.
# Usage: steps/asr/train.sh [options] <data-dir> <language-dir> <recogniser-dir>

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../../path.sh"
# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"

nj=2                    # parallel jobs; the result does not depend on it
recogniser=auto         # kaldi, or pocketsphinx, which trains nothing; auto is Kaldi where it is installed
input=audio             # or feats, for an enhancer's feats.scp; auto is feats where there are any
speaker_dependent=false # also adapt a model to each training speaker
leaves=                 # tied states; by default from the amount of speech
gaussians=              # by default nine a leaf
passes=20               # of re-estimation, for the monophones and again for the triphones
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 3 ]] || { print_help >&2 && exit 1; }

exec python -P -m lmsenh.asr.train_step --jobs="$nj" --cmd="$cmd" --recogniser="$recogniser" --input="$input" \
  --speaker-dependent="$speaker_dependent" ${leaves:+"--leaves=$leaves"} ${gaussians:+"--gaussians=$gaussians"} \
  --passes="$passes" -- "$@"
