"""Columns of numbers from delimited text, GSLIB, xlsx and .npy files, in constant memory."""

import itertools
import math
import os
import re
import unicodedata
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple
lazy import difflib

import numpy as np

from .. import _checks, _core
from .._checks import Floats, Indices
from . import binary, layout, numbers, text
from .layout import BLANKS, Layout, Row, Stored
lazy from .._atomic import PathLike

_SUMMARY = (
    r"(?i:((grand |sub)?total|sum|(geo\w* ?)?mean|average|avg|median|min(imum)?|max(imum)?|count"
    r"|variance|sd|std?\.? ?(dev\w*)?|standard deviation)s?[.:]?)"
)


class Chunk(NamedTuple):
    """`values` has a column for each chosen one, and `rows` says where they stand in the file."""

    rows: Indices
    values: Floats


class _Lines(NamedTuple):
    """Text from line `first` on. `values` has a row for each line, which is NaN if it is odd."""

    text: str
    first: int
    values: Floats


class Table:
    """A file whose columns can be read once. Use it in a `with` statement.

    Attributes:
        names: of the columns; empty for those without one.
        numeric: whether each column holds any numbers.
        length: the number of rows, if the file states it.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        sheet: str | int | None = None,
        decimal: str | None = None,
        separator: str | None = None,
    ) -> None:
        self.path, self.is_gslib = path, False
        self.length: int | None = None
        self._blank_rows = self._trailing_blanks = 0
        self._first: list[str | list[Row]] = []
        self._separator, suffix = separator, os.path.splitext(path)[1].lower()
        if decimal is not None:
            _checks.choice(decimal, "decimal mark", numbers.MARKS)
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\n\r'
        ):
            raise ValueError(f'a separator is one character, such as ";", not {separator!r}')
        if suffix in (".xls", ".ods", ".npz"):
            raise ValueError(
                f"{path}: a {suffix} file is not read as a table; save it as .xlsx, .csv or .npy"
            )
        if sheet is not None and suffix not in binary.WORKBOOKS:
            raise ValueError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
        self._source: Generator[str | list[Row] | Chunk]
        with self._naming_the_file():
            if suffix == ".npy":
                (self.length, width), arrays = binary.array_rows(text.existing(path))
                self._source = (Chunk(np.arange(len(each)) + first, each) for first, each in arrays)
                self._layout = Layout([""] * width, [True] * width, 1, ".", [])
            elif suffix in binary.WORKBOOKS:
                self._source = sheets = binary.sheet_rows(text.existing(path), sheet)
                self._first.append(rows := next(sheets, []))
                self._layout = layout.of_sheet(rows, decimal)
            else:
                self._source = blocks = text.blocks(path)
                self._first.append(block := next(blocks, ""))
                self._layout = self._text_layout(layout.head_of(block), decimal, suffix)
        self.names, self.numeric = self._layout.names, self._layout.numeric

    def __enter__(self) -> Table:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()

    @cached_property
    def plain_names(self) -> list[str]:
        return list(map(plain, self.names))

    @property
    def notes(self) -> list[str]:
        """What was passed over, in the rows that have been read."""
        name, titles, found = os.path.basename(self.path), self._layout.titles, []
        if titles:
            found.append(f"{name}: the text down to row {titles[-1]} was taken as a title.")
        if self._blank_rows:
            found.append(
                f"{name}: {self._blank_rows:,} empty row(s) among the values were passed over."
            )
        return found

    def label(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def column(self, wanted: str | int) -> int:
        """By its name, in any letter case; by the start of its name; or by its number from 1."""
        key, names = plain(str(wanted)), [plain(self.label(k)) for k in range(len(self.names))]
        tests: list[Callable[[int], bool]] = [
            lambda k: self.names[k] == wanted,
            lambda k: isinstance(wanted, str) and names[k] == key,
            lambda k: key == str(k + 1),
            lambda k: isinstance(wanted, str) and names[k].startswith(key + " "),
        ]
        for test in tests:
            if len(found := [k for k in range(len(names)) if test(k)]) == 1:
                return found[0]
            if found:
                raise ValueError(
                    f"{self.path}: {wanted!r} could be {self.listed(found, ' or ')}; give its "
                    "number"
                )
        close = [names.index(each) for each in difflib.get_close_matches(key, names, 1)]
        advice = f"did you mean {self.label(close[0])!r}?" if close else "give a name or a number."
        raise ValueError(f"{self.path} has no column {wanted!r}; {advice} It has {self.listed()}")

    def listed(self, columns: Sequence[int] | None = None, joint: str = ", ") -> str:
        columns = range(len(self.names)) if columns is None else columns
        shown = (
            f"{k + 1} {self.names[k][:60]!r}" if self.names[k] else f"{k + 1} (no name)"
            for k in columns[:20]
        )
        return joint.join(shown) + " and more" * (len(columns) > 20)

    def chunks(
        self, columns: Sequence[int], otherwise: Callable[[str, int, int], float]
    ) -> Iterator[Chunk]:
        """`otherwise(text, row, column)` gives the value of a cell that is not a finite number, or
        raises an error."""
        with self._naming_the_file():
            for part in self._parts(list(columns)):
                if isinstance(part, Chunk):
                    for k, j in np.argwhere(~np.isfinite(part.values)).tolist():
                        part.values[k, j] = otherwise(
                            str(part.values[k, j]), part.rows[k], columns[j]
                        )
                    yield part
                elif isinstance(part, _Lines):
                    if len((chunk := self._mended(part, columns, otherwise)).rows):
                        yield chunk
                elif rows := list(filter(self._is_data, part)):
                    found = [self._numbers(row, columns, otherwise) for row in rows]
                    yield Chunk(np.array([row.number for row in rows], int), np.array(found, float))

    def number(self, cell: str) -> float | None:
        if isinstance(cell, Stored):
            return value if math.isfinite(value := float(cell)) else None
        return numbers.parse(cell, self._layout.mark)

    def complaint(self, cell: str, row: int, column: int) -> str:
        """What is wrong with a cell that is not a number."""
        where = f"row {row} of {self.label(column)!r}"
        if numbers.is_number(cell):
            return (
                f"{where} is {cell!r}, but other rows have the decimal mark {self._layout.mark!r}"
            )
        if _core.detection_limit(cell):
            return f"{where} is censored ({cell!r})"
        return f"{where} is {cell[:40]!r}, not a finite number" if cell else f"{where} is empty"

    def _text_layout(self, head: str, mark: str | None, suffix: str) -> Layout:
        names, start = layout.gslib_names(head) or (None, 1)
        # A column that goes "q", "1", "failed", "2" looks like GSLIB with one variable.
        if names and len(names) == 1 and suffix in ("", ".csv", ".tsv", ".txt"):
            names, start = None, 1
        self.is_gslib = names is not None
        self._separator = self._separator or (BLANKS if names else layout.separator_of(head, mark))
        return layout.of_text(head, self._separator, mark, names, start)

    def _parts(self, columns: list[int]) -> Iterator[Chunk | _Lines | list[Row]]:
        first = 1
        for part in itertools.chain(self._first, self._source):
            if isinstance(part, Chunk):
                yield Chunk(part.rows, part.values[:, columns])
            elif isinstance(part, list):
                yield part
            else:
                if first == 1:
                    # The title and the header have been read.
                    first = self._layout.start
                    part = part.split("\n", first - 1)[-1]
                if (values := self._plain(part, columns)) is None:
                    yield list(layout.split(part, str(self._separator), first))
                    first += part.count("\n")
                else:
                    yield _Lines(part, first, values)
                    first += len(values)

    def _mended(
        self, lines: _Lines, columns: Sequence[int], otherwise: Callable[[str, int, int], float]
    ) -> Chunk:
        """Reads the odd lines one by one."""
        text, first, values = lines
        places, odd = np.arange(first, first + len(values)), np.isnan(values[:, 0])
        if not odd.any():
            self._end_blanks()
            return Chunk(places, values)
        texts, kept = text.split("\n"), ~odd
        for k in np.flatnonzero(odd).tolist():
            if k and not odd[k - 1]:
                self._end_blanks()
            if self._is_data(
                row := next(layout.split(texts[k] + "\n", str(self._separator), first + k))
            ):
                values[k], kept[k] = self._numbers(row, columns, otherwise), True
        if not odd[-1]:
            self._end_blanks()
        return Chunk(places[kept], values[kept])

    def _plain(self, lines: str, columns: list[int]) -> Floats | None:
        """A row for each line, or None if they must all be read with care."""
        separator, commas = str(self._separator), self._layout.mark == ","
        if not lines or (commas and ("." in lines or separator == ",")):
            return None
        if 0 not in columns and _may_hold_totals(lines, separator):
            return None
        pointed = lines.replace(",", ".") if commas else lines
        found = _core.plain_columns(pointed, separator, len(self.names), columns)
        return None if found is None else found.reshape(-1, len(columns))

    def _is_data(self, row: Row) -> bool:
        if row.number < self._layout.start or (row.cells and layout.is_comment(row)):
            return False
        self._trailing_blanks += not row.cells
        if row.cells:
            self._end_blanks()
        return bool(row.cells)

    def _end_blanks(self) -> None:
        """At a row of data. Empty rows at the file's end are not worth a note."""
        self._blank_rows, self._trailing_blanks = self._blank_rows + self._trailing_blanks, 0

    def _numbers(
        self, row: Row, columns: Sequence[int], otherwise: Callable[[str, int, int], float]
    ) -> list[float]:
        cells, width = row.cells, len(self.names)
        if len(cells) != width:
            if self._separator == BLANKS or (self._separator and any(cells[width:])):
                raise ValueError(
                    f"row {row.number} has {len(cells)} cells, and the others have {width}; "
                    "repair it, or put text that holds the separator in quotes"
                )
            cells = cells + [""] * (width - len(cells))
        if cells[0].startswith("#") and not (self._layout.hashed or _core.is_datum(cells[0])):
            raise ValueError(f"row {row.number} could be a comment or data; delete it, or its #")
        if re.fullmatch(_SUMMARY, cells[0]):
            raise ValueError(f"row {row.number} is a summary ({cells[0]!r}), not data; delete it")
        return [
            otherwise(cells[k], row.number, k)
            if (value := self.number(cells[k])) is None
            else value
            for k in columns
        ]

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if hasattr(self, "_source"):
                self._source.close()
            message = str(error)
            raise ValueError(
                message if message.startswith(str(self.path)) else f"{self.path}: {message}"
            ) from None


def _may_hold_totals(lines: str, separator: str) -> bool:
    """Looking for the first letter beforehand makes the search six times faster."""
    row = rf'\n[^\S\n]*+[ "]*+(?=[acgmstv]){_SUMMARY}[\s"]*[\t{re.escape(separator)}]'
    return bool(re.search(row, "\n" + lines, re.I))


def plain(name: str) -> str:
    """A name without its letter case and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())) or name


def refuse_codes(
    table: Table, chunk: Chunk, columns: Sequence[int], genuine: Sequence[float], remedy: str
) -> None:
    suspect = numbers.looks_like_a_code(chunk.values, genuine)
    if suspect.any():
        k, j = np.argwhere(suspect)[0].tolist()
        code = f"{chunk.values[k, j]:.12g}"
        raise ValueError(
            f"{table.path}: row {chunk.rows[k]} of {table.label(columns[j])!r} is {code}, which "
            f"looks like a code for a missing value; {remedy.format(code)}. If it is a real "
            f"value, declare genuine = [{code}]"
        )
