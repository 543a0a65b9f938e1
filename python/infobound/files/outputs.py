"""A simulator's outputs, from columns of any length."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .._checks import Floats, Interval
from ..bounds.tally import Tally
from .table import Table, refuse_codes

# Up to this many rows are kept whole. More go into tallies, this many at a time.
KEPT_ROWS = 2**18
MOST_WEIGHTED, MOST_GOALS = 2**27, 200
_REMEDY = "repair or rerun that sample, since leaving out failures biases the result"


def read_outputs(
    table: Table,
    columns: Sequence[int],
    supports: Sequence[Interval],
    genuine: Sequence[float],
    *,
    whole: bool,
    independent: bool,
    advance: Callable[[int], object],
) -> list[Floats] | list[Tally]:
    """Each column as an array if the file is short or must be kept `whole`, and else as a tally."""
    if len(columns) > MOST_GOALS:
        raise ValueError(
            f"{table.path} has {len(columns):,} columns, and the most is {MOST_GOALS}; give each "
            "sample a row, and name the columns to bound"
        )
    tallies, held, count = [Tally(each, independent=independent) for each in supports], [], 0

    def tally(values: Floats) -> None:
        for each, column in zip(tallies, values.T, strict=True):
            each.update(column)

    for values in _checked(table, columns, supports, genuine):
        held.append(values)
        count += len(values)
        advance(len(values))
        if whole and max(count, table.length or 0) > MOST_WEIGHTED:
            raise ValueError(
                f"weighted samples are kept in memory, so there can be at most {MOST_WEIGHTED:,}"
            )
        # Stretches of a fixed length give the same test of serial correlation in any format.
        while not whole and sum(map(len, held)) > KEPT_ROWS:
            joined = np.concatenate(held)
            tally(joined[:KEPT_ROWS])
            held = [joined[KEPT_ROWS:]]
    if whole or count <= KEPT_ROWS:
        return list(np.concatenate(held).T.copy())
    tally(np.concatenate(held))
    return tallies


def _checked(
    table: Table, columns: Sequence[int], supports: Sequence[Interval], genuine: Sequence[float]
) -> Iterator[Floats]:
    def otherwise(cell: str, row: int, column: int) -> float:
        raise ValueError(f"{table.complaint(cell, row, column)}; {_REMEDY}")

    lows, highs = np.transpose(supports)
    for chunk in table.chunks(columns, otherwise):
        refuse_codes(table, chunk, columns, genuine, _REMEDY)
        if (stray := (chunk.values < lows) | (chunk.values > highs)).any():
            k, j = np.argwhere(stray)[0].tolist()
            raise ValueError(
                f"{table.path}: row {chunk.rows[k]} of {table.label(columns[j])!r} is "
                f"{float(chunk.values[k, j])!r}, outside the support {supports[j]}; widen that, "
                "or choose another column"
            )
        yield chunk.values
