"""Runs every example, docstring and snippet."""

import doctest
import importlib
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import infobound as ib
from helpers import ROOT

pytestmark = pytest.mark.slow
BLOCK = re.compile(r"```(python|sh|toml)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.S)
FILE = re.compile(r"(?:#!.*\n)?# (add to )?([\w-]+\.\w+)\n")
NOT_RUN = ("pip install", "python examples/")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8")) and page.name != "tutorial-cluster.md"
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


def test_the_damped_spring_example(tmp_path):
    assert "inside that bound" in example("damped_spring.py", folder=tmp_path).stdout
    assert (tmp_path / "damped_spring.png").stat().st_size > 10_000


def test_the_readme_picture(tmp_path):
    assert "13 of 13 other models lie inside" in example("overview.py", folder=tmp_path).stdout
    assert 10_000 < (tmp_path / "overview.png").stat().st_size < 50_000


def test_docstrings():
    names = [each.name for each in pkgutil.walk_packages(ib.__path__, "infobound.")]
    results = [
        doctest.testmod(importlib.import_module(name)) for name in names if "._core" not in name
    ]
    assert sum(each.attempted for each in results) > 20
    assert sum(each.failed for each in results) == 0


def blocks(name):
    return BLOCK.findall((ROOT / "docs" / name).read_text("utf-8"))


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Follows blocks as a reader would, by the rules in docs/development.md."""
    monkeypatch.chdir(tmp_path)
    command = tmp_path / "bin/infobound"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m infobound "$@"\n')
    command.chmod(0o755)
    for folder in (Path(sys.executable).parent, command.parent):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    names = {}

    def run(language, code):
        if language == "python":
            exec(code, names)
            return capsys.readouterr().out
        assert language == "sh", "a TOML block must open with its file's name"
        if os.name != "posix":
            pytest.skip("needs a POSIX shell")
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", code], capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def follow(blocks):
        for language, code, shown in blocks:
            if file := FILE.match(code):
                with open(file[2], "a" if file[1] else "w", encoding="utf-8") as stream:
                    stream.write(code)
            elif not code.startswith(NOT_RUN):
                printed = run(language, code)
                pattern = ".*".join(map(re.escape, shown.split("...")))
                assert not shown or re.fullmatch(pattern, printed, re.S), f"It prints:\n{printed}"

    yield follow
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, follow):
    follow(BLOCK.findall(page.read_text("utf-8")))


def test_the_cluster_tutorial(follow):
    pytest.importorskip("mpi4py")
    follow(each for each in blocks("tutorial-wells.md") if each[0] != "sh")
    follow(blocks("tutorial-cluster.md"))


def test_the_case_file_on_real_wells(follow, data):
    shutil.copy(data / "wells/dammam.csv", ".")
    follow(blocks("case-files.md"))
    assert ib.read_case("dammam.toml").simulate(64)["drawdown"].mean > 0


def test_the_table_of_budgets():
    rows = re.findall(r"^\| (\d.*) \|$", (ROOT / "docs/budgets.md").read_text("utf-8"), re.M)
    assert len(rows) == 4
    for row in rows:
        kl, shift, factor, *percents = (float(each.rstrip("%")) for each in row.split(" | "))
        assert shift == pytest.approx(np.sqrt(2 * kl), rel=0.02)
        costs = [(x**2 - 1) / 2 - np.log(x) for x in (factor - 0.005, factor + 0.005)]
        assert costs[0] < kl < costs[1]
        uppers = [100 * ib.bound(stats.bernoulli(p), kl=kl).upper for p in (0.5, 0.01)]
        assert percents == [float(f"{each:.2g}") for each in uppers]
