"""The message for an optional dependency that is not installed.

Its command names the extra's own requirements. One that named infobound would compile the core
again, need the source to be still there, or fetch a stranger's package of that name from an index.
"""

import importlib.util
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy from importlib import metadata


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Put it around the imports that this extra supplies."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from the {extra} extra; {_remedy(extra)}", name=error.name
        ) from None


def _remedy(extra: str) -> str:
    remedy = f'in a clone, pip install ".[{extra}]" includes it'
    try:
        distribution = metadata.distribution("infobound")
    except metadata.PackageNotFoundError:
        return remedy
    if not (wanted := _requirements(extra, distribution.requires or [])):
        return remedy
    # The quotes keep ">" from the shell, and only double ones serve in every shell.
    words = _installer(distribution.read_text("INSTALLER") or "") + [f'"{x}"' for x in wanted]
    return f"{remedy}. To add it to this installation, run: {' '.join(words)}"


def _requirements(extra: str, declared: list[str]) -> list[str]:
    """Those of this extra, and of the extras that it includes."""
    found = []
    for line in declared:
        requirement, _, marker = line.replace(" ", "").replace("'", '"').partition(";")
        if marker != f'extra=="{extra}"':
            continue
        if included := re.fullmatch(r"infobound\[(.+)\]", requirement):
            for name in included[1].split(","):
                found += _requirements(name, declared)
        else:
            found.append(requirement)
    return found


def _installer(installed_by: str) -> list[str]:
    """The start of a command that reaches this environment, whether or not it is active."""
    if sys.platform == "win32":
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    else:
        python = shlex.quote(sys.executable)
    if installed_by.strip() == "uv":
        return ["uv pip install --python", python]
    if importlib.util.find_spec("pip"):
        return [python, "-m pip install"]
    return ["pip --python", python, "install"]
