#!/usr/bin/env python3
from pathlib import Path
from typing import Literal

from utils.offload import as_job
from utils.step import Output, step
lazy from local.fusion.scores.power_mean import tune_fusion
lazy from local.search.nist.formats import read_detections
lazy from local.search.nist.reference import Reference


@step()
@as_job(mem="8G")
def tune_hits(dev: Path, lists: list[Path], out: Output, *, normalisation: Literal["kst", "sto"] = "kst") -> str:
    """Learn on a development set how to fuse and normalise hit lists, or how to normalise a single one.

    dev: a folder with ecf.xml, rttm and kwlist.xml
    lists: each system's hits on that set: a search folder, a hit table or a kwslist
    normalisation: keyword-specific thresholds, or sum-to-one
    """
    fusion = tune_fusion([read_detections(path).hits for path in lists], Reference.load(dev), normalisation)
    fusion.save(out)
    return f"  weights {' '.join(map(str, fusion.weights))}, power {fusion.power}, scale {fusion.scale:.2f}"


if __name__ == "__main__":
    tune_hits.main()
