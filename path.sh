# shellcheck shell=bash
# The environment of every script. Each cluster job sources it again, on its own node.

# An egs/ directory links to this file, so follow the link to find the repository.
LMSENH_ROOT=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")
export LMSENH_ROOT

_put_first() { [[ ! -d $1 ]] || { PATH=:$PATH: && PATH=$1${PATH//":$1:"/:} && PATH=${PATH%:}; }; }
_put_last() { [[ ! -d $1 || :$PATH: == *":$1:"* ]] || PATH=$PATH:$1; }

# Kaldi: KALDI_ROOT (a source tree or a conda prefix), then what is on PATH, then the copy installed in tools/.
if [[ -n ${KALDI_ROOT:-} ]]; then
  for _directory in "$KALDI_ROOT"/{bin,tools/openfst/bin,tools/sph2pipe,src/*bin}; do _put_first "$_directory"; done
  _put_last "$KALDI_ROOT/egs/wsj/s5/utils/parallel"
fi
_put_last "$LMSENH_ROOT/tools/kaldi/bin"
_put_first "$LMSENH_ROOT/utils"
_put_first "$LMSENH_ROOT/.venv/bin"
export PATH
unset -f _put_first _put_last
unset _directory

export LC_ALL=C PYTHONUTF8=1

# One thread a job: the launcher decides how many cores are in use.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1 NUMBA_NUM_THREADS=1

# Compiled code. lmsenh adds a subdirectory for each kind of processor.
export NUMBA_CACHE_DIR=$LMSENH_ROOT/.cache/numba
