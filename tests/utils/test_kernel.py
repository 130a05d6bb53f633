import os
import subprocess
import sys

import numpy as np
import pytest

from utils.kernel import kernel

PROGRAM = """
import sys
import numpy as np
from constants import FACTOR
from utils.kernel import kernel

def scaled(value):
    return FACTOR * value

@kernel
def total(values):
    found = 0
    for value in values:
        found += scaled(value)
    return found

print(total(np.arange(4)), "numba" in sys.modules)
"""


@kernel
def weighted_logs(table, weight, offset, out):
    for row in range(len(table)):
        for column in range(table.shape[1]):
            out[row] += weight * np.log(table[row, column] + offset)


def test_a_kernel_computes_what_numpy_does_and_refuses_strided_arrays():
    table, out = np.random.default_rng(0).random((5, 3)).astype(np.float32), np.zeros(5)
    weighted_logs(table, 0.5, 2, out)
    assert out == pytest.approx(0.5 * np.log(table + 2).sum(axis=1))
    with pytest.raises(ValueError, match="contiguous"):
        weighted_logs(table.T, 0.5, 2, out)


@pytest.mark.slow
def test_numba_is_needed_again_only_when_something_that_is_compiled_in_changes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    paths = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}

    def run(factor):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", tmp_path / "program.py"]
        return subprocess.check_output(command, env=os.environ | paths, text=True).strip()

    assert [run(2), run(2), run(3)] == ["12 True", "12 False", "18 True"]
