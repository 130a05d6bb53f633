"""Progress lines for long steps, which read as well in a log as on a terminal."""

import time

from utils.step import say

SECONDS_BETWEEN_LINES = 15.0


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    """Says how far the work has come and how long is left. `done` is where a resumed run starts."""

    def __init__(self, label: str, total: float, done: float = 0) -> None:
        self.label, self.total, self.first = label, total, done
        self.started = self.last_line = time.monotonic()

    def update(self, done: float, note: str = "") -> None:
        now = time.monotonic()
        if now - self.last_line < SECONDS_BETWEEN_LINES or done >= self.total:
            return
        self.last_line = now
        if done > self.first:
            left = f"{format_duration((now - self.started) * (self.total - done) / (done - self.first))} left"
        else:
            left = f"running for {format_duration(now - self.started)}"
        say(", ".join(filter(None, [f"{self.label}: {done / self.total:.0%}", left, note])))
