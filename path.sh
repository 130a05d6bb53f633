# shellcheck shell=bash
# Source this to put `polyspot`, its Python and Kaldi on PATH. It installs nothing: run.sh and tests/run.sh do.

POLYSPOT_ROOT=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
export POLYSPOT_ROOT

# Settings. Edit them here, or set them in the environment.
export KALDI_BUILD=${KALDI_BUILD:-}  # cpu or cuda: the build of Kaldi, if not the installed one, which at first is cpu
export KALDI_ROOT=${KALDI_ROOT:-}  # your own compiled Kaldi, in place of conda-forge's
export TORCH_BUILD=${TORCH_BUILD:-}  # another build of PyTorch than the locked one, as docs/setup.md says
export POLYSPOT_TOOLS=${POLYSPOT_TOOLS:-$POLYSPOT_ROOT/tools}  # where programs are installed, and caches kept
export POLYSPOT_PYTHON=${POLYSPOT_PYTHON:-}  # the full path of a Python that has the packages, in place of our own

# Steps run in the work directory, so these must not depend on where we are now.
[[ $POLYSPOT_TOOLS == /* ]] || POLYSPOT_TOOLS=$PWD/$POLYSPOT_TOOLS
[[ ${KALDI_ROOT:-/} == /* ]] || KALDI_ROOT=$PWD/$KALDI_ROOT

PATH=$POLYSPOT_TOOLS/programs/bin:$PATH
if [ -n "$KALDI_ROOT" ]; then
  for kaldi_programs in "$KALDI_ROOT"/{bin,tools/openfst/bin,src/*bin}; do
    if [ -d "$kaldi_programs" ]; then PATH=$kaldi_programs:$PATH; fi
  done
  unset kaldi_programs
fi
if [ -n "$POLYSPOT_PYTHON" ]; then PATH=$POLYSPOT_TOOLS/borrowed$POLYSPOT_PYTHON:$PATH; else
  PATH=$POLYSPOT_TOOLS/python/bin:$PATH
fi
export PATH=$POLYSPOT_ROOT/bin:$PATH

export PYTHONPATH=$POLYSPOT_ROOT PYTHONSAFEPATH=1 PYTHONUTF8=1
# The tree may be read-only, so compiled code goes beside the tools.
export NUMBA_CACHE_DIR=$POLYSPOT_TOOLS/cache/numba TRITON_CACHE_DIR=$POLYSPOT_TOOLS/cache/triton
# Kaldi's tables are sorted by bytes.
export LC_ALL=C
