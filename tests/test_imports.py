"""What import-linter's layers leave open."""

import ast
from graphlib import TopologicalSorter

from utils.files import ROOT


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_modules_form_a_circle_even_through_lazy_imports():
    paths = [path for package in ("local", "steps", "utils") for path in (ROOT / package).rglob("*.py")]
    graph = {".".join(path.relative_to(ROOT).with_suffix("").parts): set(imported_by(path)) for path in paths}
    assert "local.subwords.segmenters.supervised" in graph["local.subwords.train"], "lazy imports count"
    # A CycleError names the circle.
    TopologicalSorter(graph).prepare()
