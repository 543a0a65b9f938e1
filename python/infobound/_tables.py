"""Short tables, for a terminal and for a notebook."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple
lazy import decimal
lazy import textwrap
lazy from html import escape

MOST_ROWS = 24


class Table(NamedTuple):
    """The first row is the heading, and the first column holds labels. A long table is cut short
    unless it must be `whole`."""

    title: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    whole: bool = False

    def shown(self) -> Sequence[Sequence[str]]:
        if self.whole or len(self.rows) <= MOST_ROWS:
            return self.rows
        return [
            *self.rows[: MOST_ROWS // 2],
            ["..."] * len(self.rows[0]),
            *self.rows[-MOST_ROWS // 3 :],
        ]

    def text(self) -> str:
        rows = self.shown()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                ["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
            ).rstrip()
            for row in rows
        ]
        notes = [
            textwrap.fill(note, 88, initial_indent="* ", subsequent_indent="  ")
            for note in self.notes
        ]
        return "\n".join([self.title, *lines, *notes])

    def html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            cells = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row[1:])
            return f'<tr><th style="text-align:left">{escape(row[0])}</th>{cells}</tr>'

        heading, *body = self.shown()
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return (
            f"<div><p><b>{escape(self.title)}</b></p>"
            f'<table style="text-align:right"><thead>{line(heading, "th")}</thead>'
            f"<tbody>{''.join(line(row, 'td') for row in body)}</tbody></table>"
            f"<ul>{notes}</ul></div>"
        )


class Tabular(ABC):
    """A result that prints as a table."""

    __slots__ = ()

    @abstractmethod
    def _table(self) -> Table: ...

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def digits_for(*values: float) -> int:
    """Significant digits that tell the values apart, even far from zero."""
    known = [value for value in values if math.isfinite(value)]
    if not known or max(known) == min(known):
        return 6
    return min(4 + max(0, int(math.log10(max(map(abs, known)) / (max(known) - min(known))))), 16)


def figure(value: float, digits: int = 4, outward: int = 0) -> str:
    """With `outward` of -1 or +1 it rounds down or up, so that a printed bound still holds."""
    if outward and math.isfinite(value):
        rounding = decimal.ROUND_CEILING if outward > 0 else decimal.ROUND_FLOOR
        value = float(decimal.Context(digits, rounding).create_decimal(repr(float(value))))
    text = "undefined" if math.isnan(value) else f"{value:.{digits}g}"
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e7 else text
