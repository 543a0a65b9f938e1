"""Bounds for a diffusion on a line, as the limit of ever wider and finer grids."""

import itertools
import math
from typing import Any

import numpy as np

from .._checks import Floats, Interval
from .evolution import TooLongError
from .goals import Plain
from .line import Line, UndefinedError, Values
from .result import End, PathBound, holding

_LEVELS = 8
_REACHES = (*np.arange(0, 5, 0.5).tolist(), 5.5, 7.0, 10.0, 14.0, 22.0)


def bound_diffusion(process: Any, doubt: Any, goal: Plain, kl: float, accuracy: float) -> PathBound:
    line = Line(process, doubt, goal, kl)
    values, errors, tilts = _settled(line, accuracy)
    lower, nominal, upper = values.tolist()
    errors[::2] += math.inf if line.is_unlimited else 0.0
    if not math.isfinite(errors[1]):
        raise ValueError(
            "the baseline's own value does not settle as the grid grows, so it may be infinite, "
            "or the path may explode; give a horizon, or a domain"
        )
    ends = [End(lower - errors[0], tilts[0]), End(upper + errors[2], tilts[1])]
    notes = [
        f"The {name} side does not settle as the grid grows, so it is left open; without a "
        "horizon, this doubt may leave it no bound."
        for name, error in (("lower", errors[0]), ("upper", errors[2]))
        if error == math.inf
    ]
    error, caveats = float(errors[np.isfinite(errors)].max()), []
    if error > accuracy * _size(values):
        caveats.append(
            f"The finest grid left an error of about {error:.2g}, which is more than was asked "
            "for. The bound is widened by it."
        )
    return PathBound(
        nominal,
        holding(nominal, ends),
        line.support(),
        kl=kl,
        subject=goal.subject,
        notes=notes,
        caveats=caveats,
        details={"error": error},
    )


def _settled(line: Line, accuracy: float) -> tuple[Floats, Floats, Interval]:
    """The values, their errors and the tilts. A value that goes on changing as the grid widens has
    an infinite error. That is judged first on the coarsest grid, and then on a fine one."""
    levels = [line.solve(_REACHES[0], 0, None)]
    tolerance = accuracy * _size(levels[0].values) / 2
    reach, outer = _REACHES[0], np.full(3, math.inf if line.is_open else 0.0)
    earlier = math.inf
    for wider in _REACHES[1:] if line.is_open else ():
        # Only a nominal value that is still settling is followed to the greatest reaches.
        if wider > 7 and not tolerance < outer[1] < earlier:
            break
        level, earlier = max(len(levels) - 2, 0), outer[1]
        try:
            found = line.solve(wider, level, levels[level].tilts)
            outer = _change(found.values, levels[level].values)
            if level and (outer <= tolerance)[np.isfinite(levels[-1].values)].all():
                break
            if level or (outer <= tolerance / 10).all():
                levels, reach = _refined(line, wider, accuracy), wider
                outer[::2] = math.inf
            else:
                levels, reach = [found], wider
        except TooLongError, UndefinedError:
            break
    if len(levels) == 1 and outer[1] <= tolerance:
        levels = _refined(line, reach, accuracy)
    values, errors = _extrapolated(levels)
    return values, errors + np.where(outer <= tolerance, outer, math.inf), levels[-1].tilts


def _refined(line: Line, reach: float, accuracy: float) -> list[Values]:
    levels = [line.solve(reach, 0, None)]
    for level in range(1, _LEVELS):
        try:
            levels.append(line.solve(reach, level, levels[-1].tilts))
        except TooLongError:
            if level < 3:
                raise
            break
        values, errors = _extrapolated(levels)
        if (errors <= accuracy * _size(values) / 2).all():
            break
    return levels


def _extrapolated(levels: list[Values]) -> tuple[Floats, Floats]:
    """By Richardson's rule. Two changes are heeded, since one can be small by chance."""
    best = [levels[0].values]
    for coarse, fine in itertools.pairwise(each.values for each in levels):
        with np.errstate(invalid="ignore"):
            best.append(fine + np.where(np.isfinite(fine - coarse), (fine - coarse) / 3, 0))
    if len(best) < 3:
        return best[-1], np.full(3, math.inf)
    return best[-1], np.maximum(_change(best[-1], best[-2]), _change(best[-2], best[-3]) / 4)


def _change(first: Floats, second: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(first == second, 0.0, np.abs(first - second))


def _size(values: Floats) -> float:
    return float(np.abs(values[np.isfinite(values)]).max())
