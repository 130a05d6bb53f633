#!/usr/bin/env python3
"""Run a command, or an array of them, on this machine: the default $cmd.

usage: utils/run.py [--gpu N] [--num-threads N] [--max-jobs-run N] [--together true] [JOB=1:N] LOG COMMAND...

JOB is replaced by the task's number in LOG and COMMAND. With --together, all tasks start at once.
A scheduler's options, such as --mem, are ignored.
"""

import sys

from utils.cli import reporting_errors
from utils.launch.machine import run_here
from utils.launch.request import parse_request

if __name__ == "__main__":
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(__doc__)
    else:
        with reporting_errors():
            run_here(parse_request(sys.argv[1:]))
