"""Kaldi matrices at the places that an scp file names."""

import numpy as np
from kaldi_native_io import FloatMatrix
from numpy.typing import NDArray

from utils.errors import UserError


def read_matrix(location: str) -> NDArray[np.float32]:
    try:
        matrix = FloatMatrix.read(location)
    except RuntimeError:
        raise UserError(f"cannot read a matrix at {location}") from None
    return np.array(matrix.numpy()) if matrix.shape[0] else np.zeros((0, 0), np.float32)
