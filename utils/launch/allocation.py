"""Turns tasks that need each other into one job, which starts them inside its own allocation.

As separate jobs they would hold their GPUs while they wait for each other, and device cgroups would keep two of them on
one node from reaching each other's GPUs.
"""

import math
import shlex
from itertools import batched

from utils.launch.gpus import HOLDER
from utils.launch.request import Request, megabytes

# --whole, since srun has not always inherited the job's CPUs.
SRUN = "srun --export=ALL --whole --cpu-bind=none --kill-on-bad-exit"
# Runs the node's own argument, on GPUs that are its alone.
ON_EACH_NODE = f'export {HOLDER}=$$; shift "$SLURM_NODEID"; eval "$1"'


def as_one_job(request: Request, most_on_a_slurm_node: int | None = None) -> Request:
    """Only Slurm is asked for several nodes. On each, utils/run.py starts a share of the tasks, as torchrun would."""
    count, gpus = len(request.tasks), request.count("gpu", 0)
    nodes = math.ceil(count / (most_on_a_slurm_node or count))
    share = math.ceil(count / nodes)
    launcher = ["python", "-m", "utils.run", "--together=true", f"--gpu={gpus}", f"--num-threads={request.threads}"]
    lines = [
        shlex.join([*launcher, f"{request.variable}={tasks[0]}:{tasks[-1]}", request.log, *request.command])
        for tasks in batched(request.tasks, share)
    ]
    options = {name: value for name, value in request.options.items() if name not in ("together", "max-jobs-run")}
    if gpus:
        options["gpu"] = str(share * gpus)
    # Grid Engine may count GPUs for each slot, so more slots would multiply them.
    if most_on_a_slurm_node or not gpus:
        options["num-threads"] = str(share * request.threads)
    if "mem" in options:
        options["mem"] = f"{share * megabytes(options['mem'])}M"
    command, flags = ["bash", "-c", *lines], request.flags
    if nodes > 1:
        # srun would report the signal with which it ends the other nodes, and hide a task's own error.
        command = [*SRUN.split(), "bash", "-c", ON_EACH_NODE, "-", *lines, "||", "exit", "1"]
        flags = [*flags, f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
    return Request(str(request.log_of("all")), command, options=options, flags=flags)
