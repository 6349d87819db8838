# shellcheck shell=bash disable=SC2154
# The systems that --methods can name, besides each method under its own name. A recipe.conf may have such lines too:
#
#   system NAME BASE [--preset P] [--set "a=1 b=2"] [--train "a=1"] [--data SET] [--noise SET] [--after SYSTEM]
#                    [--without-channel "a=1"] [--input both|auto]

system lms lms --train "$lms_train"
system lms-paper lms --preset paper --without-channel "channel=false iterations=4"
system lms-neural lms --preset neural
system lms-paper-long lms-paper --set "paper_longest_frames=40 paper_beam=1e6 paper_mismatch=bands"
system lms-paper-input-phase lms-paper --set paper_lost_band_db=200
system lms-paper-corpus-phase lms-paper --set output=corpus-phase
for N in {1..9}; do
  system "lms-it$N" lms --set "iterations=$N" --input auto
  system "lms-paper-it$N" lms-paper --set "iterations=$N" --input auto
done

for METHOD in dolphin dolphin-conv vts; do
  system "$METHOD" "$METHOD" --train "$dolphin_train" --noise train_noise
done
system dolphin-1ch dolphin --set location=false
system dolphin-start dolphin --set steps=0
system dolphin-paper dolphin --preset paper
system dolphin-paper-1ch dolphin-paper --set location=false
system dolphin-lms lms --after dolphin
