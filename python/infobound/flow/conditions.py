"""The values that a flow problem is given: heads, rates, leaky boundaries and wells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _checks
from .._distributions import Frozen, is_distribution

# A number; a SciPy distribution, drawn once for each sample; a function of an (n, dimension) array
# of points; or, for something spread over cells, an array with one value for each.
type Value = Any


def checked(value: Value, name: str) -> Value:
    if is_distribution(value):
        Frozen(value)
        return value
    if callable(value):
        return value
    if isinstance(value, list | tuple) or getattr(value, "shape", None):
        # Inactive cells may hold anything, so assembly checks the rest.
        return _checks.frozen(
            _checks.floats(np.ma.filled(np.ma.asarray(value) * 1.0, np.nan), name)
        )
    return _checks.number(value, name)


@dataclass(frozen=True, eq=False)
class Leaky:
    """Water leaves at the rate conductance * (the aquifer's head - `head`), per unit area."""

    conductance: Value
    head: Value

    def __post_init__(self) -> None:
        vars(self).update(
            conductance=checked(self.conductance, "a leaky conductance"),
            head=checked(self.head, "a leaky head"),
        )


@dataclass(frozen=True, eq=False)
class Well:
    """A vertical well at the horizontal position `point`.

    Args:
        rate: of pumping; negative for injection. A number or a SciPy distribution.
        radius: of the bore, which decides the drawdown in it.
        screen: in three dimensions, the (bottom, top) of its open length; by default, all of it.
    """

    point: Sequence[float]
    rate: Value
    radius: float
    screen: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        point = _checks.point(self.point)
        if len(point) != 2:
            raise ValueError(f"a well's point is its (x, y), not {point}; give depths as screen=")
        vars(self).update(
            point=point,
            rate=(checked if is_distribution(self.rate) else _checks.number)(
                self.rate, "a well's rate"
            ),
            radius=_checks.positive(self.radius, "a well's radius"),
        )
        if self.screen is not None:
            screen = _checks.point(self.screen)
            if len(screen) != 2 or screen[0] >= screen[1]:
                raise ValueError(
                    f"a well's screen is (bottom, top), with bottom < top, not {screen}"
                )
            vars(self)["screen"] = screen
