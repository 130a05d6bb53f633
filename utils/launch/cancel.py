"""Cancels a job, and waits until it has stopped writing: python -m utils.launch.cancel SCHEDULER JOB [FLAG...]"""

import sys
import time
from contextlib import suppress

from utils.launch.schedulers import SCHEDULERS, SchedulerError, ask

PATIENCE_SECONDS = 90


def cancel(scheduler_name: str, job: str, *flags: str) -> None:
    scheduler, deadline, pause = SCHEDULERS[scheduler_name](flags), time.monotonic() + PATIENCE_SECONDS, 0.1
    while time.monotonic() < deadline:
        # The job may be gone already, or the scheduler busy.
        with suppress(SchedulerError):
            ask(scheduler.cancel_command(job))
        time.sleep(pause := min(5, 1.5 * pause))
        with suppress(SchedulerError):
            if all(state.phase == "ended" for state in scheduler.states(job).values()):
                return
    sys.exit(f"job {job} may still be running: end it with `{' '.join(scheduler.cancel_command(job))}`")


if __name__ == "__main__":
    cancel(*sys.argv[1:])
