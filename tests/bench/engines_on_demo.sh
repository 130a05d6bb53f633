#!/usr/bin/env bash
# usage: tests/bench/engines_on_demo.sh WORK [SEED...]
# Trains the demo's network with both engines, by default with seeds 1 and 2, and prints times and pooled dev WERs.
# WORK is a demo that has run through stage 4. A seed takes about half an hour on two cores.
set -euo pipefail
cd "$1"
shift
[ $# -gt 0 ] || set -- 1 2
# shellcheck source=path.sh
. ./path.sh
# These would hold Kaldi back from its fastest BLAS kernels.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
TIMEFORMAT='%R %U %S'

# measure ENGINE SEED
measure() {
  local model=exp/engines/$1_$2 lang
  touch "$model.begun"
  { time steps/chain/train.py --engine "$1" --network small --seed "$2" \
    data/multi/train_sp exp/chain/lats exp/chain/tree "$model" 2>&3; } 3>&2 2>"$model.running"
  # A rerun finds the model up to date, and its time is not the training's.
  if [ "$model/final.mdl" -nt "$model.begun" ]; then cp "$model.running" "$model.seconds"; fi
  rm "$model".{running,begun}
  for lang in cs nl; do
    steps/graph.py "data/$lang/lang_closed" exp/chain/tree "exp/graph/tree/$lang/closed"
    steps/decode.py --lattice-beam 4 --max-active 2000 \
      "exp/graph/tree/$lang/closed" "data/$lang/dev" "$model" "$model/$lang"
    steps/evaluate.py --lang $lang --system "$1" "data/$lang/dev" "$model/$lang" "$model/$lang/score"
  done
}

mkdir -p exp/engines
{
  steps/chain/tree.py data/multi/train_sp exp/chain/lats exp/chain/tree
  for seed in "$@"; do
    for engine in nnet3 torch; do measure $engine "$seed"; done
  done
} >&2

for times in exp/engines/*.seconds; do
  awk -v model="${times%.*}" 'NR == 1 { wall = $1; cpu = $2 + $3 } /^%WER/ { errors += $4; words += $6 }
    END { printf "%s\t%.0f s\t%.0f CPU s\t%.2f WER\n", model, wall, cpu, 100 * errors / words }' \
    "$times" "${times%.*}"/*/score/dev/wer
done
