"""Bounds on a finite difference, from the nominal samples alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Support
from .._tables import Table, Tabular, figure
from ..bounds.bound import bound
from ..bounds.result import Bound
from ..fields.base import GaussianField
from ..fields.landscape import landscape
from ..fields.parts import Domain


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Tabular):
    """Limits on (parameter / step) * (change in the goal's mean), for each new parameter value.

    `lower` and `upper` include the sampling error of both means; `estimate` leaves it out.
    """

    parameter: str
    values: Floats
    kl: Floats
    lower: Floats
    upper: Floats
    estimate: tuple[Floats, Floats]
    notes: tuple[str, ...]

    def _table(self) -> Table:
        rows = [
            [
                figure(value),
                figure(kl),
                figure(low, 4, -1),
                figure(high, 4, 1),
                f"{figure(a)} to {figure(b)}",
            ]
            for value, kl, low, high, a, b in zip(
                self.values, self.kl, self.lower, self.upper, *self.estimate, strict=True
            )
        ]
        title = f"Change in the goal's mean per relative change in {self.parameter}"
        return Table(
            title, [[self.parameter, "kl", "lower", "upper", "estimate"], *rows], self.notes
        )


def sensitivity(
    law: Any,
    field: GaussianField,
    where: Domain,
    parameter: str,
    values: ArrayLike,
    *,
    support: Support = None,
    confidence: float = 0.95,
) -> Sensitivity:
    """Bounds the scaled finite difference of a goal's mean, as `parameter` moves to each value.

    `law` is the goal under `field`, in any form that `bound` takes. No other field is sampled.
    """
    budgets = landscape(field, where, {parameter: values})
    nominal, moved = field.parameters[parameter], budgets.axes[parameter]
    if nominal == 0:
        raise ValueError(f"the nominal {parameter} is 0, so it has no relative change")
    if np.any(moved == nominal):
        raise ValueError(f"a step needs a new value, but {nominal:g} is the nominal {parameter}")
    # One confidence covers every budget, so the nominal mean's own interval costs nothing.
    found = bound(law, np.append(0, budgets.kl), support=support, confidence=confidence)
    if not isinstance(found, Bound):
        raise TypeError("sensitivity takes one goal at a time, such as run[name]")
    start, end = found[0], found[1:]

    def scaled(least: Floats, most: Floats) -> tuple[Floats, Floats]:
        low, high = np.sort(np.array([least, most]) * nominal / (moved - nominal), axis=0)
        return _checks.frozen(low), _checks.frozen(high)

    return Sensitivity(
        parameter,
        moved,
        budgets.kl,
        *scaled(end.lower - start.upper, end.upper - start.lower),
        scaled(end.estimate[0] - found.nominal, end.estimate[1] - found.nominal),
        tuple(end.notes),
    )
