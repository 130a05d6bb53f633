#!/usr/bin/env bash
# One language of your own: run.sh --lang CODE --train SOURCE --test SOURCE [--from MODEL]
# A SOURCE is a table of audio and text, a Kaldi data directory, or a folder of audio with .txt files.
# Unless you give them, --network, --epochs, --band, --telephone-share, --subword-langs and --keyword-letters are
# sized to the data. --outside-text, --wikipedia, --word-counts and --keywords each take a plain file.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

lang=  # the language's code; one with no file in conf/lang is pronounced by its spelling
train=  # PATH: the SOURCE to train on
test=  # PATH: the SOURCE to score on
dev=  # PATH: the SOURCE to tune on, if it is not to be held out from train
from=  # PATH: a trained model to start from: an exported folder, or exp/chain/multi
lang_file=  # PATH: a description of the language, like those in conf/lang
train_minutes=  # use only this much of the training data, drawn at random
# Stage 2: lexicons
dictionary=  # PATH: a pronunciation dictionary
# Stage 6: the network
transfer_rate=  # the highest learning rate with --from, if not the network's own
finetune=false

adjust_settings() {
  local name
  [ -n "$lang" ] && [ -n "$train" ] && [ -n "$test" ] ||
    fail "give --lang CODE --train SOURCE --test SOURCE; --help lists the other flags"
  [[ $lang =~ ^[a-zA-Z][a-zA-Z0-9_-]*$ && $lang != multi ]] || fail "--lang takes one code, such as ml or pt-BR"
  [ "${langs:-$lang}" = "$lang" ] || fail "this recipe has one language; egs/multilingual takes --langs"
  [[ $train_minutes =~ ^([0-9]*\.?[0-9]+)?$ ]] || fail "--train-minutes takes a number"
  for name in train test dev from dictionary lang_file; do
    [ -z "${!name}" ] || [ -e "${!name}" ] || fail "--${name//_/-} ${!name} does not exist"
  done
  for name in dictionary lang_file; do
    [ ! -d "${!name}" ] || fail "--${name//_/-} takes a file, and ${!name} is a folder"
  done
  if [ -n "$from" ]; then
    for name in band vectors extractor speaker_corpus; do
      if is_given $name; then fail "--${name//_/-} can't go with --from: the model dictates its inputs"; fi
    done
    [[ $(realpath -- "$from")/ != "$(realpath -m -- "${work:-$recipe/work}")"/* ]] ||
      fail "this run would overwrite the model of --from: choose another --work"
  elif [ -n "$transfer_rate" ]; then
    fail "--transfer-rate needs --from"
  fi
  # The stages have a use of their own for the name lang.
  langs=$lang dictionaries=${dictionary:-$dictionaries}
}

# The language's file, and the model to start from. Every run needs them, whatever its first stage.
take_given_files() {
  local link=conf/lang/$langs.toml
  if [ -L "$link" ] && [ "$lang_file" != "$PWD/$link" ]; then rm "$link"; fi
  if [ -n "$lang_file" ] && [ ! "$lang_file" -ef "$link" ]; then mkdir -p conf/lang && ln -s "$lang_file" "$link"; fi
  if [ -n "$from" ]; then start_from "$from"; fi
}

import_corpus() {
  local home=data/$langs whole=data/$langs/imported/train list='' part parts
  take_given_files
  learn_alphabet "$langs" "$train"
  import "$langs" "$test" "$langs/test"
  if [ -n "$dev" ]; then import "$langs" "$dev" "$langs/imported/dev"; fi
  import "$langs" "$train" "$langs/imported/train" --role train
  if [ -n "$train_minutes" ]; then
    utils/data/subset.py --minutes "$train_minutes" "$whole" "$home/drawn"
    whole=$home/drawn
  fi
  if $search && [ -f "$keywords" ]; then list=$keywords; fi
  local/new_language/check.py --lang "$langs" --dev "${dev:+$home/imported/dev}" --keywords "$list" \
    "$whole" "$home/test" "$home/check"
  parts=("$whole" "$home/imported/dev")
  if [ -z "$dev" ]; then
    parts=("$home"/held_out/{train,dev})
    for part in "${parts[@]}"; do utils/data/hold_out.py --part "${part##*/}" "$whole" "$part"; done
  fi
  # One step writes each set, wherever it comes from, so that a rerun with other flags sees the change.
  utils/data/subset.py "${parts[0]}" "$home/train"
  utils/data/subset.py "${parts[1]}" "$home/dev"
}

size_to_data() {
  if [ "$stage" -gt 0 ]; then take_given_files; fi
  size_settings "$langs"
}

# shellcheck source=run.sh
. "$root/run.sh"
