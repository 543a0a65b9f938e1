"""Workbooks and NumPy files. Neither is ever run as code."""

import itertools
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any
lazy import zipfile
lazy from pathlib import Path

import numpy as np

from .._checks import Floats
from .._extras import needs
from .layout import Row, Stored

WORKBOOKS = (".xlsx", ".xlsm")
MOST_UNPACKED = 2**32
MOST_SHEET_ROWS = 2**20
_ROWS, _VALUES = 2000, 2**18


def sheet_rows(path: Path, sheet: str | int | None) -> Generator[list[Row]]:
    """The rows of one sheet, some at a time. Formulas give the values that were saved with them."""
    with needs("study"):
        import openpyxl

    with _reading("a workbook"):
        _check_unpacked(path)
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        chosen = _chosen(book.worksheets, sheet)
        chosen.reset_dimensions()
        rows = enumerate(chosen.iter_rows(values_only=True), 1)
        while True:
            with _reading("a workbook"):
                some = [(k, list(map(_text, cells))) for k, cells in itertools.islice(rows, _ROWS)]
            if not some:
                return
            if some[-1][0] > MOST_SHEET_ROWS:
                raise ValueError(
                    f"it has a row past {MOST_SHEET_ROWS:,}, the last of a sheet; save it as .csv"
                )
            yield [Row(k, cells if any(cells) else []) for k, cells in some]


def _chosen(sheets: list[Any], wanted: str | int | None) -> Any:
    def holds_numbers(sheet: Any) -> bool:
        sheet.reset_dimensions()
        with _reading("a workbook"):
            rows = itertools.islice(sheet.iter_rows(values_only=True), 100)
            return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 2

    if wanted is None:
        visible = [each for each in sheets if each.sheet_state == "visible"]
        found = (list(filter(holds_numbers, visible)) if visible[1:] else []) or visible[:1]
    else:
        found = [each for each in sheets if each.title.casefold() == str(wanted).casefold()]
        found = found or [each for k, each in enumerate(sheets, 1) if str(k) == str(wanted)]
    if len(found) != 1:
        cause = "several sheets hold numbers" if found else f"it has no sheet {wanted!r}"
        raise ValueError(
            f"{cause}; state sheet = one of {', '.join(repr(each.title) for each in sheets)}"
        )
    return found[0]


def _text(cell: Any) -> str:
    if type(cell) in (float, int):
        return Stored(repr(cell).removesuffix(".0"))
    return "" if cell is None else str(cell).strip()


def array(path: Path, key: str | None = None) -> np.typing.NDArray[Any]:
    """A .npy file, mapped into memory, or one array of an .npz file."""
    with _reading("a NumPy file of plain numbers"):
        _check_unpacked(path)
        found = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(found, np.ndarray) and key is not None:
        raise ValueError("it holds one array, so it takes no key")
    if not isinstance(found, np.ndarray):
        with found:
            if key not in found and (key is not None or len(found) != 1):
                raise ValueError(f"state key = one of its arrays: {', '.join(map(repr, found))}")
            with _reading("a NumPy file of plain numbers"):
                found = found[key or next(iter(found))]
    if getattr(found, "dtype", np.dtype("S")).kind not in "biuf" or not found.size:
        raise ValueError("it must hold real numbers, and at least one")
    return found  # type: ignore[no-any-return]


def array_rows(path: Path) -> tuple[tuple[int, int], Iterator[tuple[int, Floats]]]:
    """The numbers of rows and columns, and stretches of rows, each with the number of its first."""
    shape = array(path).shape
    if len(shape) not in (1, 2):
        raise ValueError(f"it has shape {shape}, but a table has one axis or two")
    width = shape[1] if len(shape) == 2 else 1
    step = max(_VALUES // width, 1)
    # Mapping the file afresh each time lets go of the pages that have been read.
    return (shape[0], width), (
        (top + 1, np.array(array(path)[top : top + step], np.float64).reshape(-1, width))
        for top in range(0, shape[0], step)
    )


def _check_unpacked(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(each.file_size for each in archive.infolist())
    if size > MOST_UNPACKED:
        raise MemoryError(
            f"{path} unpacks to {size:,} bytes, and the most is {MOST_UNPACKED:,}; use .csv or .npy"
        )


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """These libraries raise errors of many types for a damaged file, and warn about styles."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError, PermissionError:
        raise
    except Exception as error:
        cause = str(error).split(". ")[0]
        raise ValueError(f"it is damaged, or is not {kind} ({cause}); save it again") from None
