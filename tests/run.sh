#!/usr/bin/env bash
# Installs what the tests need and runs them. --slow adds the fault tests and the corpus recipes; pytest gets the rest.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
utils/setup/install.sh --dev
# shellcheck source=path.sh
. ./path.sh
# The workers fill the cores already.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec python -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup "$@"
