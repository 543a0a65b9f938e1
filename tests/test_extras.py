"""A missing extra gives a command that installs it."""

import shlex
import sys
import tomllib
from importlib import metadata
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

import pytest

from infobound._extras import needs

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
PYTHON = "/my projects/bin/python"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The record of an installation by pip, which hides any real one."""
    record = tmp_path / "infobound-1.0.dist-info"
    record.mkdir()
    lines = ["Name: infobound", "Requires-Dist: numpy>=1"]
    for extra, wanted in EXTRAS.items():
        lines += [f'Requires-Dist: {each}; extra == "{extra}"' for each in wanted]
    (record / "METADATA").write_text("\n".join(lines))
    (record / "INSTALLER").write_text("pip\n")
    pip = ModuleType("pip")
    pip.__spec__ = ModuleSpec("pip", None)
    monkeypatch.setitem(sys.modules, "pip", pip)
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.Distribution.at(record))
    monkeypatch.setattr(sys, "executable", PYTHON)
    return record


def message(extra):
    expected = f"needs absent, from the {extra} extra"
    with pytest.raises(ModuleNotFoundError, match=expected) as caught, needs(extra):
        raise ModuleNotFoundError(name="absent")
    assert caught.value.name == "absent"
    return str(caught.value)


def command(extra):
    return message(extra).partition("run: ")[2]


@pytest.mark.parametrize("extra", ["plot", "mesh", "analysis", "mpi"])
def test_the_command_installs_the_requirements_beside_this_python(installed, extra):
    assert shlex.split(command(extra)) == [PYTHON, "-m", "pip", "install", *EXTRAS[extra]]


def test_included_extras_are_spelled_out_so_that_no_index_is_asked_for_infobound(installed):
    wanted = EXTRAS["plot"] + EXTRAS["mesh"] + EXTRAS["study"][1:]
    assert sorted(shlex.split(command("study"))[4:]) == sorted(wanted)
    assert "infobound" not in command("study")


def test_an_installation_by_uv_is_extended_by_uv(installed):
    (installed / "INSTALLER").write_text("uv")
    assert shlex.split(command("plot"))[:5] == ["uv", "pip", "install", "--python", PYTHON]


def test_an_environment_without_pip_uses_one_from_outside(installed, monkeypatch):
    (installed / "INSTALLER").unlink()
    monkeypatch.setitem(sys.modules, "pip", None)
    assert shlex.split(command("plot"))[:4] == ["pip", "--python", PYTHON, "install"]


@pytest.mark.parametrize(
    ("python", "written"),
    [(r"C:\env\python.exe", r"C:\env\python.exe"), (r"C:\a b\python.exe", r'"C:\a b\python.exe"')],
)
def test_windows_gets_only_double_quotes(installed, monkeypatch, python, written):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", python)
    assert command("plot") == f'{written} -m pip install "{EXTRAS["plot"][0]}"'


def test_without_a_record_of_the_extra_it_points_to_the_clone(installed, monkeypatch):
    (installed / "METADATA").write_text("Name: infobound")
    assert message("plot").endswith('pip install ".[plot]" includes it')
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.Distribution.from_name("no"))
    assert message("plot").endswith('pip install ".[plot]" includes it')
