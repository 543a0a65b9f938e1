"""Packages depend one way. Every import counts, even inside a function or only for types."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from helpers import ROOT

PACKAGE = ROOT / "python" / "infobound"
# Each may use only those on later lines. The private helpers may also use each other.
LAYERS = [
    "__main__",
    "cli",
    "case report",
    "study",
    "analysis paths files plot",
    "sampling fitting",
    "dispatch",
    "fields flow bounds",
    "goals mesh",
    "grid mesh_files",
    "_atomic _checks _distributions _extras _json _memory _pacing _sparse _streams _tables",
    "_core _version",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imported(path):
    """The parts of infobound that a file imports. The package's own namespace is `__init__`."""
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names = [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{each.name}" for each in node.names]
        else:
            continue
        for top, *rest in (name.split(".") for name in names):
            if top == "infobound":
                yield rest[0] if rest and rest[0] in DEPTH else "__init__"


@pytest.fixture(scope="module")
def uses():
    """For each part, the other parts that it imports, each with a file that does so."""
    found = {}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        file = path.relative_to(PACKAGE)
        part = file.parts[0].removesuffix(".py")
        others = {other: file.as_posix() for other in imported(path) if other != part}
        found.setdefault(part, {}).update(others)
    return found


def test_every_part_has_a_layer(uses):
    assert set(uses) == set(DEPTH)
    assert "flow" in uses["sampling"]


def test_nothing_points_back(uses):
    def may_use(part, other):
        gap = DEPTH.get(other, -1) - DEPTH[part]
        return gap > 0 or (gap == 0 and other.startswith("_"))

    wrong = [
        f"{file} imports {other}"
        for part, others in uses.items()
        for other, file in others.items()
        if not may_use(part, other)
    ]
    assert not wrong
    graphlib.TopologicalSorter(uses).prepare()


def test_bounding_a_file_loads_neither_scipy_nor_the_models(tmp_path):
    (tmp_path / "a.csv").write_text("q\n0.25\n0.5\n")
    line = ["bound", str(tmp_path / "a.csv"), "--kl", "0.1", "--support", "0", "1"]
    script = f"import sys, infobound.cli as c; assert not c.main({line}); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "infobound.bounds" in loaded
    assert not loaded & {"scipy", "tqdm", "infobound.fields", "infobound.flow", "infobound.study"}


def test_importing_the_package_loads_no_lazy_part_and_no_library_but_numpy():
    script = "import sys; from infobound import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    lazy = r"infobound\.(analysis|case|cli|files|paths|report)"
    extras = "jinja2|matplotlib|meshio|mpi4py|openpyxl|pandas|pint|pydantic|scipy|tqdm"
    assert not [name for name in loaded if re.fullmatch(f"{lazy}|{extras}", name)]
