#!/usr/bin/env bash
# Czech, Dutch and Malayalam, an hour of real speech each, with outside text.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

shared=  # PATH: the folder with corpora/ml-msc, text and wordcounts; README.md says where they come from
corpus=  # PATH: a folder with the game's three Debian packages or their contents, in place of the download
langs="cs nl ml"
subword_langs=ml
fusion=true
finetune_epochs=1
network=$recipe/network.toml
# The ladder's rungs are compared only with each other, and three more such networks would take hours on a CPU.
ladder_network=small
ladder_epochs=1

adjust_settings() {
  [ -d "$shared/corpora/ml-msc" ] || fail "--shared must name a folder with corpora/ml-msc: see $recipe/README.md"
  if ! $finetune && ! is_given fusion; then fusion=false; fi
  outside_text=${outside_text:-$shared/text}
  word_counts=${word_counts:-$shared/wordcounts}
  if [ "${langs%% *}" = cs ]; then morphs=${morphs:-$shared/morphs/ces.word.train.tsv}; fi
}

import_corpus() {
  local/corpora/fillets.py --corpus "$corpus" data/fillets
  for lang in $langs; do
    if [ "$lang" = ml ]; then import_tables "$shared/corpora/ml-msc" ml; else
      import_tables "data/fillets/$lang" "$lang"
    fi
  done
}

# shellcheck source=run.sh
. "$root/run.sh"
