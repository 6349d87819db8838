# shellcheck shell=bash disable=SC2154
# Sourced by run.sh: runs the tasks of the chosen stages, and checks those of the stages before them.
#
# A finished task leaves a record under exp/records/: its command, then a fingerprint of its inputs.

exec 9>"$exp/.lock"
python -P -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)' 2>/dev/null ||
  die "another run is at work in $work_dir"

declare -A REUSED
CHILD=
[[ $stage -eq 0 || -z $OPTIONS ]] || echo "Options, with those kept from the run before: ${OPTIONS//$'\n'/ }"

stop() {
  [[ -z $CHILD ]] || { kill -TERM "$CHILD" 2>/dev/null && wait "$CHILD"; } || true
  exit "$1"
}
trap 'stop 129' HUP
trap 'stop 130' INT
trap 'stop 143' TERM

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

begin_stage() {
  CURRENT=$1
  [[ $CURRENT -le $stop_stage ]] || finish
  if [[ $CURRENT -eq $stage ]]; then
    printf '%s\n' "$RECIPE" >"$exp/recipe"
    printf '%s' "$OPTIONS" >"$exp/options"
  fi
  [[ $CURRENT -lt $stage ]] || printf '\n== Stage %s: %s (at %s s)\n' "$1" "$2" "$SECONDS"
}

finish() {
  printf '\n== Finished in %s s\n' "$SECONDS"
  if [[ $stop_stage -ge 4 ]]; then
    python -P -m lmsenh.report.summary --methods "${systems[*]}" --trainings "$trainings" "$work_dir"
  elif [[ $stop_stage -eq 3 ]]; then
    echo "The enhanced audio is in $exp/enhanced"
  fi
  [[ $stop_stage -lt 7 ]] || echo "Report:         $exp/report/index.html"
  if $synthetic; then echo "The data is synthetic: these figures show that everything runs, not how well."; fi
  exit
}

# record_of INPUT... -- COMMAND...
record_of() {
  local inputs=()
  while [[ $1 != -- ]]; do inputs+=("$1") && shift; done
  shift
  printf '%s\n' "${*@Q}"
  python -P -m lmsenh.recipe.fingerprint "${inputs[@]}"
}

# task RESULT INPUT... -- COMMAND...    $record names the task, if its result does not.
task() {
  local result=$1 name=${record:-${1#"$work_dir"/}} file now program cause=
  file=$exp/records/$name now=$(record_of "${@:2}")
  while [[ $1 != -- ]]; do shift; done
  shift
  program=$(program_of "$1")
  if [[ ! -f $file || ! -e $result ]]; then
    cause="has not been made"
  elif [[ $(<"$file") != "${*@Q}"$'\n'* ]]; then
    cause="was made with other settings"
  elif [[ $(<"$file") != "$now" ]]; then
    cause="was made from data that has changed since"
  fi

  if [[ $CURRENT -lt $stage ]]; then
    [[ -z $cause ]] || die "$name $cause. Run stage $CURRENT again:"$'\n'"  $(command_from_here)"
  elif [[ $CURRENT -eq 0 && -z $cause ]]; then
    echo "-- $name is up to date"
  else
    # A step knows more than the record does, and itself skips what it has finished.
    echo "-- $name"
    rm -f -- "$file"
    case $program in
      *.py) python "$program" "${@:2}" 9>&- & ;;
      */make_report.sh) "$program" "${@:2}" 9>&- & ;;
      *) "$program" --nj "$nj" --cmd "$cmd" "${@:2}" 9>&- & ;;
    esac
    CHILD=$!
    wait "$CHILD" || die "stage $CURRENT failed at $name. Once the cause is mended, go on with:"$'\n'"  $(command_from_here)"
    CHILD=
    mkdir -p -- "${file%/*}"
    printf '%s\n' "$now" >"$file"
  fi
}

# A task that is left out if the recipe in $reuse has it finished and up to date, from the same corpus and settings.
reusable_task() {
  local name=${1#"$work_dir"/} theirs=("${@/#"$work_dir"\//"$reuse"/}") corpus=exp/records/data/test_clean
  if [[ -n $reuse && -e $reuse/$name && -f $reuse/exp/records/$name && -f $reuse/$corpus &&
    $(tail -n 1 "$reuse/$corpus") == "$(tail -n 1 "$work_dir/$corpus")" &&
    $(<"$reuse/exp/records/$name") == "$(record_of "${theirs[@]:1}")" ]]; then
    REUSED[$1]=$reuse/$name
    [[ $CURRENT -lt $stage ]] || echo "-- $name: taken from $reuse"
  else
    task "$@"
  fi
}

# Prints where the result $1 of a reusable task is.
trained() { printf '%s\n' "${REUSED[$1]:-$1}"; }
