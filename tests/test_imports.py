"""What import-linter's layers leave open."""

import ast
import os
import subprocess
import sys
from graphlib import TopologicalSorter

from utils.files import ROOT, write_lines

SOURCES = [path for package in ("local", "steps", "utils") for path in (ROOT / package).rglob("*.py")]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_modules_form_a_circle_even_through_lazy_imports():
    graph = {module_name(path): set(imported_by(path)) for path in SOURCES}
    assert "local.subwords.segmenters.classifier_and_ranker" in graph["local.subwords.train"], "lazy imports count"
    # A CycleError names the circle.
    TopologicalSorter(graph).prepare()


def test_batched_and_map_are_called_as_python_312_allows():
    calls = ((path, n) for path in SOURCES for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.Call))
    with_options = [(path, call) for path, call in calls if call.keywords and isinstance(call.func, ast.Name)]
    assert not [f"{path}:{call.lineno}" for path, call in with_options if call.func.id in ("batched", "map")]


def as_python_312(source):
    """Every import is plain, and annotations are strings."""
    module = ast.parse(source)
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.is_lazy = 0
    return f"from __future__ import annotations\n{ast.unparse(module)}\n"


# What reads annotations while it runs is tried too.
USE_OF_THE_COPY = """
import importlib, sys
from pathlib import Path
from utils.cli import build_parser
from utils.errors import UserError
from utils.files import ROOT
from utils.step import Step

assert ROOT == Path.cwd()
for name in sys.argv[1:]:
    try:
        module = importlib.import_module(name)
    except UserError as error:
        assert "needs transformers" in str(error)
        continue
    for value in list(vars(module).values()):
        if type(value) is Step:
            build_parser(value.function)

from steps.acoustics.settings import FeatureSettings
from steps.chain.model.cnn_tdnnf import load_network
from steps.chain.model.training_task import Task

features = FeatureSettings.from_toml(ROOT / "conf/features/wide.toml")
task = Task(*[ROOT] * 6, load_network("small"), features.bins, 9, ROOT, 0, ROOT, False, 0.0, 0, False, None, "")
task.save(ROOT / "task.json")
assert Task.load(ROOT / "task.json") == task
"""


def test_the_tree_works_when_rewritten_for_a_gpu_nodes_older_python(tmp_path):
    for path in SOURCES:
        text = as_python_312(path.read_bytes())
        ast.parse(text, path, feature_version=(3, 12))
        write_lines(tmp_path / path.relative_to(ROOT), [text])
    (tmp_path / "conf").symlink_to(ROOT / "conf")
    # The installer runs in an environment of its own.
    modules = [module_name(path) for path in SOURCES if path.parent.name != "setup"]
    command = [sys.executable, "-c", USE_OF_THE_COPY, *modules]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
