#!/usr/bin/env bash
# usage: tests/bench/same_voices.sh TEXT_DIR OUT_DIR
# Language ID where the channel gives nothing away: Hindi and Marathi, synthesised in the same voices from the sentences
# of TEXT_DIR/{hi,mr}.stories.txt. The figures are in OUT_DIR/work/RESULTS.md.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
"$root/utils/setup/install.sh" --dev
# shellcheck source=path.sh
. "$root/path.sh"

for lang in hi mr; do
  [ -e "$2/corpus/$lang/test.tsv" ] ||
    python -m tests.synthetic.corpus --lang $lang --sentences "$1/$lang.stories.txt" --rate 8000 \
      --train 400 --dev 100 --test 200 "$2/corpus/$lang"
done
"$root/egs/multilingual/run.sh" --corpus "$2/corpus" --work "$2/work" --langs "hi mr" --band narrow --speeds 1.0 \
  --network test --finetune false --stop-stage 9
