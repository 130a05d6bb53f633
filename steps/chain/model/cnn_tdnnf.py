"""The description of a CNN-TDNNF network, from which come the nnet3 config, the PyTorch module and the export."""

import math
import typing
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

from utils.errors import UserError
from utils.files import ROOT, read_toml

NETWORK_FORMAT = 1
NETWORKS = ROOT / "conf" / "nnet"
SUBSAMPLING = 3
TOLERANCE = 5
LEAKY_HMM = 0.1
XENT_WEIGHT = 0.1
MAX_PARAM_CHANGE = 2.0
MAX_MASKED_RUN = 20
BATCH_NORM_EPSILON = 1e-3
SPEAKER_CHANNELS = 5
SPEAKER_HEIGHT = 40
SPEAKER_RMS = 0.025
# Output nodes, and the branches of the head that feed them.
OutputName = Literal["output", "output-xent"]
BRANCHES = {"output": "prefinal-chain", "output-xent": "prefinal-xent"}


@dataclass(frozen=True)
class Layers:
    filters: tuple[int, ...]
    height_strides: tuple[int, ...]
    tdnnf_layers: int
    dim: int
    bottleneck: int
    first_bottleneck: int
    bypass: float
    head: int

    def __post_init__(self) -> None:
        if len(self.filters) != len(self.height_strides):
            raise ValueError("filters and height_strides must be equally long")

    @property
    def convolutions(self) -> list[str]:
        return [f"cnn{number + 1}" for number in range(len(self.filters))]

    @property
    def tdnnfs(self) -> list[str]:
        return [f"tdnnf{len(self.filters) + number + 1}" for number in range(self.tdnnf_layers)]

    @property
    def context(self) -> int:
        """Input frames on each side. With no convolutions, the first TDNN-F layer reads three frames."""
        return max(1, len(self.filters)) + SUBSAMPLING * (self.tdnnf_layers - 1)


@dataclass(frozen=True)
class Regulariser:
    masked_bins: float
    masked_frames: float
    dropout: float

    def __post_init__(self) -> None:
        if max(self.masked_bins, self.masked_frames) >= 1 or self.dropout > 0.5:
            raise ValueError("masked_bins and masked_frames must be below 1, and dropout at most 0.5")

    def dropout_at(self, progress: float) -> float:
        """None for the first fifth of the training, the most half-way, and none again at the end."""
        return self.dropout * max(0.0, min((progress - 0.2) / 0.3, (1 - progress) / 0.5))


@dataclass(frozen=True)
class Schedule:
    """An epoch is three passes over the data, as in Kaldi."""

    epochs: float
    learning_rate: float
    final_learning_rate: float

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in (self.epochs, self.learning_rate, self.final_learning_rate)):
            raise ValueError("epochs and learning rates must be above 0")


@dataclass(frozen=True)
class Nnet3Schedule(Schedule):
    l2: float
    output_l2: float


@dataclass(frozen=True)
class TorchSchedule(Schedule):
    weight_decay: float
    batch_frames: int
    mask_scale: float = 1.0
    distortion: bool = False


@dataclass(frozen=True)
class Component:
    """One of nnet3's components with its node. `shape` is that of its weight matrix."""

    name: str
    kind: str
    source: str
    options: str
    shape: tuple[int, int] | None = None
    has_bias: bool = False


@dataclass(frozen=True)
class Network:
    layers: Layers
    regulariser: Regulariser
    nnet3: Nnet3Schedule
    torch: TorchSchedule

    def __post_init__(self) -> None:
        if self.torch.mask_scale > 1:
            raise ValueError("mask_scale must be at most 1")

    def components(self, feature_dim: int, pdfs: int, speaker_dim: int = 0) -> list[Component]:
        return _Builder(self).build(feature_dim, pdfs, speaker_dim)

    def semi_orthogonal(self) -> set[str]:
        """The weights that are kept semi-orthogonal."""
        return {f"{part.name}.weight" for part in self.components(1, 1) if "orthonormal-constraint" in part.options}

    def parameter_count(self, feature_dim: int, pdfs: int, speaker_dim: int = 0) -> int:
        parts = self.components(feature_dim, pdfs, speaker_dim)
        return sum(part.shape[0] * (part.shape[1] + part.has_bias) for part in parts if part.shape)


