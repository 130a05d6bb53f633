#!/usr/bin/env bash
# Your own languages, from tables of audio and text.
set -euo pipefail
recipe=$(dirname "$(readlink -f "$0")")
root=$(dirname "$(dirname "$recipe")")
# shellcheck source=conf/settings.sh
. "$root/conf/settings.sh"

corpus=  # PATH: a folder with <lang>/train.tsv, <lang>/test.tsv and, if you have chosen one, <lang>/dev.tsv

adjust_settings() {
  [ -d "$corpus" ] && [ -n "$langs" ] || fail "give --corpus DIR and --langs CODES: see $recipe/README.md"
}

import_corpus() {
  for lang in $langs; do import_tables "$corpus/$lang" "$lang"; done
}

# shellcheck source=run.sh
. "$root/run.sh"
