#!/usr/bin/env bash
# Prints the Python that can build our environment, or that has the packages already. It expects path.sh's settings.
set -euo pipefail

fail() {
  echo "polyspot: $*" >&2
  exit 1
}

is_ours() { "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 15))' 2>/dev/null; }

if [ -n "$POLYSPOT_PYTHON" ]; then
  [ -x "$POLYSPOT_PYTHON" ] || fail "$POLYSPOT_PYTHON is gone: correct POLYSPOT_PYTHON in $POLYSPOT_ROOT/path.sh, or empty it"
  is_ours "$POLYSPOT_PYTHON" || fail "Python 3.15 is needed, and POLYSPOT_PYTHON=$POLYSPOT_PYTHON is another"
  echo "$POLYSPOT_PYTHON"
  exit
fi
# Our own environment is first on PATH, and can't be the Python that rebuilds it.
PATH=${PATH//"$POLYSPOT_TOOLS/python/bin:"/}
if [ -n "${PYTHON-}" ]; then candidates=("$PYTHON"); else candidates=(python3 python3.15); fi
for python in "${candidates[@]}"; do
  if is_ours "$python"; then command -v "$python" && exit; fi
done
fail "Python 3.15 is needed${PYTHON:+, and PYTHON=$PYTHON is another}: put python3.15 on PATH, or name it in PYTHON"
