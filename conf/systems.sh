# shellcheck shell=bash disable=SC2034
# The systems that --methods can name. To add one, add a line.

# Sets, for the system $1:
#   model     the name of its model under exp/models, or nothing if the method needs none
#   style     its preset for enhancement
#   settings  those that differ from the preset
#   after     the system whose output it takes, or nothing if it takes the noisy input
describe_system() {
  model='' style=default settings='' after=''
  case $1 in
    lms)               model=lms ;;
    lms-it[1-9])       model=lms settings="iterations=${1#lms-it}" ;;
    lms-paper)         model=lms-paper style=paper ;;
    lms-paper-it[1-9]) model=lms-paper style=paper settings="iterations=${1#lms-paper-it}" ;;
    dolphin)           model=dolphin ;;
    dolphin-1ch)       model=dolphin settings="location=false" ;;
    dolphin-start)     model=dolphin settings="steps=0" ;;
    dolphin-paper)     model=dolphin style=paper ;;
    dolphin-paper-1ch) model=dolphin style=paper settings="location=false" ;;
    dolphin-lms)       model=lms after=dolphin ;;
    dolphin-conv)      model=dolphin-conv ;;
    vts)               model=vts ;;
    logmmse | wiener | klt | mband) ;;
    *) return 1 ;;
  esac
}

# Sets method and model_preset for the model $1.
describe_model() {
  case $1 in
    *-paper) method=${1%-paper} model_preset=paper ;;
    *)       method=$1 model_preset=default ;;
  esac
}

# Prints the system that stands for $1 under --preset paper.
paper_system() {
  case $1 in
    lms | lms-it?)         echo "lms-paper${1#lms}" ;;
    dolphin | dolphin-1ch) echo "dolphin-paper${1#dolphin}" ;;
    *)                     echo "$1" ;;
  esac
}
