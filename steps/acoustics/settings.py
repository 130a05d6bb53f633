"""Feature settings. Data and models each carry theirs, in features.json, and must agree."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_type_hints

from utils.errors import UserError
from utils.files import read_toml, read_versioned, write_versioned

FEATURES_FORMAT = 1
FRAME_SECONDS = 0.01


@dataclass(frozen=True)
class FeatureSettings:
    rate: int
    bins: int
    low_hz: float
    high_hz: float

    @classmethod
    def from_toml(cls, path: Path) -> FeatureSettings:
        given, kinds = read_toml(path, FEATURES_FORMAT), get_type_hints(cls)
        for name in kinds | given:
            if name not in kinds or type(given.get(name)) not in (int, kinds[name]):
                cause = f"{name} is {given[name]!r}" if name in given else f"{name} is missing"
                raise UserError(f"{path}: the settings are rate, bins, low_hz and high_hz, all numbers, and {cause}")
        settings = cls(**given)
        if not (0 <= settings.low_hz < settings.high_hz <= settings.rate / 2 and settings.bins >= 13):
            raise UserError(f"{path}: the settings need 0 <= low_hz < high_hz <= rate / 2, and 13 bins or more")
        return settings

    @classmethod
    def load(cls, folder: Path) -> FeatureSettings:
        if not (folder / "features.json").exists():
            raise UserError(f"{folder} has no features.json: make features with steps/features.py")
        return cls(**read_versioned(folder / "features.json", FEATURES_FORMAT))

    def bins_below(self, hertz: float) -> int:
        """Those that lie wholly below this frequency."""
        low, edge, high = (math.log1p(each / 700) for each in (self.low_hz, hertz, self.high_hz))
        return int((self.bins + 1) * (edge - low) / (high - low)) - 1

    def save(self, folder: Path) -> None:
        write_versioned(folder / "features.json", FEATURES_FORMAT, asdict(self))


def require_same_features(data: Path, model: Path) -> None:
    given, expected = FeatureSettings.load(data), FeatureSettings.load(model)
    if given != expected:
        raise UserError(f"the features of {data} ({given}) are not those that {model} was trained on ({expected})")