class _Builder:
    """Lists the components in order. Each one reads the one before it, unless it names a source."""

    def __init__(self, network: Network) -> None:
        self.network, self.layers = network, network.layers
        self.parts: list[Component] = []
        self.update = f"max-change=0.75 l2-regularize={network.nnet3.l2}"
        self.orthonormal = f"{self.update} orthonormal-constraint=-1"

    @property
    def last(self) -> str:
        return self.parts[-1].name

    def add(self, name: str, kind: str, options: str, source: str = "") -> None:
        self.parts.append(Component(name, kind, source or self.last, options))

    def matrix(self, name: str, kind: str, rows: int, columns: int, options: str, source: str = "") -> None:
        options = f"input-dim={columns} output-dim={rows} {options}"
        self.parts.append(Component(name, kind, source or self.last, options, (rows, columns), kind != "Linear"))

    def tdnn(self, name: str, rows: int, columns: int, offsets: tuple[int, ...], source: str = "") -> None:
        has_bias = name.endswith(".affine")
        options = f"input-dim={columns} output-dim={rows} time-offsets={','.join(map(str, offsets))} "
        options += self.update if has_bias else f"use-bias=false {self.orthonormal}"
        shape = (rows, columns * len(offsets))
        self.parts.append(Component(name, "Tdnn", source or self.last, options, shape, has_bias))

    def build(self, feature_dim: int, pdfs: int, speaker_dim: int) -> list[Component]:
        source, width = self.inputs(feature_dim, speaker_dim)
        height = feature_dim
        layers = self.layers
        for name, filters, stride in zip(layers.convolutions, layers.filters, layers.height_strides, strict=True):
            height = self.convolution(name, width // height, height, filters, stride)
            source, width = self.last, height * filters
        first, *rest = layers.tdnnfs
        self.tdnn(f"{first}.linear", layers.first_bottleneck, width, (0,) if layers.filters else (-1, 0, 1), source)
        self.tdnn(f"{first}.affine", layers.dim, layers.first_bottleneck, (0,))
        self.activation(first)
        for name in rest:
            bypass = f"Scale({layers.bypass}, {self.last})"
            self.tdnn(f"{name}.linear", layers.bottleneck, layers.dim, (-SUBSAMPLING, 0))
            self.tdnn(f"{name}.affine", layers.dim, layers.bottleneck, (0, SUBSAMPLING))
            self.activation(name)
            self.add(f"{name}.noop", "NoOp", f"dim={layers.dim}", f"Sum({bypass}, {self.last})")
        self.matrix("prefinal-l", "Linear", layers.head, layers.dim, self.orthonormal)
        self.branch("output", pdfs, 1)
        self.branch("output-xent", pdfs, 0.5 / XENT_WEIGHT)
        self.add("output-xent.log-softmax", "LogSoftmax", f"dim={pdfs}")
        return self.parts

    def inputs(self, dim: int, speaker_dim: int) -> tuple[str, int]:
        """Returns what the first layer reads, and its width."""
        masks = self.network.regulariser
        self.add("input-batchnorm", "BatchNorm", f"dim={dim}", "input")
        if masks.masked_bins:
            options = f"dim={dim} specaugment-max-proportion={masks.masked_bins}"
            self.add("spec-augment.freq-mask", "GeneralDropout", options)
        if masks.masked_frames:
            options = f"dim={dim} zeroed-proportion={masks.masked_frames} time-mask-max-frames={MAX_MASKED_RUN}"
            self.add("spec-augment.time-mask", "SpecAugmentTimeMask", options)
        if not speaker_dim:
            return self.last, dim
        both = f"Append({self.last}, ivector-batchnorm)"
        extra = SPEAKER_CHANNELS * (dim if self.layers.filters else SPEAKER_HEIGHT)
        self.matrix("ivector-linear", "Linear", extra, speaker_dim, self.update, "ReplaceIndex(ivector, t, 0)")
        self.add("ivector-batchnorm", "BatchNorm", f"dim={extra} target-rms={SPEAKER_RMS}")
        if self.layers.filters:
            # At each height come the feature's bin and then the speaker's channels.
            firsts = enumerate(range(dim, dim + extra, SPEAKER_CHANNELS))
            columns = (column for row, first in firsts for column in (row, *range(first, first + SPEAKER_CHANNELS)))
            self.add("combine-inputs", "Permute", f"column-map={','.join(map(str, columns))}", both)
        else:
            self.add("combine-inputs", "NoOp", f"dim={dim + extra}", both)
        return self.last, dim + extra

    def convolution(self, name: str, channels: int, height: int, filters: int, stride: int) -> int:
        """Returns the height of its output."""
        height_out = math.ceil(height / stride)
        options = (
            f"num-filters-in={channels} num-filters-out={filters} height-in={height} height-out={height_out} "
            f"height-subsample-out={stride} height-offsets=-1,0,1 time-offsets=-1,0,1 {self.update}"
        )
        shape = (filters, 9 * channels)
        self.parts.append(Component(f"{name}.conv", "TimeHeightConvolution", self.last, options, shape, True))
        size = f"dim={height_out * filters} block-dim={filters}"
        self.add(f"{name}.relu", "RectifiedLinear", f"{size} self-repair-scale=2e-05 self-repair-lower-threshold=0.05")
        self.add(f"{name}.batchnorm", "BatchNorm", size)
        return height_out

    def activation(self, name: str) -> None:
        size = f"dim={self.layers.dim}"
        self.add(f"{name}.relu", "RectifiedLinear", f"{size} self-repair-scale=1e-05")
        self.add(f"{name}.batchnorm", "BatchNorm", size)
        if self.network.regulariser.dropout:
            self.add(f"{name}.dropout", "GeneralDropout", f"{size} dropout-proportion=0.0 continuous=true")

    def branch(self, output: str, pdfs: int, rate_factor: float) -> None:
        name, dim, head = BRANCHES[output], self.layers.dim, self.layers.head
        self.matrix(f"{name}.affine", "NaturalGradientAffine", dim, head, self.update, "prefinal-l")
        self.add(f"{name}.relu", "RectifiedLinear", f"dim={dim} self-repair-scale=1e-05")
        self.add(f"{name}.batchnorm1", "BatchNorm", f"dim={dim}")
        self.matrix(f"{name}.linear", "Linear", head, dim, self.orthonormal)
        self.add(f"{name}.batchnorm2", "BatchNorm", f"dim={head}")
        options = f"learning-rate-factor={rate_factor:g} max-change=1.5 l2-regularize={self.network.nnet3.output_l2}"
        self.matrix(f"{output}.affine", "NaturalGradientAffine", pdfs, head, f"{options} param-stddev=0 bias-stddev=0")


def nnet3_config(network: Network, feature_dim: int, pdfs: int, speaker_dim: int = 0) -> str:
    """A complete config for nnet3-init."""
    lines = [f"input-node name=ivector dim={speaker_dim}"] if speaker_dim else []
    lines.append(f"input-node name=input dim={feature_dim}")
    for part in network.components(feature_dim, pdfs, speaker_dim):
        lines.append(f"component name={part.name} type={part.kind}Component {part.options}")
        lines.append(f"component-node name={part.name} component={part.name} input={part.source}")
    lines.append("output-node name=output input=output.affine objective=linear")
    lines.append("output-node name=output-xent input=output-xent.log-softmax objective=linear")
    return "\n".join(lines) + "\n"


def network_file(name_or_path: str | Path) -> Path:
    """A name stands for its file in conf/nnet."""
    for path in (NETWORKS / f"{name_or_path}.toml", Path(name_or_path)):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.stem for path in NETWORKS.glob("*.toml")))
    raise UserError(f"there is no network {name_or_path}: name a TOML file or one of {names}")


