"""Runs the benchmarks that the modules beside it list in BENCHMARKS."""

import argparse
import importlib
import shutil
from pathlib import Path

from utils.files import write_lines

HEADER = "name\tratio\tpeer\tpeer_seconds\tour_seconds\tnote"


def all_benchmarks():
    found = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        found |= getattr(importlib.import_module(f"tests.bench.{path.stem}"), "BENCHMARKS", {})
    return found


def main():
    benchmarks = all_benchmarks()
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", epilog=f"names: {' '.join(benchmarks)}")
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("names", nargs="*", help="the default is all of them")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - benchmarks.keys():
        parser.error(f"there is no benchmark {min(unknown)}; the names are {' '.join(benchmarks)}")
    lines = [HEADER]
    for name in arguments.names or benchmarks:
        folder = arguments.out_dir.resolve() / f"{name}.work"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        found = benchmarks[name](folder)
        seconds = f"{found.peer_seconds:.3f}\t{found.our_seconds:.3f}"
        lines.append(f"{name}\t{found.ratio:.2f}\t{found.peer}\t{seconds}\t{found.note}")
        print(lines[-1], flush=True)
        write_lines(arguments.out_dir / "ratios.tsv", lines)


if __name__ == "__main__":
    main()
