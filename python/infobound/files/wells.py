"""Measurements at points, from a table."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .. import _checks, _core
from .._atomic import PathLike
from .._checks import Floats, Indices
from . import numbers
from .table import Chunk, Table, refuse_codes

SCALES = ("raw", "ln", "log10")
CENSORING = ("limit", "half")
MOST_ROWS = 10**6
_AXES = [
    re.compile(r"(utm |coord )?(x|east|easting|utmx|utme|xcoord)\b"),
    re.compile(r"(utm |coord )?(y|north|northing|utmy|utmn|ycoord)\b"),
    re.compile(r"(coord )?(z|zcoord)\b"),
]
_DEGREES = re.compile(r"(lon|long|longitude|lat|latitude)\b")
_VALUES = re.compile(r"(k[xyh]?|t|values?)\b|(.* )?(perm|cond|trans)")
_OTHERS = re.compile(r"(.* )?(depth|elev|head|level|thick|thk|por|date|year|time)")
_LOGS = re.compile(r"(ln|log|log10|lg)( |[kt]\b|perm|cond|trans|$)|.* (ln|log|log10)\b")
_LABELS = re.compile(r"(id|no|nr|n|number|index|row|well|name|borehole|station|sample)\b")
_LABELS_AND_AXES = re.compile("|".join(each.pattern for each in (_LABELS, *_AXES)))


@dataclass(frozen=True, eq=False, repr=False)
class Wells:
    """What `read_wells` found, in the file's own units.

    Attributes:
        points: of shape (wells, dimension).
        log_values: natural logarithms.
        thickness: from its column, if one was named.
        rows: where each well stands in the file, counted from 1.
        columns: the names of the coordinates' columns, then the values', and then any thickness's.
        notes: on rows that were left out or changed.
    """

    points: Floats
    log_values: Floats
    thickness: Floats | None
    rows: Indices
    columns: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<{len(self.rows):,} measurements, from the columns {list(self.columns)}>"


def read_wells(
    path: PathLike,
    coordinates: Sequence[str | int] | int | None = None,
    value: str | int | None = None,
    *,
    scale: str | None = None,
    thickness: str | int | None = None,
    missing: Sequence[float | str] = (),
    genuine: Sequence[float] = (),
    censored: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    separator: str | None = None,
) -> Wells:
    """Reads CSV, TSV, xlsx, GSLIB or .npy. A column is given by its name, or its number from 1.

    Args:
        coordinates: their columns, or how many there are. By default, those named like x, y and z.
        value: its column, if the names do not make it plain.
        scale: the values are "raw", "ln" or "log10". By default raw, unless named like logarithms.
        thickness: a column to read as well.
        missing: codes, such as -999 or "NA", whose rows are left out. "" is an empty cell.
        genuine: numbers that look like such codes, but are real.
        censored: take "<0.1" at its "limit", or at "half" of it (and ">5" at twice).
    """
    missing = _checks.sequence(missing)
    words = {each.strip().casefold() for each in missing if isinstance(each, str)}
    codes = [_checks.number(each, "a code") for each in missing if not isinstance(each, str)]
    codes += [code for word in words if (code := numbers.parse(word, ".")) is not None]
    if censored is not None:
        _checks.choice(censored, "treatment of censored values", CENSORING)

    with Table(path, sheet=sheet, decimal=decimal, separator=separator) as table:
        extra = [] if thickness is None else [table.column(thickness)]
        axes, valued = _columns(table, coordinates, value, extra)
        scale, columns = _scale(table, valued, scale), [*axes, valued, *extra]
        factors: dict[int, float] = {}

        def otherwise(cell: str, row: int, column: int) -> float:
            if cell.casefold() in words:
                return math.nan
            limit = _core.detection_limit(cell) if column == valued else None
            if limit and censored and (found := table.number(limit)) is not None:
                below = cell[0] in "<\N{LESS-THAN OR EQUAL TO}"
                factors[row] = 1.0 if censored == "limit" else 0.5 if below else 2.0
                return found
            remedy = f'correct it, or declare missing = ["{cell[:40]}"] to leave such rows out'
            if limit:
                remedy = 'declare censored = "limit" or "half"; to leave it out would bias the fit'
            raise ValueError(f"{table.complaint(cell, row, column)}; {remedy}")

        rows, values = _all_of(table.chunks(columns, otherwise), path)
    gaps = np.isnan(values)
    if codes:
        coded = np.isin(values, codes)
        # A coordinate of 0 is real, even where a value of 0 is missing.
        coded[:, : len(axes)] &= np.abs(values[:, : len(axes)]) >= 99
        gaps |= coded
    notes = list(table.notes)
    if gaps.any():
        absent = gaps.any(axis=1)
        if absent.all():
            raise ValueError(f"{path}: every row has a missing value; check the columns")
        notes.append(
            f"{absent.sum():,} of {len(rows):,} rows have a missing value, and were left out: "
            + ", ".join(map(str, rows[absent][:12]))
            + (" and more." if absent.sum() > 12 else ".")
        )
        rows, values = rows[~absent], values[~absent]
    # A coordinate of 9999 or -99 is likelier to be real than not.
    is_place = np.arange(len(columns)) < len(axes)
    checked = np.where((values > -999) & (values < 1e19) & is_place, 0, values)
    refuse_codes(
        table,
        Chunk(rows, checked),
        columns,
        _checks.sequence(genuine),
        "declare missing = [{}] to leave such rows out",
    )

    for j in range(len(axes) + (scale != "raw"), len(columns)):
        if (bad := values[:, j] <= 0).any():
            remedy = 'if the column holds logarithms, declare scale = "ln" or "log10"; ' * (
                j == len(axes)
            )
            raise ValueError(
                f"{path}: row {rows[bad][0]} of {table.label(columns[j])!r} is "
                f"{values[bad, j][0]:g}, but must be positive ({bad.sum()} such rows); "
                f"{remedy}for a value too small to measure, write its limit, as <0.1; for a "
                f"missing one, declare missing = [{values[bad, j][0]:g}]"
            )
    logs = natural_logs(values[:, len(axes)], scale)
    if factors:
        logs += np.log([factors.get(row, 1.0) for row in rows.tolist()])
        how = "their limits" if censored == "limit" else "a factor of two beyond their limits"
        notes.append(
            f"{len(factors)} censored value(s) were taken at {how}, which can understate the "
            "variance."
        )
    names = tuple(map(table.label, columns))
    return Wells(
        values[:, : len(axes)].copy(),
        logs,
        values[:, -1] if extra else None,
        rows,
        names,
        tuple(notes),
    )


def natural_logs(values: Floats, scale: str) -> Floats:
    if scale != "raw" and (huge := np.abs(values) > 1e300).any():
        raise ValueError(f"{values[huge][0]:g} is too large for a logarithm; check the scale")
    return np.log(values) if scale == "raw" else values * (math.log(10) if scale == "log10" else 1)


def _all_of(chunks: Iterable[Chunk], path: PathLike) -> Chunk:
    kept, count = [], 0
    for chunk in chunks:
        if (count := count + len(chunk.rows)) > MOST_ROWS:
            raise ValueError(
                f"{path} has over {MOST_ROWS:,} rows; keep the measurements near the site"
            )
        kept.append(chunk)
    return Chunk(*map(np.concatenate, zip(*kept, strict=True)))


def _named(table: Table, pattern: re.Pattern[str]) -> list[int]:
    """Columns of text count only if no column of numbers has such a name."""
    found = [k for k, match in enumerate(map(pattern.match, table.plain_names)) if match]
    return found and ([k for k in found if table.numeric[k]] or found)


def _columns(
    table: Table,
    coordinates: Sequence[str | int] | int | None,
    value: str | int | None,
    taken: list[int],
) -> tuple[list[int], int]:
    valued = None if value is None else table.column(value)
    if isinstance(coordinates, int | None):
        axes = _guessed_axes(table, coordinates)
    else:
        axes = list(map(table.column, _checks.sequence(coordinates)))
    if degrees := set(_named(table, _DEGREES)) & set(axes or range(len(table.names))):
        raise ValueError(
            f"{table.path}: {table.label(min(degrees))!r} is in degrees, which are not lengths; "
            "project the positions first, to UTM for instance"
        )
    if not 1 <= len(axes) <= 3:
        raise ValueError(
            f"{table.path}: name one to three columns as the coordinates; it has {table.listed()}"
        )
    if valued is None:
        passed = {*axes, *taken, *_named(table, _LABELS_AND_AXES)}
        rest = [
            k
            for k, name in enumerate(table.names)
            if table.numeric[k] and k not in passed and (name or not any(table.names))
        ]
        others = _named(table, _OTHERS)
        barred = passed - set(_named(table, _LABELS))
        named = [
            k for k, name in enumerate(table.plain_names) if _VALUES.match(name) and k not in barred
        ]
        likely = (
            [k for k in named if table.numeric[k]]
            or named
            or [k for k in rest if len(rest) == 1 and k not in others]
        )
        if len(likely) != 1:
            raise ValueError(
                f"{table.path}: name the column that holds the value; it has {table.listed()}"
            )
        valued = likely[0]
    if len({*axes, valued, *taken}) <= len(axes) + len(taken):
        raise ValueError(f"{table.path}: one column is named twice; it has {table.listed()}")
    return axes, valued


def _guessed_axes(table: Table, count: int | None) -> list[int]:
    """Empty if they are not plain."""
    if not any(table.names):
        found = len(table.names) - 1
        return list(range(found)) if found == count or (count is None and found <= 2) else []
    named = [_named(table, pattern) for pattern in _AXES]
    if count is None:
        count = max((k + 1 for k, each in enumerate(named) if each), default=0)
    return (
        [each[0] for each in named[:count]] if all(len(each) == 1 for each in named[:count]) else []
    )


def _scale(table: Table, column: int, stated: str | None) -> str:
    if stated is None and column in _named(table, _LOGS):
        raise ValueError(
            f"{table.path}: {table.label(column)!r} seems to hold logarithms; declare scale = "
            '"ln", "log10" or "raw"'
        )
    words = set(table.plain_names[column].split())
    named = "log10" if words & {"log10", "lg"} else "ln" if "ln" in words else None
    if stated != (named or stated) or (stated == "raw" and column in _named(table, _LOGS)):
        raise ValueError(
            f"{table.path}: the scale is {stated!r}, but the column is named "
            f"{table.label(column)!r}; correct one of them"
        )
    return _checks.choice(stated or "raw", "scale", SCALES)
