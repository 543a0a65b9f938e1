"""What the reader of any format returns."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats, Indices

DIMENSIONS = {"vertex": 0, "line": 1, "triangle": 2, "tetra": 3}
# The name of a numbered group, by its dimension and its number.
type Names = Mapping[tuple[int, int], str]


class Block(NamedTuple):
    """Elements of one kind. `nodes` count from 0, and each of `groups` indexes their rows."""

    kind: str
    nodes: Indices
    groups: dict[str, Any]


class Contents(NamedTuple):
    points: Floats
    blocks: list[Block]


def name_of(group: int, kind: str, names: Names) -> str:
    return names.get((DIMENSIONS.get(kind, -1), group), str(group))


def numbered_groups(numbers: Indices, kind: str, names: Names) -> dict[str, Any]:
    """From the number of each element's group, which is 0 if it has none. Groups may share a
    name."""
    if kind not in ("line", "triangle"):
        return {}
    order = np.argsort(numbers, kind="stable")
    found, starts = np.unique(numbers[order], return_index=True)
    parts: dict[str, list[Indices]] = {}
    for group, rows in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
        if group:
            parts.setdefault(name_of(int(group), kind, names), []).append(rows)
    return {name: np.concatenate(rows) for name, rows in parts.items()}
