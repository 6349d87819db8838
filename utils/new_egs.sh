#!/usr/bin/env bash
# Usage: utils/new_egs.sh [OPTION]... NAME NOISE
#        utils/new_egs.sh --noisy DATA [--dev-noisy DATA] [--corpus CLEAN] NAME
#
# Makes egs/NAME (or the directory NAME, if it has a slash): a recipe that tests the methods in your noise.
# NOISE is a folder of recordings, with one type of noise for each file or subfolder. With --noisy, the recipe
# takes recordings that are noisy already. See docs/corpora.md.

set -euo pipefail
# shellcheck source=path.sh
. "$(dirname -- "$0")/../path.sh"

from=demo  # the recipe, or the --work-dir of a run, whose speech, settings, models and recogniser to take over
corpus=    # instead: your own clean speech, as a data directory, lhotse manifests or a folder for each speaker
noisy=     # your own noisy speech, in the same forms: nothing is mixed
dev_noisy= # more of it, to tune on
snr=       # as in run.sh
channels=  # as in run.sh

# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
# shellcheck source=utils/recipe/words.sh
. "$LMSENH_ROOT/utils/recipe/words.sh"
[[ ( $# -eq 2 && -z $noisy$dev_noisy ) || ( $# -eq 1 && -n $noisy ) ]] || { print_help >&2; exit 1; }

new=$(recipe_directory "$1") noise=${2:+$(absolute "$2")} from=$(recipe_directory "$from")
base=$from
[[ ! -f $from/exp/recipe ]] || base=$(<"$from/exp/recipe")
[[ ! -e $new ]] || die "$new exists already"
[[ -n $noise$noisy ]] || die "NOISE is empty"
for path in "$noise" "$corpus" "$noisy" "$dev_noisy"; do
  [[ -z $path || -e $path ]] || die "$path: no such file or directory"
done
[[ -f $base/recipe.conf ]] || die "--from: $from is neither a recipe nor the work directory of one"
[[ ! -e $channels ]] || channels=$(absolute "$channels")

settings() {
  echo "# Made by utils/new_egs.sh. conf/defaults.conf explains each setting."
  if [[ -n $noisy ]]; then
    echo 'prepare=local/own_corpus.py'
    echo 'prepare_options="speech noisy dev_noisy"'
    echo "noisy=$(quoted "$(absolute "$noisy")")"
    echo "dev_noisy=${dev_noisy:+$(quoted "$(absolute "$dev_noisy")")}"
    echo "speech=${corpus:+$(quoted "$(absolute "$corpus")")}"
    printf '%s\n' mix=false 'methods="lms logmmse"' recogniser=pocketsphinx
    return
  elif [[ -n $corpus ]]; then
    echo 'prepare=local/own_corpus.py'
    echo 'prepare_options="speech dev_speech test_speech"'
    echo "speech=$(quoted "$(absolute "$corpus")")"
    printf '%s=\n' dev_speech test_speech
    echo 'recogniser=pocketsphinx'
  else
    echo "read_settings $(quoted "$base/recipe.conf")"
    echo "downloads=$(quoted "$from/downloads")"
    [[ ! -f $from/exp/options ]] || grep -Ev '^(noise|trainings|nj|cmd)=' -- "$from/exp/options" || true
    echo "trainings=clean"
    echo "reuse=$(quoted "$from")"
    echo "notes=($(quoted "The speech and the settings are those of the recipe ${base##*/}, with other noise."))"
  fi
  echo "noise=$(quoted "$noise")"
  [[ -z $snr ]] || echo "snr=$(quoted "$snr")"
  [[ -z $channels ]] || echo "channels=$(quoted "$channels")"
}

mkdir -p -- "$new"
settings >"$new/recipe.conf"
ln -s -- "$LMSENH_ROOT/path.sh" "$new/path.sh"
# shellcheck disable=SC2016  # for the new script to expand
printf '#!/usr/bin/env bash\nexec %s --egs "$(dirname -- "$0")/." "$@"\n' "$(quoted "$LMSENH_ROOT/run.sh")" >"$new/run.sh"
chmod +x -- "$new/run.sh"
printf 'Made %s. Run it with:\n  %s\n' "$new/recipe.conf" "$(quoted "$new/run.sh")"
