# shellcheck shell=bash
# Source this after giving each option's variable its default. It leaves the other arguments in "$@".
#
#   --some-name VALUE, --some-name=VALUE   set some_name; an undeclared name is an error, and a value is only ever text
#   --config FILE                          shell assignments, read first so that the command line wins
#   --help, -h                             print_help
#   --                                     ends the options
#
# A default of true or false makes an option Boolean. nj, stage and stop_stage take whole numbers.
# If ONLY_OPTIONS lists some names, all other options are passed over.

# Prints $help_message or, without one, the script's opening comment and its commented `name=default` lines.
print_help() {
  if [[ -n ${help_message:-} ]]; then
    printf '%s\n' "$help_message"
  else
    sed -E -n -e '/^# shellcheck/d' -e '2,/^([^#]|$)/s/^# ?//p' -- "$0"
    printf '\nOptions:\n'
    sed -E -n -e '/parse_options\.sh/q' -e '/^[a-z][a-z0-9_]*=.*[[:space:]]# /!d' \
      -e ':dash' -e 's/^([a-z0-9-]*)_/\1-/' -e 't dash' -e 's/^/  --/p' -- "$0"
  fi
}

_option_error() {
  printf '%s: %s\n' "$0" "$1" >&2
  exit 1
}

_option_variables() { compgen -v | LC_ALL=C grep '^[a-z]' || true; }

_option_declared=$'\n'$(_option_variables)$'\n'
_option_booleans=
for _option_name in $_option_declared; do
  case ${!_option_name-} in true | false) _option_booleans+=" $_option_name " ;; esac
done

_option_names=() _option_values=() _option_configs=()
while [[ $# -gt 0 ]]; do
  case $1 in
    --) shift && break ;;
    --help | -h) print_help && exit 0 ;;
    --*=*) _option_flag=${1%%=*} _option_value=${1#*=} && shift ;;
    --*) _option_flag=$1 _option_value=${2-} && { shift 2 || _option_error "$1 needs a value"; } ;;
    *) break ;;
  esac
  _option_name=${_option_flag#--}
  _option_name=${_option_name//-/_}
  if [[ -n ${ONLY_OPTIONS:-} && " $ONLY_OPTIONS " != *" $_option_name "* ]]; then
    continue
  elif [[ $_option_name == config ]]; then
    _option_configs+=("$_option_value")
  elif [[ $_option_name != *$'\n'* && $_option_declared == *$'\n'"$_option_name"$'\n'* ]]; then
    _option_names+=("$_option_name") _option_values+=("$_option_value")
  else
    _option_error "unknown option $_option_flag (see --help)"
  fi
done

for _option_index in "${!_option_configs[@]}"; do
  _option_config=${_option_configs[_option_index]}
  [[ -r $_option_config && ! -d $_option_config ]] || _option_error "cannot read the config file '$_option_config'"
  _option_text=$(tr -d '\r' <"$_option_config")
  _option_text=${_option_text#$'\xef\xbb\xbf'}
  "$BASH" -n -c "$_option_text" "$_option_config" || exit 1
  trap '_option_error "$_option_config: expected lines like name=value, with quotes around a value that has spaces"' ERR
  # shellcheck source=/dev/null
  . /dev/stdin <<<"$_option_text"
  trap - ERR
  for _option_name in $(_option_variables); do
    [[ $_option_declared == *$'\n'"$_option_name"$'\n'* ]] || _option_error "$_option_config: unknown option $_option_name"
  done
done

for _option_index in "${!_option_names[@]}"; do
  printf -v "${_option_names[_option_index]}" '%s' "${_option_values[_option_index]}"
done

for _option_name in $_option_booleans; do
  [[ ${!_option_name} == true || ${!_option_name} == false ]] ||
    _option_error "--${_option_name//_/-} takes true or false, not '${!_option_name}'"
done
for _option_name in stage stop_stage; do
  [[ ${!_option_name-0} =~ ^(0|-?[1-9][0-9]*)$ ]] ||
    _option_error "--${_option_name//_/-} takes a whole number, not '${!_option_name}'"
done
[[ ${nj-1} =~ ^[1-9][0-9]*$ ]] || _option_error "--nj takes a whole number from 1 up, not '${nj-}'"
[[ ${cmd-unset} == *[![:space:]]* ]] || _option_error "--cmd is empty"

unset -f _option_error _option_variables
unset "${!_option_@}"
