"""One value for each cell of a grid or mesh, from any of the usual layouts."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import _checks, _memory
from .._atomic import PathLike
from .._checks import Floats
from . import binary, numbers, text
from .deck_text import MOST_BYTES
from .eclipse import Deck, read_eclipse
from .table import Table

FORMATS = ("matrix", "numpy", "gslib", "eclipse", "spe10")
SPE10_SHAPE = (60, 220, 85)
_BY_SUFFIX = {
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    **dict.fromkeys((".data", ".inc", ".grdecl"), "eclipse"),
    **dict.fromkeys((".gslib", ".gsl", ".out", ".sgems"), "gslib"),
}


def read_cells(
    path: PathLike,
    shape: Sequence[int],
    key: str | int | None = None,
    *,
    format: str | None = None,
    axes: Sequence[str] | None = None,
    layer: int | None = None,
    several: bool = False,
    missing: Sequence[float] = (),
    genuine: Sequence[float] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    files: list[Path] | None = None,
) -> Floats:
    """An array of this shape, with axes x, y and z. A cell that has no value holds NaN.

    Args:
        key: an Eclipse keyword, an array of an .npz file, a GSLIB column, or "kx", "ky" or "kz".
        format: one of "matrix", "numpy", "gslib", "eclipse" and "spe10"; by default, by its name.
        axes: the grid's axis along each of the file's, with a minus if it runs backward. A matrix
            that is laid out like a map has ["-y", "x"]. A matrix in text must say.
        layer: takes one layer, counted from 1 along the file's last axis, or from the top.
        several: the file holds realisations, one after another. The result's first axis counts
            them.
        missing: codes that mark cells without a value.
        genuine: numbers that look like such codes, but are real.
        files: a list to which every file that is read is added.
    """
    file, shape = text.existing(path), tuple(shape)
    suffix = file.suffix.lower()
    guess = "spe10" if file.stem.lower() == "spe_perm" else _BY_SUFFIX.get(suffix)
    kind = _checks.choice(format or guess or "matrix", "format", FORMATS)
    files = [] if files is None else files
    files.append(file)
    try:
        if suffix == ".asc":
            raise ValueError("an ESRI raster's header is not read; save its numbers alone, as .txt")
        if (sheet or decimal) and kind not in ("matrix", "gslib"):
            raise ValueError("sheet and decimal are for tables; leave them out")
        if kind == "numpy":
            values = binary.array(file, None if key is None else str(key))
        elif kind in ("eclipse", "spe10"):
            if kind == "eclipse":
                deck = read_eclipse(file, shape)
                files += deck.files[1:]
            values = _property(deck, key) if kind == "eclipse" else _spe10(file, key)
            values = values[..., ::-1] if layer else values
        else:
            with Table(path, sheet=sheet, decimal=decimal) as table:
                listed = kind == "gslib" or table.is_gslib or key is not None
                values = _numbers(table, _columns(table, key, listed))
            if listed or (values.shape[1] == 1 and axes is None):
                layers = [max(values.size // math.prod(shape), 1)] * (layer is not None)
                values = _listed(values.ravel(), (*shape, *layers), several)
            elif axes is None and len(shape) > 1:
                raise ValueError(
                    'say how its rows and columns lie: axes = ["-y", "x"] if it looks like a '
                    'map, with north at the top; ["y", "x"] if its first row is the southmost; '
                    'or ["x", "y"]'
                )
        values = _arranged(values, shape, axes, layer, several)
    except ValueError as error:
        named = str(error).startswith(str(path)) or ", line " in str(error)
        raise ValueError(str(error) if named else f"{path}: {error}") from None
    if np.size(missing):
        values[np.isin(values, missing)] = np.nan
    suspect = numbers.looks_like_a_code(values, genuine)
    if suspect.any():
        code = f"{values[suspect][0]:.12g}"
        raise ValueError(
            f"{path} has {_checks.locate(suspect, 'suspect')}: {code} looks like a code for a "
            f"missing value; declare missing = [{code}], or genuine = [{code}] if it is real"
        )
    return values


def _property(deck: Deck, key: str | int | None) -> Floats:
    """The net-to-gross ratio thins a cell, and an inactive one has no value."""
    name = _checks.choice(str(key or "PERMX").upper(), "keyword", deck)
    values = deck[name]
    if "NTG" in deck and name in ("PERMX", "PERMY", "PORO"):
        values = values * deck["NTG"]
    if "ACTNUM" in deck and name != "ACTNUM":
        values = np.where(deck["ACTNUM"] == 0, np.nan, values)
    return values


def _spe10(file: Path, key: str | int | None) -> Floats:
    """All of kx, then ky, then kz; or one property alone. x runs fastest, and layers downward."""
    values, cells = numbers.all_in(text.read_text(file, MOST_BYTES)), math.prod(SPE10_SHAPE)
    if len(values) not in (cells, 3 * cells):
        raise ValueError(
            f"it has {len(values):,} numbers, but SPE10 has {3 * cells:,}, or {cells:,} of one "
            "property"
        )
    names = ("kx", "ky", "kz")[: len(values) // cells]
    part = names.index(_checks.choice(str(key or "kx").lower(), "key", names))
    return values[part * cells : (part + 1) * cells].reshape(SPE10_SHAPE[::-1]).T[..., ::-1]


def _columns(table: Table, key: str | int | None, listed: bool) -> list[int]:
    if key is not None:
        return [table.column(key)]
    if listed and len(table.names) > 1:
        raise ValueError(f"state key = one of its columns: {table.listed()}")
    return list(range(len(table.names)))


def _numbers(table: Table, columns: list[int]) -> Floats:
    def otherwise(cell: str, row: int, column: int) -> float:
        if cell.lower() in ("", "nan", "na"):
            return math.nan
        raise ValueError(f"{table.complaint(cell, row, column)}; correct it")

    return np.concatenate([chunk.values for chunk in table.chunks(columns, otherwise)])


def _listed(values: Floats, shape: tuple[int, ...], several: bool) -> Floats:
    """x runs fastest, then y, then z, and then the realisation."""
    cells = math.prod(shape)
    if len(values) % cells or (len(values) > cells and not several):
        raise ValueError(f"it has {len(values):,} values, but the grid has {cells:,} cells")
    found = values.reshape(-1, *shape[::-1]).transpose(0, *range(len(shape), 0, -1))
    return found if several else found[0]


def _arranged(
    values: Floats,
    shape: tuple[int, ...],
    axes: Sequence[str] | None,
    layer: int | None,
    several: bool,
) -> Floats:
    if layer is not None:
        values = values[..., _checks.whole(layer, "layer", 1, values.shape[-1]) - 1]
    given = values.shape
    while (
        values.ndim > len(shape) and 1 in values.shape[several:] and values.shape[several:] != shape
    ):
        values = values.squeeze(values.ndim - 1 - values.shape[::-1].index(1))
    values = values[None] if values.ndim == len(shape) or not several else values
    if axes is not None and values.ndim == len(shape) + 1:
        names = [each.removeprefix("-") for each in axes]
        if sorted(names) != list("xyz"[: len(shape)]):
            raise ValueError(
                f"axes must name each of {', '.join('xyz'[: len(shape)])} once, not {list(axes)}"
            )
        values = np.flip(values, tuple(k for k, each in enumerate(axes, 1) if each.startswith("-")))
        values = values.transpose(0, *(1 + np.argsort(names)))
    if values.shape[1:] != shape:
        raise ValueError(f"it has shape {given}, but the grid has {shape}; check axes and layer")
    _memory.require(32 * values.size, math.inf, "reading these cells")
    return np.array(values if several else values[0], np.float64, order="C")
