#!/usr/bin/env bash
# Czech and Dutch: two hours of acted dialogue from the game Fish Fillets NG, which stage 0 downloads.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

corpus=  # PATH: a folder with the game's three Debian packages or their contents, in place of the download
langs="cs nl"
wordfreq=true
vocab_size=50000
finetune=false
lattice_beam=4
max_active=1000
search_beam=9
search_lattice_beam=4
search_max_active=400
closed_units=syllable
morfessor_words=6000
report_audio=true

# Shorter than the network's own schedule, to keep the demo quick.
adjust_settings() {
  if [ "$engine $network" = "torch small" ]; then epochs=${epochs:-2}; fi
}

import_corpus() {
  local/corpora/fillets.py --corpus "$corpus" data/fillets
  for lang in $langs; do import_tables "data/fillets/$lang" "$lang"; done
}

# shellcheck source=run.sh
. "$root/run.sh"
