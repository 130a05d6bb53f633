"""Runs a recipe as a user would."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from utils.files import ROOT
from utils.results import read_results


@dataclass
class Recipe:
    name: str
    work: Path
    flags: list

    def command(self, *flags):
        return [ROOT / "egs" / self.name / "run.sh", "--work", self.work, *map(str, [*self.flags, *flags])]

    def run(self, *flags, status=0):
        """Returns what it printed."""
        done = subprocess.run(self.command(*flags), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == status, done.stdout[-3000:]
        assert "Traceback" not in done.stdout
        return done.stdout

    def figure(self, task, system, language, metric, set_name="test", subset="all"):
        figures = {row[:-1]: row.value for row in read_results(self.work / "results.tsv")}
        return figures[task, system, language, set_name, subset, metric]

    def stamps(self):
        """When each step last finished, by its output folder."""
        return {
            f"{path.parent.parent.relative_to(self.work)}:{path.stem}": path.stat().st_mtime_ns
            for top in ("data", "exp")
            for path in (self.work / top).glob("**/.stamps/*.json")
        }

    def redone_by(self, *flags):
        before = self.stamps()
        self.run(*flags)
        return {name for name, time in self.stamps().items() if before.get(name) != time}

    def step(self, line, status=0):
        """Runs a line in the work directory, as one pasted from run.sh."""
        done = subprocess.run(["bash", "-ec", f". ./path.sh; {line}"], cwd=self.work, capture_output=True, text=True)
        assert done.returncode == status, done.stderr[-3000:]
        return done.stdout + done.stderr
