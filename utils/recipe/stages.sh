# shellcheck shell=bash disable=SC2154,SC2034
# Sourced by run.sh: takes the recipe's lock, gets its lists, and defines the functions that the stages use.

"$LMSENH_ROOT/utils/make_env.sh"
# shellcheck source=path.sh
. "$LMSENH_ROOT/path.sh"
mkdir -p -- "$WORK/exp"
work_dir=$(absolute "$WORK")
data=$work_dir/data exp=$work_dir/exp downloads=${downloads:-$work_dir/downloads}
[[ ${LMSENH_LOCKED:-} == "$exp" ]] ||
  LMSENH_LOCKED=$exp exec python -P -m lmsenh lock "$exp" "$BASH" "$0" "${ARGUMENTS[@]}"
trap 'exit 143' TERM # only once the step under way has stopped its jobs

PLAN=$(python -P -m lmsenh plan "${SYSTEMS[@]}" --methods="$methods" --baseline="$baseline" --preset="$preset" \
  --external="$external" --protocol="$protocol" --mix="$mix" --recogniser="$recogniser" --trainings="$trainings" \
  --strengths="$strengths")
eval "$PLAN"
if $mix; then corpus=$data/test_clean; else corpus=$data/test; fi
declare -A REUSED
shown=("${systems[@]}")
[[ $stage -eq 0 || -z $OPTIONS ]] || echo "Options, with those kept from the run before: ${OPTIONS//$'\n'/ }"

in_data() { if [[ $1 == /* ]]; then echo "$1"; else echo "$data/$1"; fi; }

# Prints the first of the paths that exists, if any. They may be names below data/.
first_of() {
  local name
  for name; do [[ -z $name || ! -e $(in_data "$name") ]] || { in_data "$name" && return; }; done
}

# Prints the data directory that holds the set $2 after the system $1.
audio_of() { if [[ $1 == unprocessed ]]; then echo "$data/$2"; else echo "$exp/enhanced/$1/$2"; fi; }

# Succeeds unless the corpus comes mixed and lacks this set.
has_set() { $mix || [[ -e $(in_data "$1") ]]; }

# Succeeds if the model $1 is to be trained. With no training data and no settings, the built-in model is used.
is_trained() { has_set train || [[ ${data_of[$1]} != train || -n ${train_settings_of[$1]} ]]; }

# Prints where a result of make_or_reuse is.
place_of() { echo "${REUSED[$1]:-$1}"; }

begin_stage() {
  CURRENT=$1
  [[ $CURRENT -le $stop_stage ]] || finish
  if [[ $CURRENT -eq $stage ]]; then
    printf '%s\n' "$RECIPE" >"$exp/recipe"
    [[ ! -f $exp/options ]] || cp -p -- "$exp/options" "$exp/.options" # for its mode
    printf '%s' "$OPTIONS" >"$exp/.options" && mv -- "$exp/.options" "$exp/options"
  fi
  [[ $CURRENT -lt $stage ]] || printf '\n== Stage %s: %s (at %s s)\n' "$1" "$2" "$SECONDS"
}

# Succeeds if the step's result is current, and else prints why not.
is_current() { "$LMSENH_ROOT/steps/$1" --check "${@:2}"; }

make_result() {
  local name=${1#"$work_dir"/} cause
  if [[ $CURRENT -ge $stage ]]; then
    echo "-- $name"
    "$LMSENH_ROOT/steps/$2" --nj "$nj" --cmd "$cmd" --rebuild "${@:3}" || failed "$name"
  elif ! cause=$(is_current "${@:2}"); then
    die "$name ${cause:-cannot be checked}. Run stage $CURRENT again:"$'\n'"  $(command_from_here)"
  fi
}

# Takes the result from the recipe in $reuse if it is current there, for the same corpus and settings.
make_or_reuse() {
  local name=${1#"$work_dir"/} words=("${@:2}") their_corpus=$reuse/${corpus#"$work_dir"/}
  if [[ -n $reuse ]] && is_current "${words[@]/#"$work_dir"\//"$reuse"/}" >/dev/null &&
    is_current prepare.sh --downloads . "$their_corpus" . "$prepare" "${corpus_options[@]}" >/dev/null; then
    REUSED[$1]=$reuse/$name
    [[ $CURRENT -lt $stage ]] || echo "-- $name: taken from $reuse"
  else
    make_result "$@"
  fi
}

failed() { die "stage $CURRENT failed at $1. Once the cause is mended, go on with:"$'\n'"  $(command_from_here)"; }

# Prints this run's command line, starting at the stage under way.
command_from_here() {
  local words=("$0")
  set -- "${ARGUMENTS[@]}"
  while [[ $# -gt 0 ]]; do
    case $1 in
      --stage) shift ;;
      --stage=*) ;;
      *) words+=("$(quoted "$1")") ;;
    esac
    shift
  done
  # A run from stage 0 keeps no options, so those are given again.
  [[ $CURRENT -gt 0 || $stage -eq 0 || ! -s $exp/options ]] || words+=(--config "$(quoted "${exp#"$PWD"/}/options")")
  echo "${words[*]} --stage $CURRENT"
}

report() {
  "$LMSENH_ROOT/steps/make_report.sh" "$@" --methods="${shown[*]}" --trainings="$trainings" --baseline="$baseline" \
    --name="${RECIPE##*/}" --protocol="$protocol" --synthetic="$synthetic" --paper="$paper" \
    --command="$PUBLIC_COMMAND" "${notes[@]/#/--note=}" "$work_dir"
}

finish() {
  printf '\n== Finished in %s s\n' "$SECONDS"
  [[ $stop_stage -ne 3 ]] || echo "The enhanced audio is in $exp/enhanced"
  [[ $stop_stage -lt 4 ]] || report --summary
  [[ $stop_stage -lt 7 ]] || echo "Report:         $exp/report/index.html"
  if $synthetic; then echo "The data is synthetic: these figures show that everything runs, not how well."; fi
  exit
}
