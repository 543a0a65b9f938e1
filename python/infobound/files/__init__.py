"""Readers for the files that users have, and a writer for ParaView."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cells import read_cells
    from .eclipse import Deck, read_eclipse
    from .vtk import write_vtk
    from .wells import Wells, read_wells

__all__ = ["Deck", "Wells", "read_cells", "read_eclipse", "read_wells", "write_vtk"]
_HOMES = dict(zip(__all__, ("eclipse", "wells", "cells", "eclipse", "wells", "vtk"), strict=True))


def __getattr__(name: str) -> Any:
    """Names load on first use, so that a command pays only for the reader that it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(f".{_HOMES[name]}", __name__)
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
