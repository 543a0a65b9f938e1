"""Runs every example, docstring and snippet."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

import infobound as ib
from helpers import ROOT

pytestmark = pytest.mark.slow
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def example(name, *arguments, folder):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_slice_example_on_spe10(data, tmp_path):
    result = example("spe10_slice.py", data / "spe10/kx_layer01.txt", folder=tmp_path)
    assert "30 of 30 directly sampled values lie inside" in result.stdout
    assert "synthetic" not in result.stdout
    assert (tmp_path / "spe10_slice.png").stat().st_size > 10_000


def test_the_slice_example_without_data(tmp_path):
    result = example("spe10_slice.py", folder=tmp_path)
    assert "synthetic slice" in result.stdout
    assert "30 of 30" in result.stdout
    assert "cannot read" in example("spe10_slice.py", "missing.txt", folder=tmp_path).stderr


def test_the_model_problem_example(tmp_path):
    assert (
        example("model_problem.py", folder=tmp_path).stdout.count("valid bounds hold 5 of 5") == 6
    )
    assert len(list(tmp_path.glob("figure_*.png"))) == 3


def test_the_enlargements_example(data, tmp_path):
    result = example(
        "spe10_enlargements.py", data / "spe10/kx_layer01.txt", "--refits=300", folder=tmp_path
    )
    assert "36 of 36 directly sampled values lie inside" in result.stdout
    assert len(list(tmp_path.glob("figure_*.png"))) == 2


def test_the_layer_example(data, tmp_path):
    result = example(
        "spe10_layer.py", data / "spe10/model2.npz", "--cells", "44", "20", folder=tmp_path
    )
    assert "connected high zones" in result.stdout
    assert re.search(r"The study's band, .* holds it", result.stdout)
    assert (tmp_path / "spe10_layer.png").stat().st_size > 10_000


def test_the_dammam_example(data, tmp_path):
    printed = example("dammam.py", data / "wells/dammam.csv", folder=tmp_path).stdout
    alone, wider = (float(x) for x in re.findall(r"probability +[\d.e-]+ +\S+ +(\S+)", printed))
    assert alone < wider


def test_the_path_space_figures(tmp_path):
    assert example("path_space_figures.py", folder=tmp_path).returncode == 0
    assert len(list(tmp_path.glob("figure_*.png"))) == 6


def test_docstrings():
    names = [each.name for each in pkgutil.walk_packages(ib.__path__, "infobound.")]
    results = [
        doctest.testmod(importlib.import_module(name)) for name in names if "._core" not in name
    ]
    assert sum(each.attempted for each in results) > 20
    assert sum(each.failed for each in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch, capsys):
    """A text block straight after a snippet is that snippet's output."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in re.findall(
        r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text("utf-8"), re.S
    ):
        exec(code, names)
        printed = capsys.readouterr().out
        assert not shown or printed == shown
    plt.close("all")