def load_network(name_or_path: str | Path) -> Network:
    path = network_file(name_or_path)
    content = read_toml(path, NETWORK_FORMAT)
    try:
        return parse_network(content)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def parse_network(sections: dict[str, Any]) -> Network:
    network: Network = _checked(Network, sections, "")
    return network


def _checked(kind: Any, value: Any, name: str) -> Any:
    """Turn a TOML value into one of type `kind`."""
    if is_dataclass(kind) and isinstance(kind, type):
        if not isinstance(value, dict):
            raise ValueError(f"{name} must be a [section]")
        types = typing.get_type_hints(kind)
        prefix = f"{name}." if name else ""
        for key in [*value, *(field.name for field in fields(kind) if field.default is MISSING)]:
            if key not in types or key not in value:
                raise ValueError(f"{prefix}{key} is {'missing' if key in types else 'not a setting'}")
        return kind(**{key: _checked(types[key], value[key], prefix + key) for key in value})
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list):
            raise ValueError(f"{name} must be a list")
        return tuple(_checked(int, item, name) for item in value)
    if kind is bool:
        if not isinstance(value, bool):
            raise ValueError(f"{name} takes true or false, not {value!r}")
        return value
    if kind is int and (type(value) is not int or value < 1):
        raise ValueError(f"{name} takes whole numbers above 0, not {value!r}")
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError(f"{name} takes a number that is not negative, not {value!r}")
    return value
