"""Reads and replaces the numbers in a binary nnet3 model. Kaldi itself writes everything around them.

Arrays are named after components and keep Kaldi's layout: NAME.weight, NAME.bias, and NAME.mean and NAME.variance.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from utils.errors import UserError
from utils.files import replacing
from utils.jobs import output_of, q

Arrays = dict[str, NDArray[np.float32]]

FIELDS = {b"Params": "weight", b"LinearParams": "weight", b"BiasParams": "bias"}
FIELDS |= {b"StatsMean": "mean", b"StatsVar": "variance"}
TOKEN = re.compile(rb"<ComponentName> (\S+) |<(" + b"|".join(FIELDS) + rb")> F([MV]) ")
COUNT = re.compile(rb"(<TestMode> [TF]<Count> \x08).{8}", re.DOTALL)
# Kaldi multiplies the stored mean and variance by this count as it reads them.
NOMINAL_COUNT = 1000.0


def _views(content: bytearray, path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    position, component = 0, ""
    if content.rfind(b"</Nnet3>") < 0:
        raise UserError(f"{path} is not an nnet3 model, or is cut short")
    while token := TOKEN.search(content, position):
        position = token.end()
        if token[1]:
            component = token[1].decode()
            continue
        layout = "<xixi" if token[3] == b"M" else "<xi"
        shape = struct.unpack_from(layout, content, position)
        position += struct.calcsize(layout)
        values = np.frombuffer(content, np.float32, int(np.prod(shape)), position).reshape(shape)
        position += values.nbytes
        if values.size:
            yield f"{component}.{FIELDS[bytes(token[2])]}", values


def read_arrays(model: Path) -> Arrays:
    content = bytearray(model.read_bytes())
    if not content.startswith(b"\0B"):
        raise UserError(f"{model} is not a binary Kaldi model: convert a text one with nnet3-am-copy")
    return {name: values.copy() for name, values in _views(content, model)}


def write_arrays(template: Path, arrays: Mapping[str, NDArray[np.float32]], model: Path) -> None:
    """Write a copy of `template` in which these arrays take the place of its own."""
    content = bytearray(COUNT.sub(lambda found: found[1] + struct.pack("<d", NOMINAL_COUNT), template.read_bytes()))
    views = dict(_views(content, template))
    for name, values in arrays.items():
        views[name][...] = values
    with replacing(model) as temporary:
        temporary.write_bytes(content)


def create_model(config: str, transitions: Path, seed: int, model: Path) -> None:
    """Write a model with random weights."""
    with replacing(model) as temporary:
        output_of(f"nnet3-init --srand={seed} - - | nnet3-am-init {q(transitions)} - {q(temporary)}", config)


def transfer(source: Path, model: Path, keep_outputs: bool) -> None:
    """Give `model` the weights of a trained one with the same layers."""
    trained, fresh = read_arrays(source), read_arrays(model)
    names = [name for name in fresh | trained if keep_outputs or not name.startswith("output")]
    for name in names:
        found, wanted = (arrays[name].shape if name in arrays else "absent" for arrays in (trained, fresh))
        if found != wanted:
            raise UserError(
                f"{source} does not fit: {name} is {found} there and {wanted} here. "
                "Use the network, features and speaker vectors that it was trained with"
            )
    write_arrays(model, {name: trained[name] for name in names}, model)
