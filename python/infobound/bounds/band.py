"""A band on the distribution function."""

from dataclasses import dataclass

import numpy as np

from .. import _checks, _core
from .._checks import Floats
from .._tables import Table, Tabular, figure
from .budgets import Scale
from .case import Case


@dataclass(frozen=True, eq=False, repr=False)
class Band(Tabular):
    """Limits on P(goal <= threshold) that hold for all thresholds, and all budgets, at once.

    `lower` and `upper` have the budget's shape, followed by the thresholds'. `budgets` names
    each budget, in flattened order.
    """

    thresholds: Floats
    nominal: Floats
    lower: Floats
    upper: Floats
    budgets: tuple[str, ...]
    basis: str

    def _table(self) -> Table:
        columns = np.broadcast_arrays(self.thresholds, self.lower, self.nominal, self.upper)
        names = np.repeat(self.budgets, self.thresholds.size).tolist()
        rows = [
            [name, figure(x, 6), figure(lower, 4, -1), figure(nominal), figure(upper, 4, 1)]
            for name, x, lower, nominal, upper in zip(
                names, *(c.flat for c in columns), strict=True
            )
        ]
        title = f"Band on P(goal <= threshold), {self.basis}"
        return Table(title, [["budget", "threshold", "lower", "nominal", "upper"], *rows])


def band(
    cases: list[Case], shape: tuple[int, ...], thresholds: Floats, scale: Scale, basis: str
) -> Band:
    source = cases[0].source
    least, nominal, most = source.cdf(thresholds, cases[0].risk)
    low, high = source.support

    def pushed(shares: Floats, sign: int) -> Floats:
        moved = [_core.event_bound(p, *case.budget, sign) for case in cases for p in shares.flat]
        limits = np.reshape(moved, shape + thresholds.shape)
        return _checks.frozen(
            np.where(thresholds < low, 0.0, np.where(thresholds >= high, 1.0, limits))
        )

    return Band(
        _checks.frozen(thresholds.copy()),
        _checks.frozen(np.array(nominal)),
        pushed(least, -1),
        pushed(most, 1),
        tuple(f"{scale.label} = {case.stated:.4g}" for case in cases),
        basis,
    )
