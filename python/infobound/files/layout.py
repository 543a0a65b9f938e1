"""Finds a table's separator, title, header and decimal mark from its first lines."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .. import _core
from .._core import Census, is_datum
from . import numbers
from .text import FEW_LINES

BLANKS = " "
MOST_COLUMNS = 2**17
# The characters and rows that decide a layout.
_LETTERS, _ROWS, _FEW_ROWS = 100_000, 1000, 300
_FILLED_LINE, _GSLIB_COUNT = re.compile(r"\S.*"), re.compile(r"[1-9]\d{0,3}(\s+[-+.\deE]+)*")
_UNITS_ROW = r"(?i)[\[(].*[\])]|-|%|(k?m|cm|mm|ft|m?d|darcy|s|day|l)(\^?[23\u00b2\u00b3])?(/\w+)*"


class Stored(str):
    """A number that a spreadsheet holds as one. It is spelt with a point, whatever the mark."""

    __slots__ = ()


class Row(NamedTuple):
    """`number` counts the file's lines from 1. No cell has blanks around it."""

    number: int
    cells: list[str]


class Layout(NamedTuple):
    """The data begin at row `start`. `names` are empty where there is no header. In a `hashed`
    table, most rows start with a name like "#7"."""

    names: list[str]
    numeric: list[bool]
    start: int
    mark: str
    titles: list[int]
    hashed: bool = False


def split(text: str, separator: str, first: int = 1) -> Iterator[Row]:
    """Every row of the text. An empty one has no cells, unless it is a lone pair of quotes."""
    rows = _core.Rows(text, separator, first)
    _refuse_quotes(rows.runaway or rows.unclosed)
    return _each(rows)


def _each(rows: _core.Rows) -> Iterator[Row]:
    return map(Row._make, map(rows.row, range(len(rows))))


def _refuse_quotes(row: int) -> None:
    if row:
        raise ValueError(
            f"row {row} cannot be read: a quotation mark takes in the rows below it; close or "
            "remove its quotation marks"
        )


def is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and _core.is_comment(row.cells)


def head_of(text: str) -> str:
    """Enough of the first lines to decide a layout."""
    head = _core.first_lines(text, _ROWS)
    if len(head) <= _LETTERS:
        return head
    return _core.first_lines(head, max(head.count("\n", 0, _LETTERS) + 1, FEW_LINES))


def separator_of(head: str, mark: str | None) -> str:
    if declared := re.match(r'"?sep=([\0-\t\v-\x7f])', head):
        return declared[1]
    head = _core.first_lines(head, _FEW_ROWS)
    tried = [each for each in "\t;|," if each in head] + [BLANKS]
    # A separator that does not occur leaves the lines whole, which has a vote as well.
    if len(tried) < 5 and (" " in head or "\t" in head):
        tried.append("\n")
    found = {each: _census(head, each) for each in tried}
    parting = [each for each, census in found.items() if census.width > 1]
    for each in parting:
        if each in "\t;|" and all(2 * found[each].count > other.count for other in found.values()):
            return each
    spaced = found[BLANKS]
    if not (spaced.count and spaced.only_data):
        return "," if "," in parting or BLANKS not in parting else BLANKS
    if BLANKS in parting or not spaced.with_comma:
        return BLANKS
    # Each line is like "1,5": one number, or two.
    above = [row for row in split(_core.first_lines(head, spaced.first - 1), ",") if row.cells]
    if mark == "," or (above and len(above[-1].cells) == 1):
        return BLANKS
    if mark == "." or above or head.startswith(",0\n"):
        return ","
    raise ValueError(
        f"{spaced.with_comma!r} could be one number or two; add a header, or state the decimal "
        'mark, as decimal = "," or "."'
    )


def _census(head: str, separator: str) -> Census:
    rows = _core.Rows(head, separator, 1)
    # The right separator must still win, so that a stray quotation mark gets the blame.
    return _census(head.replace('"', ""), separator) if rows.runaway else Census(rows, 1)


def gslib_names(head: str) -> tuple[list[str], int] | None:
    """A GSLIB file has a title, a count, that many names, and then rows of that many numbers.
    Returns the names and the row where the numbers start."""
    lines = _FILLED_LINE.finditer(head)
    for line in itertools.islice(lines, 5):
        if not _GSLIB_COUNT.fullmatch(line[0].rstrip()):
            continue
        count = int(line[0].split()[0])
        names, data = (
            [each[0].rstrip() for each in itertools.islice(lines, count)],
            next(lines, None),
        )
        if (
            data
            and len(data[0].split()) == count
            and not any(is_datum(name.split()[0]) for name in names)
        ):
            start = head.count("\n", 0, data.start()) + 1
            return [re.split(r"\s{2,}|\t", name)[0] for name in names], start
        return None
    return None


def of_text(
    head: str, separator: str, mark: str | None, names: list[str] | None, start: int
) -> Layout:
    """From row `start` on. With `names`, those rows are all data."""
    rows = _core.Rows(head.split("\n", start - 1)[-1], separator, start)
    _refuse_quotes(rows.runaway)
    return _layout(rows, lambda: _each(rows), separator, mark, names)


