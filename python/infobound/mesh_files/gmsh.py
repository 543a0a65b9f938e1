"""Gmsh's formats 2 and 4.1, as text or in binary.

meshio would take a node number of 0 for the last node, and does not say which numbers it read.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import Floats, Indices
from .contents import Block, Contents, Names, name_of, numbered_groups

# Each type of element that can be read, with its number of nodes.
_TYPES = {15: ("vertex", 1), 1: ("line", 2), 2: ("triangle", 3), 4: ("tetra", 4)}
_OPENING = re.compile(rb"\$(\w+)[^\n]*\n")
_FORMAT = re.compile(rb"\s*(\S+)\s+([01])\s+([48])\s*?\n?(\x01\0\0\0)?\s*")
_NAME = re.compile(r'^\s*(\d+)\s+(\d+)\s+"?(.*?)"?\s*$', re.M)


def read(path: Path) -> Contents:
    sections = _sections(path.read_bytes())
    if not {"MeshFormat", "Nodes", "Elements"} <= sections.keys():
        raise ValueError("it lacks one of $MeshFormat, $Nodes and $Elements")
    form = _FORMAT.fullmatch(sections["MeshFormat"])
    if (
        not form
        or not re.fullmatch(rb"2(\.\d)?|4\.1", form[1])
        or (form[2] == b"1") != bool(form[4])
    ):
        raise ValueError("its format is not version 2 or 4.1, as text or in little-endian binary")
    if "PartitionedEntities" in sections:
        raise ValueError("it is split into partitions")
    listed = _NAME.findall(
        sections.get("PhysicalNames", b"").decode(errors="replace").strip().partition("\n")[2]
    )
    names = {(int(dimension), int(group)): name for dimension, group, name in listed}
    numbers = {
        name: _Numbers(name, sections.pop(name), int(form[3]) if form[4] else None)
        for name in ("Entities", "Nodes", "Elements")
        if name in sections
    }
    if form[1] == b"4.1":
        groups = dict(_entities(numbers["Entities"])) if "Entities" in numbers else {}
        tags, points = _nodes_4(numbers["Nodes"])
        blocks = list(_elements_4(numbers["Elements"], groups, names))
    else:
        tags, points = _nodes_2(numbers["Nodes"])
        blocks = list(_elements_2(numbers["Elements"], names))
    for each in numbers.values():
        each.finish()
    return Contents(points, list(_renumbered(blocks, tags)))


def _sections(data: bytes) -> dict[str, bytes]:
    """It passes over anything between them."""
    at, found = 0, {}
    while opening := _OPENING.search(data, at):
        name, closing = opening[1].decode(), b"$End" + opening[1]
        if (end := data.find(closing, opening.end())) < 0:
            raise ValueError(f"it is cut short, in ${name}")
        if name in found and name in ("Nodes", "Elements"):
            raise ValueError(f"it has ${name} twice")
        found[name], at = data[opening.end() : end], end + len(closing)
    return found


class _Numbers:
    """Reads on through a section. `size` is the bytes of a count in binary, and None in text."""

    def __init__(self, name: str, data: bytes, size: int | None) -> None:
        self._name, self._at, self.is_binary = name, 0, size is not None
        self._types = {"int": "<i4", "size": f"<i{size}", "real": "<f8", "byte": "u1"}
        found = np.frombuffer(data, np.uint8) if size else _core.plain_numbers(data)
        self._data: NDArray[Any] = np.array(data.split(), np.float64) if found is None else found

    def ahead(self, kind: str, count: int) -> NDArray[Any]:
        """As many of the next `count` as there are."""
        if self.is_binary:
            stored = np.dtype(self._types[kind])
            count = min(count, (len(self._data) - self._at) // stored.itemsize)
            return np.frombuffer(self._data, stored, count, self._at)
        return self._data[self._at : self._at + count]

    def take(self, kind: str, count: int) -> NDArray[Any]:
        if count < 0 or len(found := self.ahead(kind, count)) < count:
            raise ValueError(f"${self._name} holds fewer numbers than it states")
        self._at += found.nbytes if self.is_binary else count
        return found if kind in ("real", "byte") else self.whole(found)

    def few(self, kind: str, count: int) -> list[int]:
        return list(self.take(kind, count).tolist())

    def whole(self, values: NDArray[Any]) -> Indices:
        with np.errstate(invalid="ignore"):
            found = values.astype(np.int64)
        if (wrong := found != values).any():
            raise ValueError(f"${self._name} has {values[wrong][0]:g} where a whole number belongs")
        return found

    def count_line(self) -> int:
        """Version 2 states its counts as text, even in a binary file."""
        if not self.is_binary:
            return self.few("size", 1)[0]
        return int(self.take("byte", self.ahead("byte", 32).tobytes().find(b"\n") + 1).tobytes())

    def finish(self) -> None:
        rest = self._data[self._at :]
        if rest.tobytes().strip() if self.is_binary else len(rest):
            raise ValueError(f"${self._name} holds more numbers than it states")


def _nodes_2(numbers: _Numbers) -> tuple[Indices, Floats]:
    count = numbers.count_line()
    if numbers.is_binary:
        records = numbers.take("byte", 28 * count).view([("tag", "<i4"), ("point", "<f8", 3)])
        return records["tag"], records["point"]
    rows = numbers.take("real", 4 * count).reshape(count, 4)
    return numbers.whole(rows[:, 0]), rows[:, 1:]


def _elements_2(numbers: _Numbers, names: Names) -> Iterator[Block]:
    """A record is a heading and then elements. In text, it is one element, whose own number comes
    first. Records with the same heading are read together."""
    left = numbers.count_line()
    while left > 0:
        if len(heading := numbers.whole(numbers.ahead("int", 3))) < 3:
            raise ValueError("$Elements holds fewer numbers than it states")
        first, second, tags = heading.tolist()
        code, count, skipped = (first, second, 3) if numbers.is_binary else (second, 1, 2)
        kind, corners = _type(code)
        if tags < 0 or not 0 < count <= left:
            raise ValueError("$Elements states a count that cannot be right")
        width = skipped + count * (1 + tags + corners)
        records = _run(numbers, width, slice(3 - skipped, 3), left // count)
        rows = numbers.take("int", records * width).reshape(records, width)[:, skipped:]
        rows = rows.reshape(records * count, -1)[:, 1:]
        left -= len(rows)
        yield Block(kind, rows[:, tags:], numbered_groups(rows[:, 0], kind, names) if tags else {})


def _run(numbers: _Numbers, width: int, heading: slice, most: int) -> int:
    """How many of the next records have the first one's heading. The search widens step by step,
    so that a short run costs little."""
    count = 1
    while count < most:
        count = min(32 * count, most)
        found = numbers.ahead("int", count * width)
        headings = found[: len(found) // width * width].reshape(-1, width)[:, heading]
        if (others := np.flatnonzero(headings != headings[:1])).size:
            return int(others[0] // headings.shape[1])
    return count


def _entities(numbers: _Numbers) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The groups that hold each entity, by its dimension and number."""
    for dimension, count in enumerate(numbers.few("size", 4)):
        for _ in range(count):
            (entity,) = numbers.few("int", 1)
            numbers.take("real", 6 if dimension else 3)
            yield (dimension, entity), numbers.few("int", *numbers.few("size", 1))
            if dimension:
                numbers.take("int", *numbers.few("size", 1))


