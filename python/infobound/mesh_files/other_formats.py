"""The formats that meshio reads."""

import io
from pathlib import Path
from typing import Any

lazy import meshio

from .contents import Block, Contents, numbered_groups

_LOOPING = {".off": "off", ".tec": "tecplot", ".dat": "tecplot", ".mdpa": "mdpa"}
_TETGEN = (".node", ".ele")


def read(path: Path) -> Contents:
    found = _guarded(path)
    sets = {name: rows for name, rows in found.cell_sets.items() if ":" not in name}
    tags = found.cell_data.get("gmsh:physical") or found.cell_data.get("medit:ref")
    blocks = []
    for k, cells in enumerate(found.cells):
        groups = {name: rows[k] for name, rows in sets.items() if rows[k] is not None}
        if tags and not sets:
            names = {
                (int(level), int(tag)): name for name, (tag, level) in found.field_data.items()
            }
            groups = numbered_groups(tags[k], cells.type, names)
        blocks.append(Block(cells.type, cells.data, groups))
    return Contents(found.points, blocks)


class _Ending(io.FileIO):
    """Raises an error if it is read again and again at its end."""

    _misses = 0

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._misses = 0 if count else self._misses + 1
        if self._misses > 100:
            raise EOFError("it is cut short")
        return count


def _guarded(path: Path) -> Any:
    """Some of meshio's readers wait for ever for the next line of a file that is cut short."""
    suffix = path.suffix.lower()
    if kind := _LOOPING.get(suffix):
        with io.TextIOWrapper(io.BufferedReader(_Ending(path))) as text:
            return meshio.read(text.buffer if kind == "mdpa" else text, kind)
    for part in map(path.with_suffix, _TETGEN if suffix in _TETGEN else ()):
        with part.open("rb") as lines:
            if all(line.strip()[:1] in b"#" for line in lines):
                raise EOFError(f"{part.name} is empty")
    return meshio.read(path)
