from collections.abc import Mapping

import numpy as np

from local.kws.matches import Reals


def features(evidence: Mapping[str, Reals]) -> dict[str, Reals]:
    made = {"bias": np.ones_like(evidence["phones"])}
    return made | {k: np.clip(np.nan_to_num(v), -30, 30) for k, v in evidence.items()}
