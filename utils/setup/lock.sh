#!/usr/bin/env bash
# Renews constraints.txt: the latest releases of pyproject.toml's packages that resolve together and have wheels.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
# shellcheck source=path.sh
. ./path.sh

uv pip compile pyproject.toml --upgrade --all-extras --group dev --python-version 3.15 \
  --python-platform x86_64-manylinux_2_28 --only-binary :all: --no-binary mwparserfromhell --system-certs \
  --no-annotate --custom-compile-command utils/setup/lock.sh --quiet --output-file utils/setup/constraints.txt
