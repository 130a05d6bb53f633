#!/usr/bin/env bash
# Installs what the tests need and runs them. --slow adds the fault tests and the corpus recipes; pytest gets the rest.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
utils/setup/install.sh --dev
# shellcheck source=path.sh
. ./path.sh
exec python -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup "$@"
