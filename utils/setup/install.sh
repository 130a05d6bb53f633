#!/usr/bin/env bash
# Installs whatever is missing into $POLYSPOT_TOOLS. --pretrained adds transformers, and --dev the test tools too.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../path.sh"

python=$(bash "$POLYSPOT_ROOT/utils/setup/find_python.sh")
exec "$python" -m utils.setup.install "$@" "$POLYSPOT_TOOLS"
