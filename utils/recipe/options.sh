# shellcheck shell=bash disable=SC2154,SC2034
# Sourced by run.sh: sets every variable of conf/defaults.conf. In rising order of precedence, a value comes from
# there, from the recipe.conf, from the run before (unless this one starts at stage 0) and from the command line.

# shellcheck source=utils/recipe/words.sh
. "$LMSENH_ROOT/utils/recipe/words.sh"

lower_case_variables() { compgen -v | grep '^[a-z]'; }

# Sources a file of settings, also one saved with a byte-order mark and CRLF.
read_settings() {
  # shellcheck source=/dev/null
  . <(sed -e $'1s/^\xef\xbb\xbf//' -e $'s/\r$//' -- "$1")
}

# A line of conf/systems.sh or of a recipe.conf.
system() { SYSTEMS+=("--system=${*@Q}"); }

# Makes absolute the settings that name a file or a directory.
resolve_paths() {
  local name
  for name in speech noise rir reuse downloads; do
    [[ -z ${!name} ]] || printf -v "$name" %s "$(absolute "${!name}")"
  done
  for name in channels $prepare_options; do
    [[ ! -e ${!name} ]] || printf -v "$name" %s "$(absolute "${!name}")"
  done
  [[ $recogniser != *:* || ! -d ${recogniser#*:} ]] || recogniser=${recogniser%%:*}:$(absolute "${recogniser#*:}")
}

# Prints the names of the settings whose value is not the recipe's own.
changed_settings() {
  local name
  for name in "${SETTINGS[@]}"; do
    [[ $name =~ ^(egs|work_dir|stage|stop_stage)$ || ${!name-} == "${RECIPE_VALUES[$name]}" ]] || echo "$name"
  done
}

# shellcheck source=cmd.sh
. "$LMSENH_ROOT/cmd.sh"
# shellcheck source=conf/defaults.conf
. "$LMSENH_ROOT/conf/defaults.conf"
ARGUMENTS=("$@") SYSTEMS=()

# These three options say which files hold the other settings.
find_recipe() {
  local egs='' work_dir='' stage=0 ONLY_OPTIONS="egs work_dir stage" help_message
  help_message=$(
    sed -n '2,/^$/s/^# \{0,1\}//p' -- "$LMSENH_ROOT/run.sh"
    printf '\nOptions, as --name VALUE:\n'
    sed -e '1,3d' -e '/^notes=/d' -e ':dash' -e 's/^\([a-z-]*\)_/\1-/' -e 't dash' -- "$LMSENH_ROOT/conf/defaults.conf"
  )
  # shellcheck source=utils/parse_options.sh
  . "$LMSENH_ROOT/utils/parse_options.sh"
  EGS=$egs WORK=$work_dir STAGE=$stage
}
find_recipe "$@"
[[ -n $EGS || ! -f $WORK/exp/recipe ]] || EGS=$(<"$WORK/exp/recipe")
EGS=$(recipe_directory "${EGS:-$egs}")
[[ -f $EGS/recipe.conf ]] || die "$EGS has no recipe.conf; the recipes are: $(cd "$LMSENH_ROOT/egs" && echo *)"
RECIPE=$(cd -- "$EGS" && pwd -P)
WORK=$(absolute "${WORK:-$RECIPE}")
[[ ! -f $WORK/exp/recipe || $(<"$WORK/exp/recipe") -ef $RECIPE || ! -d $(<"$WORK/exp/recipe") ]] ||
  die "$WORK holds the results of $(<"$WORK/exp/recipe"); choose another --work-dir"

KNOWN=$(lower_case_variables)
read_settings "$RECIPE/recipe.conf"
mapfile -t SETTINGS < <(lower_case_variables)
resolve_paths
declare -A RECIPE_VALUES
for NAME in "${SETTINGS[@]}"; do
  [[ " ${KNOWN//$'\n'/ } $prepare_options " == *" $NAME "* ]] || die "$RECIPE/recipe.conf: unknown setting $NAME"
  RECIPE_VALUES[$NAME]=${!NAME-}
done

[[ $STAGE == 0 || ! -f $WORK/exp/options ]] || read_settings "$WORK/exp/options"
# shellcheck source=utils/parse_options.sh
. "$LMSENH_ROOT/utils/parse_options.sh"
[[ $# -eq 0 ]] || die "unexpected argument '$1'; a list goes in quotes, as in --methods \"lms logmmse\""
[[ $stage =~ ^[0-7]$ && $stop_stage -ge $stage ]] || die "--stage takes 0 to 7, and --stop-stage no less than that"
resolve_paths
RECIPE_SYSTEMS=("${SYSTEMS[@]}") SYSTEMS=()
# shellcheck source=conf/systems.sh
. "$LMSENH_ROOT/conf/systems.sh"
SYSTEMS+=("${RECIPE_SYSTEMS[@]}")

# Succeeds if the setting $1 has a command or a path in its value $2. A hub's model and our scripts in local/ are public.
is_private() {
  local value=$2
  [[ $1 != recogniser || $value != *'{in}'* ]] || return 0
  [[ $1 != recogniser || $value != hf:[[:alnum:]]* ]] || return 1
  while [[ $value =~ (^|[=[:space:]])(local/[[:alnum:]_]+\.(py|sh)) && -f $LMSENH_ROOT/${BASH_REMATCH[2]} ]]; do
    value=${value/"${BASH_REMATCH[0]}"/ }
  done
  [[ $value == */* ]]
}

# What to remember for later runs, and the command for the report, with a placeholder for each path of this machine.
OPTIONS='' PUBLIC_COMMAND="./run.sh --egs ${RECIPE##*/}"
for NAME in $(changed_settings); do
  printf -v OPTIONS '%s%s=%q\n' "$OPTIONS" "$NAME" "${!NAME}"
  if [[ $NAME =~ ^(nj|cmd|downloads)$ ]]; then
    continue
  elif is_private "$NAME" "${!NAME}"; then
    PUBLIC_COMMAND+=" --${NAME//_/-} \"\$${NAME^^}\""
  else
    PUBLIC_COMMAND+=" --${NAME//_/-} $(quoted "${!NAME}")"
  fi
done

[[ $prepare == /* ]] || prepare=$LMSENH_ROOT/$prepare
[[ -f $prepare ]] || die "$RECIPE/recipe.conf: prepare='$prepare' names no script"
corpus_options=()
for NAME in $prepare_options; do
  [[ -z ${!NAME} ]] || corpus_options+=("--${NAME//_/-}=${!NAME}")
done
for NAME in speech rir; do
  [[ -z ${!NAME} || " $prepare_options " == *" $NAME "* ]] || die "the recipe ${RECIPE##*/} takes no --$NAME"
done
$mix || [[ -z $noise ]] || die "the corpus of ${RECIPE##*/} comes mixed, so it takes no --noise"
