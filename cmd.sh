# shellcheck shell=bash
# Where jobs run: utils/run.py (this machine), utils/slurm.py or utils/gridengine.py, with any flags for the scheduler.
# Those two read conf/queue/. Your site's queue.pl or slurm.pl will do too. See docs/clusters.md.
export train_cmd="utils/run.py"
export decode_cmd=$train_cmd