def _nodes_4(numbers: _Numbers) -> tuple[Indices, Floats]:
    tags, points = [np.zeros(0, np.int64)], [np.zeros((0, 3))]
    for _ in range(numbers.few("size", 4)[0]):
        (dimension, _, parametric), (count,) = numbers.few("int", 3), numbers.few("size", 1)
        width = 3 + dimension * bool(parametric)
        tags.append(numbers.take("size", count))
        points.append(numbers.take("real", count * width).reshape(count, width)[:, :3])
    return np.concatenate(tags), np.concatenate(points)


def _elements_4(
    numbers: _Numbers, groups: dict[tuple[int, int], list[int]], names: Names
) -> Iterator[Block]:
    for _ in range(numbers.few("size", 4)[0]):
        (dimension, entity, code), (count,) = numbers.few("int", 3), numbers.few("size", 1)
        kind, corners = _type(code)
        rows = numbers.take("size", count * (1 + corners)).reshape(count, 1 + corners)
        # A group's number is negative if it holds the entity the other way round.
        held = (
            name_of(abs(each), kind, names) for each in groups.get((dimension, entity), []) if each
        )
        yield Block(kind, rows[:, 1:], dict.fromkeys(held, slice(None)))


def _type(code: int) -> tuple[str, int]:
    if code not in _TYPES:
        raise ValueError(
            f"it has elements of Gmsh's type {code}, and only linear triangles and tetrahedra are "
            "supported"
        )
    return _TYPES[code]


def _renumbered(blocks: list[Block], tags: Indices) -> Iterator[Block]:
    """The file's node numbers may have gaps, and be in any order."""
    if not len(tags):
        raise ValueError("it defines no node")
    order = np.argsort(tags, kind="stable")
    rising = tags[order].astype(np.int64)
    if (twice := rising[1:] == rising[:-1]).any():
        raise ValueError(f"it defines node {rising[1:][twice][0]} twice")
    has_gaps = int(rising[-1]) - int(rising[0]) >= len(rising)
    for block in blocks:
        places = np.searchsorted(rising, block.nodes) if has_gaps else block.nodes - rising[0]
        if (unknown := rising.take(places, mode="clip") != block.nodes).any():
            raise ValueError(
                f"an element refers to node {block.nodes[unknown][0]}, which the file does not "
                "define"
            )
        yield block._replace(nodes=order[places])
