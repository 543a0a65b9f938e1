"""Grid properties from an Eclipse deck.

Between GRID and PROPS, a keyword is applied, or is known to change no property, or is refused.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from .. import _checks, _memory
from .._atomic import PathLike
from .._checks import Floats, Indices
from ..grid import MOST_CELLS, Grid
from .deck_text import Keywords, expanded

_PROPERTIES = {
    *[
        "PERMX",
        "PERMY",
        "PERMZ",
        "PORO",
        "NTG",
        "ACTNUM",
        "DX",
        "DY",
        "DZ",
        "TOPS",
        "MULTNUM",
        "FLUXNUM",
        "OPERNUM",
    ]
}
_BY_LAYER = ("DX", "DY", "DZ", "TOPS")
_UNITS = {"METRIC": "m", "PVT-M": "m", "FIELD": "ft", "LAB": "cm"}
_OPERATIONS = {
    "EQUALS": None,
    "COPY": None,
    "MULTIPLY": np.multiply,
    "ADD": np.add,
    "MINVALUE": np.maximum,
    "MAXVALUE": np.minimum,
}
_LONE = {
    *["ECHO", "NOECHO", "INIT", "NEWTRAN", "OLDTRAN", "NOGGF", "NONNC", "NOWARN", "WARN", "EDIT"]
}
_ONE_RECORD = {
    *[
        "GRIDFILE",
        "MAPAXES",
        "MAPUNITS",
        "RPTGRID",
        "RPTINIT",
        "MESSAGES",
        "PINCH",
        "COORDSYS",
        "GDORIENT",
    ]
}
_LATER_SECTIONS = ("PROPS", "REGIONS", "SOLUTION", "SUMMARY", "SCHEDULE", "END")
_OTHER_MODELS = ("RADIAL", "SPIDER", "DUALPORO", "DUALPERM")


class Deck(Mapping[str, Floats]):
    """Each property by its keyword, with axes x, y and z. z rises, so layer 1 comes last.

    Attributes:
        length_unit: "m", "ft" or "cm". Permeabilities are in millidarcies.
        files: every file that was read.
    """

    def __init__(
        self, arrays: dict[str, Floats], shape: tuple[int, ...], length_unit: str, files: list[Path]
    ) -> None:
        self._arrays, self.shape, self.length_unit, self.files = arrays, shape, length_unit, files

    def __getitem__(self, key: str) -> Floats:
        if (name := key.upper()) not in self._arrays:
            raise KeyError(f"the deck has no {name}; it has {', '.join(self)}")
        return self._arrays[name][..., ::-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return f"<Deck of {' x '.join(map(str, self.shape))} cells: {', '.join(self)}>"

    @property
    def grid(self) -> Grid:
        """In `length_unit`, with z as height: minus the depth. Its cells must be equal and
        level."""
        sides = [self.get(name) for name in _BY_LAYER[:3]]
        tops = self["TOPS"][..., -1] if "TOPS" in self else np.zeros(1)
        steps = np.diff(self["TOPS"]) + self["DZ"][..., 1:] if {"TOPS", "DZ"} <= self.keys() else 0
        level = all(each is not None and np.ptp(each) == 0 for each in (*sides, tops))
        if not (level and np.allclose(steps, 0, atol=1e-6)):
            raise ValueError(
                "the deck's cells are not equal, level boxes without gaps, given by DX, DY and "
                "DZ; state a "
                "grid of the same shape to put its properties on"
            )
        size = [
            n * float(np.max(side))
            for n, side in zip(self.shape, sides, strict=True)
            if side is not None
        ]
        return Grid(self.shape, size, (0.0, 0.0, -float(tops.max()) - size[2]))


def read_eclipse(path: PathLike, shape: Sequence[int] | None = None) -> Deck:
    """Reads a deck, or a file of property keywords. One without DIMENS or SPECGRID needs `shape`.

    A cell that the deck gives no value holds NaN.
    """
    keywords = Keywords(Path(path))
    reader = _Reader(keywords, shape)
    try:
        reader.read()
    except ValueError as error:
        raise ValueError(f"{keywords.place}: {error}") from None
    if not reader.arrays:
        raise ValueError(f"{path} holds no grid property, such as PERMX")
    return Deck(reader.arrays, reader.shape, reader.unit, keywords.files)


class _Reader:
    def __init__(self, keywords: Keywords, shape: Sequence[int] | None) -> None:
        self._keywords, self._given, self.unit = keywords, shape, "m"
        self._shape: tuple[int, ...] | None = None
        self._box: tuple[slice, ...] = (slice(None),) * 3
        self.arrays: dict[str, Floats] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        if self._shape is None:
            if self._given is None:
                raise ValueError("no DIMENS or SPECGRID comes before this; give the grid's shape")
            self._set_shape([*self._given, 1, 1][:3])
        assert self._shape
        return self._shape

    def read(self) -> None:
        keywords, in_runspec = self._keywords, False
        while (word := keywords.next(skipping_data=in_runspec)) not in (None, *_LATER_SECTIONS):
            if word in ("RUNSPEC", "GRID"):
                in_runspec = word == "RUNSPEC"
            elif word in _UNITS:
                self.unit = _UNITS[word]
            elif word in ("DIMENS", "SPECGRID"):
                items = keywords.items(5)
                if (items[4] or "F").upper().startswith("T"):
                    raise ValueError("radial grids are not supported")
                self._set_shape([_whole(each) for each in items[:3]])
            elif word in _OTHER_MODELS:
                raise ValueError(f"{word} models are not supported")
            elif not in_runspec:
                self._apply(str(word))
        for name in _BY_LAYER:
            self._fill_downward(name)

    def _apply(self, word: str) -> None:
        keywords = self._keywords
        if word in _PROPERTIES:
            record = keywords.record()
            if self._shape is None and self._given and len(self._given) == 2:
                layers = len(expanded(record, MOST_CELLS)) // math.prod(self._given)
                self._set_shape([*self._given, max(layers, 1)])
            target = self._array(word)[self._box]
            values = expanded(record, target.size)
            layer = target[..., 0].size
            if word in _BY_LAYER and len(values) % layer == 0:
                target = target[..., : len(values) // layer]
            if len(values) != target.size:
                raise ValueError(f"{word} has {len(values):,} values, but needs {target.size:,}")
            np.copyto(
                target.T,
                values.reshape(target.T.shape),
                where=~np.isnan(values).reshape(target.T.shape),
            )
        elif word in ("DXV", "DYV", "DZV"):
            axis = "XYZ".index(word[1])
            values = expanded(keywords.record(), self.shape[axis])
            if len(values) != self.shape[axis]:
                raise ValueError(f"{word} has {len(values)} values, but needs {self.shape[axis]}")
            np.moveaxis(self._array(word[:2]), axis, -1)[...] = values
        elif word in _OPERATIONS:
            box = self._box
            while any(items := keywords.items(8)):
                box = self._within(items[2:], box)
                self._operate(word, (items[0] or "").upper(), items[1], box)
        elif word in ("BOX", "ENDBOX"):
            whole = (slice(None),) * 3
            self._box = self._within(keywords.items(6), whole) if word == "BOX" else whole
        elif word == "GRIDUNIT":
            name = (keywords.items(2)[0] or "METRES").upper()
            units = {"METRES": "m", "FEET": "ft", "CM": "cm"}
            self.unit = units[_checks.choice(name, "GRIDUNIT", units)]
        elif word in _ONE_RECORD or word in ("COORD", "ZCORN"):
            keywords.record()
        elif word == "FAULTS":
            while keywords.record().strip():
                pass
        elif word not in _LONE:
            raise ValueError(
                f"the keyword {word} may change the properties or the flow, and is not supported; "
                "remove it, or export the final PERMX from your simulator"
            )

    def _operate(self, word: str, name: str, operand: str | None, box: tuple[slice, ...]) -> None:
        if not operand:
            raise ValueError(f"{word} needs two items in each record")
        target = operand.upper() if word == "COPY" else name
        for each in {name, target} - _PROPERTIES:
            raise ValueError(f"{word} acts on {each}, which is not supported; remove that record")
        if word != "EQUALS" and name not in self.arrays and name not in ("NTG", "ACTNUM"):
            raise ValueError(f"{word} uses {name} before it has values")
        self._fill_downward(name if word != "EQUALS" else "")
        cells = self._array(target)[box]
        value = self._array(name)[box] if word == "COPY" else expanded(operand, 1)[0]
        operation = _OPERATIONS[word]
        with np.errstate(over="ignore"):
            cells[...] = operation(cells, value) if operation else value
        if np.isinf(cells).any():
            raise ValueError(f"{word} makes {target} infinite; check its number")

    def _within(
        self, items: Sequence[str | None], previous: tuple[slice, ...]
    ) -> tuple[slice, ...]:
        """A record that gives no limits keeps the previous record's."""
        if not any(items):
            return previous
        box = []
        for axis, size in enumerate(self.shape):
            low, high = items[2 * axis : 2 * axis + 2]
            if not (low and high) and previous[axis].indices(size)[:2] != (0, size):
                raise ValueError(
                    "simulators differ on a box that is partly defaulted; give all six limits"
                )
            first, last = _whole(low or "1"), _whole(high or str(size))
            if not 1 <= first <= last <= size:
                raise ValueError(f"the box from {first} to {last} does not lie within 1 to {size}")
            box.append(slice(first - 1, last))
        return tuple(box)

    def _array(self, name: str) -> Floats:
        if name not in self.arrays:
            default = 1.0 if name in ("NTG", "ACTNUM") else math.nan
            self.arrays[name] = np.full(self.shape, default, order="F")
        return self.arrays[name]

    def _fill_downward(self, name: str) -> None:
        """Sizes and depths need only be given for the top layer."""
        if name not in _BY_LAYER or name not in self.arrays:
            return
        array, steps = self.arrays[name], self.arrays.get("DZ")
        if not (absent := np.isnan(array)).any() or (name == "TOPS" and steps is None):
            return
        layers = np.arange(self.shape[2], dtype=np.int32)
        given = np.maximum.accumulate(np.where(absent, 0, layers), axis=2)
        array[...] = np.take_along_axis(array, given, 2)
        if name == "TOPS" and steps is not None:
            array += _depths_below(given, steps)

    def _set_shape(self, counts: Sequence[int]) -> None:
        shape = tuple(_checks.whole(n, "a count of cells") for n in counts)
        cells = _checks.whole(math.prod(shape), "the number of cells", most=MOST_CELLS)
        if self._shape not in (None, shape):
            raise ValueError(f"the grid was {self._shape}, and is now {shape}")
        _memory.require(100 * cells, math.inf, "reading this deck")
        self._shape = shape


def _depths_below(given: Indices, steps: Floats) -> Floats:
    """How far each cell's top lies below that of layer `given`. NaN if a step between is."""

    def between(values: Floats) -> Floats:
        above = np.zeros(values.shape)
        np.cumsum(values[..., :-1], axis=2, out=above[..., 1:])
        return np.asarray(above - np.take_along_axis(above, given, 2))

    return np.where(between(1.0 * np.isnan(steps)) > 0, np.nan, between(np.nan_to_num(steps)))


def _whole(item: str | None) -> int:
    if not re.fullmatch(r"\d{1,9}", item or ""):
        raise ValueError(f"a whole number is needed here, not {item or 'a default'!r}")
    return int(item or 0)