def of_sheet(rows: list[Row], mark: str | None) -> Layout:
    # A stored number says nothing of the mark in the cells of text.
    masked = [(k, ["0" if type(cell) is Stored else cell for cell in cells]) for k, cells in rows]
    return _layout(_core.Rows(masked), lambda: iter(rows), None, mark, None)


def _layout(
    counted: _core.Rows,
    rows: Callable[[], Iterator[Row]],
    separator: str | None,
    mark: str | None,
    names: list[str] | None,
) -> Layout:
    """The core counts all the rows. Here, only those down to the first of data are looked at."""
    body = Census(counted, 1)
    if not body.count:
        raise ValueError("it holds no numbers; check that it is the right file, or sheet")
    width = len(names) if names else body.width
    if width > MOST_COLUMNS:
        raise ValueError(f"it has {width:,} columns, and the most is {MOST_COLUMNS:,}")
    start = next(rows()).number if names else _start(rows, body, separator)
    above = [
        row for row in itertools.takewhile(lambda row: row.number < start, rows()) if row.cells
    ]
    # Failed runs may come first: rows with some numbers, or only dashes, under a whole header.
    whole = [row for row in above if sum(map(bool, row.cells)) == width]
    while len(whole) > 1 and (
        any(map(numbers.is_number, whole[-1].cells)) or set(whole[-1].cells) == {"-"}
    ):
        start = whole.pop().number
    above = [row for row in above if row.number < start and not row.cells[0].startswith("sep=")]
    names, used = (names, 0) if names else _header(above, width, separator)
    data = body if start <= body.first else Census(counted, start)
    titles = [row.number for row in above[: len(above) - used] if not is_comment(row)]
    numeric = list(map(bool, data.data + [0] * len(names)))[: len(names)]
    return Layout(names, numeric, start, mark or _mark(data, separator), titles, data.hashed)


def _start(rows: Callable[[], Iterator[Row]], body: Census, separator: str | None) -> int:
    """The first row with data in half of the columns that usually have them."""
    counts = list(enumerate(body.data))
    usual = [k for k, n in counts if 2 * n > body.count] or [k for k, n in counts if n]
    for row in rows():
        if row.number < body.first or not row.cells or is_comment(row):
            continue
        held = list(map(is_datum, row.cells))
        if (
            2 * sum(held[k] for k in usual if k < len(held)) >= len(usual)
            and (separator != BLANKS or len(held) == body.width or all(held))
            and not (row.number == body.first and _is_counting(row, rows))
        ):
            return row.number
    return body.first


def _mark(data: Census, separator: str | None) -> str:
    """The one that more cells need. If none needs either, "1,234" is still ambiguous."""
    doubtful = data.doubtful if separator == ";" else data.doubtful_comma
    if doubtful and not (data.need_point or data.need_comma):
        readings = " or ".join(
            f"{float(_core.plain_spelling(doubtful, mark) or 0):.10g}" for mark in numbers.MARKS
        )
        raise ValueError(
            f'{doubtful!r} could mean {readings}; state the decimal mark, as decimal = "," or "."'
        )
    return "," if data.need_comma > data.need_point else "."


def _header(
    above: Sequence[Row], width: int, separator: str | None, unit_rows: int = 3
) -> tuple[list[str], int]:
    """The columns' names, and how many of the last rows above the data gave them."""
    for used, row in enumerate(above[::-1], 1):
        cells = [cell.replace("\n", " ") for cell in (row.cells[0].lstrip("#% "), *row.cells[1:])]
        if separator == BLANKS:
            cells = [cell for cell in cells if cell]
            cells = [" ".join(cells)] if width == 1 else cells
        named = sum(map(bool, cells))
        may_be_units = unit_rows and used == 1 < len(above)
        if may_be_units and all(re.fullmatch(_UNITS_ROW, cell) for cell in cells if cell):
            names, more = _header(above[:-1], width, separator, unit_rows - 1)
            bracketed = "".join(cells).startswith(("[", "("))
            if more and (width > 1 or (len(names[0].split()) == 1 and bracketed)):
                units = cells + [""] * len(names)
                return [f"{a} {b}".strip() for a, b in zip(names, units, strict=False)], more + 1
        short = len(cells) == width <= 2 or (width == 1 and any(cells[:1]))
        fits = len(cells) == width if separator == BLANKS else named > 1 or short
        if fits and separator and len(cells) < width:
            raise ValueError(
                f"its header, row {row.number}, has {len(cells)} names, but the rows below have "
                f"{width} cells; name every column, and do not use commas both in numbers and "
                "between them"
            )
        if fits or (separator is None and named >= width - 1):
            while len(cells) > width and not cells[-1]:
                cells.pop()
            return cells + [""] * (width - len(cells)), used
        if not is_comment(row):
            break
    return [""] * width, 0


def _is_counting(row: Row, rows: Callable[[], Iterator[Row]]) -> bool:
    """pandas names columns 0, 1, 2 by default."""
    cells = row.cells[row.cells[0] == "" :]
    if len(row.cells) < 2 or any(cell != str(k) for k, cell in enumerate(cells)):
        return False
    body = (
        each.cells for each in rows() if any(map(is_datum, each.cells)) and not is_comment(each)
    )
    below = (cell for each in itertools.islice(body, 1, 20) for cell in each[-len(cells) :])
    return not row.cells[0] or not all(map(str.isdigit, below))
