#!/usr/bin/env bash
# Usage: ./run.sh [--egs NAME] [--stage N] [--stop-stage N] [--methods "lms logmmse"] [OPTION]...
#
# Runs a recipe of egs/ through these stages (docs/recipes.md). A run that starts after stage 0 keeps the
# options of the run before it.
#
#   0 prepare the corpora   2 train the enhancers   4 signal measures        6 decode and score
#   1 mix the conditions    3 enhance               5 train the recogniser   7 report

# shellcheck disable=SC2154  # the settings come from conf/defaults.conf
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname -- "$0")/path.sh"
# shellcheck source=utils/recipe/options.sh
. "$LMSENH_ROOT/utils/recipe/options.sh"
"$LMSENH_ROOT/utils/make_env.sh"
# shellcheck source=path.sh
. "$LMSENH_ROOT/path.sh"
# shellcheck source=utils/recipe/plan.sh
. "$LMSENH_ROOT/utils/recipe/plan.sh"
# shellcheck source=utils/recipe/tasks.sh
. "$LMSENH_ROOT/utils/recipe/tasks.sh"

# Each piece of work is `task RESULT INPUT... -- COMMAND...`. Tasks before --stage are checked instead of run.

begin_stage 0 "prepare the corpora"
if $mix; then
  task "$data/test_clean" "${corpus_paths[@]}" -- "$prepare" "${corpus_options[@]}" "$data"
  task "$data/noise" "$noise" -- local/noise.py --downloads "$downloads" --default "$default_noise" \
    ${noise:+--noise "$noise"} "$data/noise"
else
  task "$data/test" "${corpus_paths[@]}" -- "$prepare" "${corpus_options[@]}" "$data"
fi

begin_stage 1 "mix the conditions"
mix_set() { # ROLE SPEECH RESULT [OPTION]...
  task "$data/$3" "$data/$2" "$data/noise" "$acoustics" -- steps/mix.sh "${mix_options[@]}" --role "$1" "${@:4}" \
    "$data/$2" "$data/noise" "$data/$3"
}
if $mix; then
  if [[ $protocol == chime ]]; then
    mix_set corpus train_clean train
    mix_set noise train_clean train_noise
    if $multi; then mix_set train train_clean train_multi; fi
  elif $multi; then
    mix_set train train train_multi
  fi
  mix_set dev dev_clean dev
  mix_set test test_clean test --conditions "$data/conditions.tsv"
elif $multi && [[ $protocol == chime ]]; then
  task "$data/train_multi" "$data/train" "$data/train_noise" -- steps/mix.sh --protocol chime --snr "$snr" \
    --role train "$data/train" "$data/train_noise" "$data/train_multi"
fi

begin_stage 2 "train the enhancers"
for model in "${models[@]}"; do
  describe_model "$model"
  if [[ $method == lms ]]; then
    settings=$lms_train train_noise=
  else
    settings=$dolphin_train train_noise=$(first_of "$data/train_noise")
  fi
  reusable_task "$exp/models/$model" "$data/train" "$train_noise" -- steps/train.sh --preset "$model_preset" \
    --set "$settings" ${train_noise:+--noise "$train_noise"} "$method" "$data/train" "$exp/models/$model"
done

begin_stage 3 "enhance"
for system in "${enhancers[@]}"; do
  for set in "${sets[@]}"; do
    out=$(audio_of "$system" "$set")
    if [[ -n ${outside[$system]:-} ]]; then
      task "$out" "$data/$set" -- steps/enhance_command.sh "${outside[$system]}" "$data/$set" "$out"
    else
      describe_system "$system"
      in=$(audio_of "${after:-unprocessed}" "$set")
      model=${model:+$(trained "$exp/models/$model")}
      task "$out" "$in" "$model" -- steps/enhance.sh --preset "$style" --set "$settings" \
        "${model:-$system}" "$in" "$out"
    fi
  done
done

begin_stage 4 "signal measures"
for system in unprocessed "${systems[@]}"; do
  for set in dev test; do
    if [[ -f $data/$set/spk1.scp ]]; then
      in=$(audio_of "$system" "$set") out=$exp/measures/$system/$set.csv
      task "$out" "$in" -- steps/measure.sh "$in" "$out"
    fi
  done
done

begin_stage 5 "train the recogniser"
train_asr=(steps/asr/train.sh --recogniser "$recogniser" "${asr_train_words[@]}")
if [[ ! -f $data/test/text ]]; then
  echo "Nothing is recognised: the test set has no transcripts."
  recogniser=none
fi
if [[ $recogniser != none ]]; then
  in=$(first_of "$data/train_asr" "$data/train") out=$exp/asr/clean
  reusable_task "$out" "$in" "$data/local" -- "${train_asr[@]}" "$in" "$data/local" "$out"
  for system in unprocessed "${systems[@]}"; do
    in=$(audio_of "$system" train_multi) out=$exp/asr/multi-$system
    if $multi; then task "$out" "$in" "$data/local" -- "${train_asr[@]}" --input auto "$in" "$data/local" "$out"; fi
  done
fi

begin_stage 6 "decode and score"
score() { # SYSTEM TRAINING RECOGNISER INPUT
  local model dev test
  model=$(trained "$exp/asr/$3") dev=$(audio_of "$1" dev) test=$(audio_of "$1" test)
  record=exp/scores/$1.$2 task "$exp/scores/$1" "$model" "$dev" "$test" -- steps/asr/score.sh --training "$2" \
    --input "$4" "${asr_decode_words[@]}" "$model" "$dev" "$test" "$exp/scores/$1"
}
if [[ $recogniser != none ]]; then
  for system in unprocessed "${systems[@]}"; do
    if [[ $system == lms*-it? ]]; then score "$system" clean clean auto; else score "$system" clean clean both; fi
    if $multi; then score "$system" multi "multi-$system" auto; fi
  done
fi

begin_stage 7 "report"
python -P -m lmsenh.recipe.describe --name="${RECIPE##*/}" --protocol="$protocol" --synthetic="$synthetic" \
  --paper="$paper" --command="$PUBLIC_COMMAND" -- "$data/recipe.json" "${notes[@]}"
task "$exp/report" -- steps/make_report.sh --methods "${systems[*]}" --trainings "$trainings" "$work_dir"

finish
