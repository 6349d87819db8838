# shellcheck shell=bash disable=SC2154,SC2034
# Sourced by run.sh: checks the settings, and turns them into the lists that the stages go through.

# shellcheck source=conf/systems.sh
. "$LMSENH_ROOT/conf/systems.sh"

mkdir -p -- "$WORK/exp"
work_dir=$(absolute "$WORK")
data=$work_dir/data exp=$work_dir/exp downloads=${downloads:-$work_dir/downloads}

one_of() { [[ " $2 " == *" ${!1} "* ]] || die "--${1//_/-} takes one of: ${2// /, }; not '${!1}'"; }
one_of preset "default paper"
one_of protocol "aurora chime"
one_of recogniser "auto kaldi pocketsphinx none"

# Prints the first of the paths that exists, if any.
first_of() {
  local path
  for path; do [[ ! -e $path ]] || { printf '%s\n' "$path" && return; }; done
}

# Prints the data directory that holds the set $2 after the system $1.
audio_of() { if [[ $1 == unprocessed ]]; then echo "$data/$2"; else echo "$exp/enhanced/$1/$2"; fi; }

append_once() {
  local -n list=$1
  [[ " ${list[*]} " == *" $2 "* ]] || list+=("$2")
}

program_of() { if [[ $1 == /* ]]; then echo "$1"; else echo "$LMSENH_ROOT/$1"; fi; }

[[ -f $(program_of "$prepare") ]] || die "$RECIPE/recipe.conf: prepare='$prepare' names no script"
corpus_options=(--downloads "$downloads") corpus_paths=("$(program_of "$prepare")")
for name in $prepare_options; do
  [[ -z ${!name} ]] || corpus_options+=("--${name//_/-}=${!name}")
  [[ ${!name} != /* ]] || corpus_paths+=("${!name}")
done
for name in speech rir; do
  [[ -z ${!name} || " $prepare_options " == *" $name "* ]] || die "the recipe ${RECIPE##*/} takes no --$name"
done
$mix || [[ -z $noise ]] || die "the corpus of ${RECIPE##*/} comes mixed, so it takes no --noise"

if [[ $recogniser == auto ]]; then
  if "$LMSENH_ROOT/steps/asr/have_kaldi.sh"; then recogniser=kaldi; else recogniser=pocketsphinx; fi
fi
case ${trainings//,/ } in
  clean) multi=false ;;
  "clean multi") multi=true trainings="clean multi" ;;
  *) die "--trainings takes clean or \"clean multi\", not '$trainings'" ;;
esac
# Whether the protocol trains on noise decides the test sets, so that they are the same with and without Kaldi.
mix_options=(--protocol "$protocol" --snr "$snr")
if [[ $protocol == chime ]]; then
  mix_options+=(--room "$data/local/room.sofa" --split-noise true) acoustics=$data/local/room.sofa
else
  mix_options+=(--channels "$channels" --split-noise "$multi") acoustics=$channels
fi
if $multi && [[ $recogniser != kaldi ]]; then
  echo "Multi-condition training is left out: it needs Kaldi (utils/install_kaldi.sh)."
  multi=false trainings=clean
fi
sets=(dev test)
if $multi; then sets+=(train_multi); fi
read -ra asr_train_words <<<"$asr_train_options"
read -ra asr_decode_words <<<"$asr_decode_options"

# systems: the rows of the tables. enhancers: those and the systems that they follow. models: what they all need.
systems=() enhancers=() models=()
declare -A outside
read -ra names <<<"${methods//,/ }"
while IFS= read -r line; do
  [[ -n $line ]] || continue
  [[ $line =~ ^([[:alnum:]][[:alnum:]_-]*)=(.+)$ ]] || die "--external takes NAME=command {in} {out}, not '$line'"
  name=${BASH_REMATCH[1]}
  outside[$name]=${BASH_REMATCH[2]}
  if [[ $name == unprocessed ]] || describe_system "$name"; then die "--external: the name $name is taken"; fi
  names+=("$name")
done <<<"$external"

add_enhancer() {
  local model style settings after
  if [[ -z ${outside[$1]:-} ]]; then
    describe_system "$1" || die "--methods: no system is called '$1'; conf/systems.sh lists them"
    [[ -z $after ]] || add_enhancer "$after"
    [[ -z $model ]] || append_once models "$model"
  fi
  append_once enhancers "$1"
}
for name in "${names[@]}"; do
  [[ $name != unprocessed ]] || continue
  [[ $preset == default ]] || name=$(paper_system "$name")
  add_enhancer "$name"
  append_once systems "$name"
done
