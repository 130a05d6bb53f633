"""What knows no model. Every command imports it, and so gets these settings."""

import atexit
import gc
import sys


def _skip_last_collection() -> None:
    # Triton takes its frozen objects for leaks, and prints pages about them.
    if "triton" not in sys.modules:
        gc.freeze()


# Libraries and lexicons are millions of objects that stay. Walking them was a third of a short job's time.
# Beneath `import polyspot` the process is someone else's.
if __name__ == "utils":
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
