#!/usr/bin/env bash
# usage: tests/bench/run.sh OUT_DIR [NAME...]   Times polyspot beside its peers, and writes OUT_DIR/ratios.tsv.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
"$root/utils/setup/install.sh" --dev
# shellcheck source=path.sh
. "$root/path.sh"
# These would hold Kaldi back from its fastest BLAS kernels.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
exec python -m tests.bench.runner "$@"
