"""One new file and one registry line, in a copy of the package, as docs/architecture.md says."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pymoo_bn

NEW_FILES = {
    "algorithms/steady.py": """
import numpy as np
from pymoo_bn.algorithms.shade import SHADE

class Steady(SHADE):
    def __init__(self, pop_size=None, *, scale=0.5, **options):
        super().__init__(pop_size, **options)
        self.scale = scale

    def draw_controls(self, n):
        return np.full(n, self.scale), np.full(n, 0.9)
""",
    "structures/chain.py": """
from pymoo_bn.structures.chow_liu import augmented

def chain(task, *, step=1):
    names = task.table.attributes
    return augmented(task.table, zip(names, names[step:]))
""",
    "network/formats/arcs.py": """
def write(parts):
    return "".join(f"{parent} {child}\\n" for parent, child in parts.layout.structure.edges)
""",
    "data/reading/json_rows.py": """
import io
import pandas as pd

def matches(text):
    return text.startswith("[")

def read(text, options, notes):
    notes.append("JSON rows")
    return pd.read_json(io.StringIO(text))
""",
}
NEW_LINES = {
    "__init__.pyi": ("__version__: str\n", "from .algorithms.steady import Steady as Steady"),
    "algorithms/registry.py": ("SINGLE_OBJECTIVE = {", '"Steady": f"{_OURS}.steady",'),
    "learning/registry.py": (
        "STRUCTURE_LEARNERS = {",
        '"chain": StructureLearner("structures.chain:chain", "a row"),',
    ),
    "network/formats/registry.py": ("\nFORMATS = {", '"arcs": Format("arcs", (".arcs",)),'),
    "data/reading/registry.py": ("\nTEXT_FORMATS = [", '"json_rows",'),
}
SUITE = """
problems: [{data: rows.json, structures: [{use: chain, step: 2}]}]
algorithms: [{use: Steady, scale: 0.7, budget: 100}]
protocol: {gap_closed: false}
"""
PROGRAM = """
import pymoo_bn
from pymoo_bn.cli.main import main

assert pymoo_bn.Steady(scale=0.6).scale == 0.6
main("fit rows.json --structure chain --parameters Steady --set scale=0.6 --budget 100".split()
     + "--no-gap-closed -o model.arcs".split())
assert pymoo_bn.run_suite("suite.yaml", "results").made == 1
"""


@pytest.fixture
def extended(tmp_path):
    package = shutil.copytree(Path(pymoo_bn.__file__).parent, tmp_path / "pymoo_bn")
    for name, source in NEW_FILES.items():
        (package / name).write_text(source, encoding="utf-8")
    for name, (place, line) in NEW_LINES.items():
        text = (package / name).read_text(encoding="utf-8")
        assert text.count(place) == 1
        (package / name).write_text(text.replace(place, place + line + "\n"), encoding="utf-8")
    return tmp_path


def test_an_algorithm_a_structure_learner_and_two_formats_work_everywhere(extended):
    rows = [{"a": i % 2, "b": i % 3, "c": i % 5, "class": "uv"[i % 2]} for i in range(30)]
    (extended / "rows.json").write_text(json.dumps(rows))
    (extended / "suite.yaml").write_text(SUITE)
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=extended, capture_output=True, text=True
    )
    assert run.returncode == 0 and "JSON rows" in run.stdout and "Steady" in run.stdout, run.stderr
    arcs = (extended / "model.arcs").read_text().splitlines()
    assert sorted(arcs) == ["a b", "b c", "class a", "class b", "class c"]
