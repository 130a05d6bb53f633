"""The programs and libraries that the recipes use, and whether each one starts on this machine."""

import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from utils.cli import run_command
from utils.launch.machine import core_count

KALDI_AND_SCTK = """
    acc-lda acc-tree-stats add-deltas add-self-loops ali-to-pdf ali-to-phones ali-to-post apply-cmvn apply-cmvn-online
    apply-cmvn-sliding arpa-to-const-arpa arpa2fst build-tree chain-est-phone-lm chain-get-supervision
    chain-make-den-fst cluster-phones compile-questions compile-train-graphs compose-transforms compute-cmvn-stats
    compute-fbank-feats compute-vad convert-ali copy-feats copy-transition-model copy-tree est-lda est-mllt est-pca
    feat-to-dim fstarcsort fstcomposecontext fstconvert fstdeterminizestar fstminimizeencoded fstprint fstrmepslocal
    fstrmsymbols fsttablecompose gmm-acc-mllt gmm-acc-stats-ali gmm-acc-stats-twofeats gmm-align-compiled
    gmm-boost-silence gmm-copy gmm-decode-faster gmm-est gmm-est-fmllr gmm-est-fmllr-gpost gmm-global-get-post
    gmm-global-init-from-feats gmm-global-to-fgmm gmm-init-model gmm-init-mono gmm-latgen-faster gmm-post-to-gpost
    gmm-sum-accs gmm-transform-means ivector-extract-online2 ivector-extractor-acc-stats ivector-extractor-est
    ivector-extractor-init ivector-extractor-sum-accs latgen-faster-mapped lattice-1best lattice-add-penalty
    lattice-align-phones lattice-align-words-lexicon lattice-arc-post lattice-best-path lattice-combine lattice-copy
    lattice-determinize-phone-pruned lattice-lmrescore lattice-lmrescore-const-arpa lattice-prune lattice-rmali
    lattice-scale lattice-to-ctm-conf lattice-to-post make-h-transducer nbest-to-ctm nnet3-am-copy nnet3-am-init
    nnet3-average nnet3-chain-combine nnet3-chain-copy-egs nnet3-chain-get-egs nnet3-chain-merge-egs
    nnet3-chain-shuffle-egs nnet3-chain-subset-egs nnet3-chain-train nnet3-compute nnet3-copy nnet3-info nnet3-init
    nnet3-xvector-compute scale-post sclite select-voiced-frames show-transitions splice-feats subsample-feats
    sum-tree-stats transform-feats tree-info weight-silence-post
"""
SYSTEM = "awk bash cat cp flock gunzip gzip install mkfifo mv sed sort tee truncate"
LIBRARIES = "av kaldi_native_io kaldifst lxml.etree morfessor numpy praatio.textgrid pympi regex safetensors"
LIBRARIES += " scipy.linalg sentencepiece sklearn soxr torch wordfreq"
PYTHON_CHECKS = {name: f"import {name}" for name in LIBRARIES.split()} | {
    "numba": "import numba; assert numba.njit(lambda: 1)()",
    "eSpeak NG": "import espeakng_loader; assert espeakng_loader.load_library(), 'its library does not load'",
}
GPU_CHECKS = {
    "a GPU": "from utils.gpu_check import gpu_fault; raise SystemExit(gpu_fault())",
    "a compiler for Triton": "from utils.gpu_check import compiler_fault; raise SystemExit(compiler_fault())",
}
# The loader's and the shell's statuses. A program that runs may end with any other after --help.
DID_NOT_START = (126, 127)
SECONDS_TO_START = 300
FAULT, CHECKED = "MISSING ", "checked "


def _fault(name: str, command: list[str], must_succeed: bool) -> str | None:
    if not shutil.which(command[0]):
        return f"{name}: not on PATH"
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=SECONDS_TO_START
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{name}: {error}"
    if done.returncode < 0:
        return f"{name}: killed by signal {-done.returncode}; it may have been built for another processor"
    if done.returncode in DID_NOT_START or (must_succeed and done.returncode):
        return f"{name}: {(done.stderr.strip().splitlines() or [f'exit status {done.returncode}'])[-1]}"
    return None


def check_machine(use_gpu: bool = False) -> list[str]:
    """A line for each thing that doesn't start, and a last one that says what was tried."""
    programs = f"{KALDI_AND_SCTK} {SYSTEM}".split()
    python = PYTHON_CHECKS | (GPU_CHECKS if use_gpu else {})
    checks = [(name, [name, "--help"], False) for name in programs]
    checks += [(name, [sys.executable, "-c", code], True) for name, code in python.items()]
    with ThreadPoolExecutor(min(4, core_count())) as pool:
        faults = [FAULT + fault for fault in pool.map(lambda check: _fault(*check), checks) if fault]
    what = f"{len(programs)} programs and {len(PYTHON_CHECKS)} libraries{' and a GPU' if use_gpu else ''}"
    return [*faults, f"{CHECKED}{what} on {socket.gethostname()}"]


def main(*, use_gpu: bool = False) -> None:
    print(*check_machine(use_gpu), sep="\n")


if __name__ == "__main__":
    run_command(main)
