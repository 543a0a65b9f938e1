"""Where a path on a line first meets a target, or the end of its domain."""

import itertools
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from .._checks import Floats
from ..goals import Goal, Operation
from .barriers import comparisons, gaps
from .expressions import Function, in_numpy, uses_time
from .goals import Plain


class Wall(NamedTuple):
    """One that does not stop the path reflects it."""

    place: float
    stops: bool = False
    prize: float = 0.0


def nearest_wall(goal: Plain, start: float, sign: int, end: float) -> Wall:
    found = Wall(end)
    for target, prize in list(zip(goal.targets, goal.prizes, strict=True))[::-1]:
        if uses_time(parts := gaps(target)):
            raise ValueError("for a Diffusion a target cannot move; use SDE")
        for place in sorted([start, *_roots(target, start, sign)], key=lambda x: sign * x):
            nudged = np.array([place, place + sign * 1e-9 * abs(place - start)])
            if min(_values(each, nudged).min() for each in parts) <= 0:
                found = Wall(place, True, prize) if sign * place <= sign * found.place else found
                break
    return found


def thin_features(
    functions: list[Function], start: float, widest: float
) -> list[tuple[float, float]]:
    """The middle and the width of each short stretch between the jumps of these expressions."""
    parts = [each for function in functions if isinstance(function, list) for each in function]
    jumps = sorted(
        {place for each in parts for sign in (-1, 1) for place in _roots(each, start, sign)}
    )
    pairs = ((a + (b - a) / 2, b - a) for a, b in itertools.pairwise(jumps))
    return [(middle, width) for middle, width in pairs if 1e-9 * widest < width < widest]


def _values(goal: Goal, places: Floats) -> Floats:
    return in_numpy([goal], "the target", 1, 1)(places[:, None], places)[:, 0]


def _roots(event: Goal, start: float, sign: int) -> list[float]:
    """Where each comparison in the event changes, so that even a thin target is found."""
    return [place for each in comparisons(event) for place in _crossings(each, start, sign)]


def _crossings(event: Operation, start: float, sign: int) -> list[float]:
    gap = event.left - event.right
    places = start + sign * np.append(0, np.geomspace(1e-12, 1e15, 20_000))
    changes = np.flatnonzero(np.abs(np.diff(np.sign(_values(gap, places)))) > 0)[:100]
    return [
        float(
            brentq(lambda x: _values(gap, np.array([x]))[0], places[k], places[k + 1], xtol=1e-300)
        )
        for k in changes
    ]
