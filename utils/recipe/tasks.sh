# shellcheck shell=bash disable=SC2154
# Sourced by run.sh: runs the tasks of the chosen stages, and checks those of the stages before them.
#
# A finished task leaves a record under exp/records/: its command, then a fingerprint of its inputs.

exec 9>"$exp/.lock"
python -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)' 2>/dev/null ||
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
    python -m lmsenh.report.summary --methods "${systems[*]}" --trainings "$trainings" "$work_dir"
  elif [[ $stop_stage -eq 3 ]]; then
    echo "The enhanced audio is in $exp/enhanced"
  fi
  [[ $stop_stage -lt 7 ]] || echo "Report:         $exp/report/index.html"
  exit
}

# task RESULT INPUT... -- COMMAND...    $record names the task, if its result does not.
task() {
  local result=$1 name=${record:-${1#"$work_dir"/}} inputs=() file now cause=
  shift
  while [[ $1 != -- ]]; do inputs+=("$1") && shift; done
  shift
  local program=$1
  [[ $program == /* ]] || program=$LMSENH_ROOT/$program
  [[ $CURRENT -gt 0 ]] || inputs+=("$program")
  file=$exp/records/$name now="${*@Q}"$'\n'$(python -m lmsenh.recipe.fingerprint "${inputs[@]}")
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

# A task that is left out if the recipe in $reuse has finished it with the same settings.
reusable_task() {
  local result=$1 name=${1#"$work_dir"/} words=("$@") theirs
  while [[ $1 != -- ]]; do shift; done
  shift
  set -- "${@/#"$work_dir"/"$reuse"}"
  theirs=$reuse/exp/records/$name
  if [[ -n $reuse && -e $reuse/$name && -f $theirs && $(<"$theirs") == "${*@Q}"$'\n'* ]]; then
    REUSED[$result]=$reuse/$name
    [[ $CURRENT -lt $stage ]] || echo "-- $name: taken from $reuse"
  else
    task "${words[@]}"
  fi
}

# Prints where the result $1 of a reusable task is.
trained() { printf '%s\n' "${REUSED[$1]:-$1}"; }
