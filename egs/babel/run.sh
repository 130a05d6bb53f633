#!/usr/bin/env bash
# IARPA Babel: keyword search in telephone calls, with the tables of Narasimhan et al. (EMNLP 2014).
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

corpus=  # PATH: a folder with the language packs as released, at any depth
pack=limited  # limited (the 10 hours under sub-train) or full
langs="tr"
band=narrow
network=medium
finetune=false
source_type=splitcts
search_tables=true
# Any stage: what to make
term_tables=false  # run the tables of term detection too, and not only those of keyword search

# The paper's languages, and the number in the names of each one's recordings.
declare -A pack_numbers=([tr]=105 [as]=102 [bn]=103 [ht]=201 [lo]=203 [ta]=204 [zu]=206)

# pack_of LANG: prints the folder that holds the language's conversational/.
pack_of() {
  local call
  call=$(find -L "$corpus" -path "*/conversational/training/audio/*_${pack_numbers[$1]}_*" -print -quit)
  echo "${call%/conversational/*}"
}

adjust_settings() {
  local lang
  [ -d "$corpus" ] || fail "--corpus must name the folder with the language packs: see $recipe/README.md"
  one_of pack limited full
  for lang in $langs; do
    [ -n "${pack_numbers[$lang]:-}" ] || fail "--langs takes some of: ${!pack_numbers[*]}"
    [ -n "$(pack_of "$lang")" ] || fail "$corpus has no training calls of pack ${pack_numbers[$lang]}, for $lang"
  done
}

# The pack's dev calls are the test set, and dev is held out from its training calls.
import_corpus() {
  for lang in $langs; do
    local/corpora/babel.py --lang "$lang" --pack "$pack" "$(pack_of "$lang")" "data/babel/$lang"
    import_and_hold_out "data/babel/$lang/train.tsv" "$lang"
    local/import_corpus.py --lang "$lang" "data/babel/$lang/dev.tsv" "data/$lang/test"
    copy_whole "data/babel/$lang/lexicon.txt" "data/$lang/dictionary.txt"
  done
}

# shellcheck source=run.sh
. "$root/run.sh"
