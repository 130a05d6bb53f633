#!/usr/bin/env bash
# usage: tests/bench/engines_on_demo.sh WORK
# Trains the demo's network with both engines and two seeds, and prints each one's time and pooled dev WER.
# WORK is a demo that has run through stage 7. This takes about 40 minutes on two cores.
set -euo pipefail
cd "$1"
# shellcheck source=path.sh
. ./path.sh
# These would hold Kaldi back from its fastest BLAS kernels.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

for engine in nnet3 torch; do
  for seed in 1 2; do
    model=exp/engines/${engine}_$seed
    steps/chain/train.py --engine $engine --network small --seed $seed \
      data/multi/train_sp exp/chain/lats exp/chain/tree $model
    for lang in cs nl; do
      steps/decode.py --lattice-beam 4 --max-active 2000 exp/graph/tree/$lang/closed data/$lang/dev $model $model/$lang
      steps/evaluate.py --lang $lang --system $engine data/$lang/dev $model/$lang $model/$lang/score
    done
  done
done >&2

for model in exp/engines/*; do
  awk -v model="$model" '/^# finished/ { seconds = $4 } /^%WER/ { errors += $4; words += $6 }
    END { printf "%s\t%.0f s\t%.2f WER\n", model, seconds, 100 * errors / words }' \
    "$model/log/train.step.log" "$model"/*/score/dev/wer
done
