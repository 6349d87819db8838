#!/usr/bin/env bash
# Usage: ./run.sh [--egs NAME] [--stage N] [--stop-stage N] [--methods "lms logmmse"] [OPTION]...
#
# Runs a recipe of egs/ through these stages (docs/recipes.md). A run that starts after stage 0 keeps the
# options of the run before it.
#
#   0 prepare the corpora   2 train the enhancers   4 signal measures        6 decode and score
#   1 mix the conditions    3 enhance               5 train the recogniser   7 report

# shellcheck disable=SC2154  # the settings come from conf/defaults.conf, and the lists from `lmsenh plan`
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname -- "$0")/path.sh"
# shellcheck source=utils/recipe/options.sh
. "$LMSENH_ROOT/utils/recipe/options.sh"
# shellcheck source=utils/recipe/stages.sh
. "$LMSENH_ROOT/utils/recipe/stages.sh"

# Each piece of work is `make_result RESULT STEP ARGUMENT...`. In stages before --stage, it only checks the result.

begin_stage 0 "prepare the corpora"
make_result "$corpus" prepare.sh --downloads "$downloads" "$corpus" "$data" "$prepare" "${corpus_options[@]}"
if $mix; then
  make_result "$data/noise" prepare.sh --downloads "$downloads" "$data/noise" "$data/noise" \
    "$LMSENH_ROOT/local/noise.py" --default "$default_noise" ${noise:+"--noise=$noise"}
fi
[[ -z $strengths ]] || has_set dev || die "--strengths needs a dev set, and the corpus has none"

begin_stage 1 "mix the conditions"
for words in "${mixes[@]}"; do
  read -r role clean background out <<<"$words"
  options=(--protocol "$protocol" --role "$role" --snr="$snr" --channels "$channels" --split-noise "$split_noise")
  if $mix; then options+=(--room "$(first_of local/room.sofa)"); fi
  if [[ $role == test ]]; then options+=(--role "$test_role" --conditions "$data/conditions.tsv"); fi
  make_result "$data/$out" mix.sh "${options[@]}" "$data/$clean" "$data/$background" "$data/$out"
done

begin_stage 2 "train the enhancers"
for model in "${models[@]}"; do
  is_trained "$model" || { echo "-- $model is not trained, as the corpus has no clean speech" && continue; }
  make_or_reuse "$exp/models/$model" train.sh --preset "${preset_of[$model]}" --set "${train_settings_of[$model]}" \
    --noise "$(first_of "${noise_of[$model]}")" "${method_of[$model]}" "$(in_data "${data_of[$model]}")" \
    "$exp/models/$model"
done

begin_stage 3 "enhance"
for system in "${enhancers[@]}"; do
  for set in "${sets[@]}"; do
    [[ $set != dev ]] || has_set dev || continue
    in=$(audio_of "${after_of[$system]}" "$set") out=$(audio_of "$system" "$set")
    model=${model_of[$system]:+$(place_of "$exp/models/${model_of[$system]}")}
    [[ -z $model ]] || is_trained "${model_of[$system]}" || model=
    if [[ -n ${command_of[$system]} ]]; then
      make_result "$out" enhance_command.sh "${command_of[$system]}" "$in" "$out"
    else
      overrides=${without_channel_of[$system]}
      [[ $set != train_multi || -f $data/$set/utt2condition ]] || overrides= # Aurora 4's list names no conditions
      make_result "$out" enhance.sh --preset "${preset_of[$system]}" --set "${settings_of[$system]}" \
        --without-channel "$overrides" --conditions "$data/conditions.tsv" \
        "${model:-${method_of[$system]}}" "$in" "$out"
    fi
  done
done

begin_stage 4 "signal measures"
measure() { # SYSTEM. Where no set has references, the test set is measured without them.
  if [[ $1 == unprocessed ]]; then align=false; else align=true; fi
  for set in dev test; do
    [[ -f $data/$set/spk1.scp || ( $set == test && ! -f $data/dev/spk1.scp ) ]] || continue
    make_result "$exp/measures/$1/$set.csv" measure.sh --align "$align" "$(audio_of "$1" "$set")" \
      "$exp/measures/$1/$set.csv"
  done
}
for system in unprocessed "${systems[@]}"; do measure "$system"; done

begin_stage 5 "train the recogniser"
if [[ ! -f $data/test/text ]]; then
  echo "Nothing is recognised: the test set has no transcripts."
  recogniser=none
fi
read -ra options <<<"$asr_train_options"
options=(--recogniser "$recogniser" "${options[@]}")
if [[ $recogniser != none ]]; then
  in=$(first_of train_asr train) out=$exp/asr/clean
  make_or_reuse "$out" asr/train.sh "${options[@]}" "${in:-$data/train}" "$data/local" "$out"
  for system in unprocessed "${systems[@]}"; do
    in=$(audio_of "$system" train_multi) out=$exp/asr/multi-$system
    if $multi; then make_result "$out" asr/train.sh "${options[@]}" --input auto "$in" "$data/local" "$out"; fi
  done
fi

begin_stage 6 "decode and score"
read -ra options <<<"$asr_decode_options"
options=(--word-filter "$(first_of local/word_filter.txt)" "${options[@]}")
score() { # SYSTEM TRAINING RECOGNISER INPUT
  make_result "$exp/scores/$1.$2" asr/score.sh --training "$2" --input "$4" "${options[@]}" \
    "$(place_of "$exp/asr/$3")" "$(! has_set dev || audio_of "$1" dev)" "$(audio_of "$1" test)" "$exp/scores/$1"
}
if [[ $recogniser != none ]]; then
  for system in unprocessed "${systems[@]}"; do
    score "$system" clean clean "${input_of[$system]:-both}"
    if $multi; then score "$system" multi "multi-$system" auto; fi
    [[ -n $strengths && $system != unprocessed ]] || continue
    make_result "$exp/tuning/$system" asr/tune.sh --strengths "$strengths" --after "${after_of[$system]}" \
      "${options[@]}" "$(place_of "$exp/asr/clean")" "$work_dir" "$system"
    measure "$system-tuned"
    score "$system-tuned" clean clean audio
    shown+=("$system-tuned")
  done
fi

begin_stage 7 "report"
report || failed exp/report

finish
