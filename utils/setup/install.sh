#!/usr/bin/env bash
# Installs whatever is missing into $POLYSPOT_TOOLS. --pretrained adds transformers, and --dev the test tools too.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../path.sh"

if [ -n "$POLYSPOT_PYTHON" ]; then
  [ -x "$POLYSPOT_PYTHON" ] && exec "$POLYSPOT_PYTHON" -m utils.setup.install "$@" "$POLYSPOT_TOOLS"
  echo "install: $POLYSPOT_PYTHON is gone: correct POLYSPOT_PYTHON in $POLYSPOT_ROOT/path.sh, or empty it" >&2
  exit 1
fi
# Our own environment is first on PATH, and can't be the Python that rebuilds it.
PATH=${PATH//"$POLYSPOT_TOOLS/python/bin:"/}
for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
  if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    exec "$python" -m utils.setup.install "$@" "$POLYSPOT_TOOLS"
  fi
done
echo "install: polyspot needs Python 3.11 or later; put it on PATH, or name it in PYTHON" >&2
exit 1
