#!/usr/bin/env bash
# MUCS 2021, subtask 1: six Indian languages at two sample rates, and a blind set with no language labels.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

corpus=  # PATH: a folder with the corpora as released, at any depth
system=best  # best, or submitted: BUT's entry, with nnet3, x-vectors, word LMs, fine-tuning and mbr
langs="gu hi mr or ta te"
network=paper
telephone_share=0.33
vocab_size=300000
graph_ngrams=3000000
subword_langs="ta te"
pooled_words=20000
finetune_epochs=1
neural_updates=100000
search=false

adjust_settings() {
  [ -d "$corpus" ] || fail "--corpus must name the folder with the corpora: see $recipe/README.md"
  one_of system best submitted
  if [ "$system" = submitted ]; then
    unless_given engine nnet3
    unless_given vectors xvector
    unless_given band wide
    unless_given subword_langs ""
    unless_given finetune true
    unless_given recogniser finetuned_open
    unless_given lid mbr
  fi
}

import_corpus() {
  local/corpora/mucs.py "$corpus" data/mucs
  for lang in $langs; do import_tables "data/mucs/$lang" "$lang"; done
  if [ -e data/mucs/blind.tsv ]; then
    local/import_corpus.py --lang "${langs%% *}" data/mucs/blind.tsv data/multi/blind
  fi
}

# shellcheck source=run.sh
. "$root/run.sh"
