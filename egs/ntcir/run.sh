#!/usr/bin/env bash
# Japanese lectures: spoken term detection, with the tables of Iwate Prefectural University's NTCIR-12 system.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

corpus=  # PATH: a table of the lectures' inter-pausal units, with their kana; README.md gives its columns
langs=ja
network=medium
finetune=false
# Any stage: what to make
term_tables=true  # run every system of the paper's two tables
keyword_letters=3
listed_hits=1000

adjust_settings() {
  [ -f "$corpus" ] || fail "--corpus must name the table of segments: see $recipe/README.md"
}

import_corpus() {
  local/corpora/ntcir.py "$corpus" data/ntcir
  import_tables data/ntcir "$langs"
}

# shellcheck source=run.sh
. "$root/run.sh"
