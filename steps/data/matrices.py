"""Kaldi matrices at the places that an scp file names."""

import struct
from typing import BinaryIO

import numpy as np
from kaldi_native_io import FloatMatrix

from utils.arrays import Floats
from utils.errors import UserError


def read_matrix(location: str) -> Floats:
    try:
        matrix = FloatMatrix.read(location)
    except RuntimeError:
        raise UserError(f"cannot read a matrix at {location}") from None
    return np.array(matrix.numpy()) if matrix.shape[0] else np.zeros((0, 0), np.float32)


def write_matrix(stream: BinaryIO, key: str, matrix: Floats) -> None:
    """One entry of a binary archive. Kaldi's empty matrix has no columns either."""
    shape = matrix.shape if len(matrix) else (0, 0)
    stream.write(key.encode() + b" \0BFM " + struct.pack("<bibi", 4, shape[0], 4, shape[1]))
    stream.write(matrix.ravel().data)
