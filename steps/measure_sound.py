#!/usr/bin/env python3
import os

from utils.datadir import FeatureData
from utils.launch.machine import THREAD_VARIABLES
from utils.offload import as_job
from utils.step import Output, step
lazy from steps.acoustics.training_sound import TrainingSound


@step()
@as_job(mem="2G")
def measure_sound(data: FeatureData, out: Output) -> None:
    """Learn the level and the spectra of a training set, for `steps/features.py --like` and the exported model."""
    # Before NumPy loads: the products are too small to share, and waiting threads would spin.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    TrainingSound.measure(data).save(out)


if __name__ == "__main__":
    measure_sound.main()
