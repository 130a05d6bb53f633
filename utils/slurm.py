#!/usr/bin/env python3
"""Run a command, or an array of them, through Slurm, and wait for it.

usage: utils/slurm.py [OPTION...] [JOB=1:N] LOG COMMAND...

JOB is replaced by the task's number in LOG and COMMAND. A task that is killed runs again.

  --gpu N, --mem SIZE, --num-threads N   what each task needs
  --max-jobs-run N                       the most tasks that run at once
  --together true                        the tasks need each other: they run inside one job
  --config FILE                          the site file (default: conf/queue/slurm.toml)
  --dry-run true                         print the sbatch command and its script, and submit nothing

Any other flag goes to sbatch.
"""

from utils.launch.cluster import main

if __name__ == "__main__":
    main("slurm", __doc__)
