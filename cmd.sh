# shellcheck shell=bash
# Where jobs run. Any launcher with Kaldi's command line will do, such as your site's queue.pl or slurm.pl.
export train_cmd="utils/run.py"
export decode_cmd=$train_cmd
