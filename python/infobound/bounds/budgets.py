"""The three ways in which a caller states a budget."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from .. import _checks
from .source import Budget


class Scale(NamedTuple):
    """Converts between the caller's numbers and Renyi divergences."""

    name: str
    order: float

    def budget(self, stated: float) -> Budget:
        return Budget(math.log1p(stated) if self.name == "chi_squared" else stated, self.order)

    @property
    def label(self) -> str:
        return f"renyi (order {self.order:g})" if self.name == "renyi" else self.name


ENTROPY = Scale("kl", 1.0)


def read_budgets(
    kl: ArrayLike | None,
    chi_squared: ArrayLike | None,
    renyi: ArrayLike | None,
    order: float | None,
) -> tuple[Scale, list[float], tuple[int, ...]]:
    """The scale, the stated budgets in a flat list, and their shape."""
    if (kl is None) + (chi_squared is None) + (renyi is None) != 2:
        raise TypeError("give exactly one budget: kl=, chi_squared=, or renyi= with order=")
    if (renyi is None) != (order is None):
        raise TypeError("renyi= and order= go together, as in renyi=0.1, order=3")
    if kl is not None:
        scale, given = ENTROPY, kl
    elif chi_squared is not None:
        scale, given = Scale("chi_squared", 2.0), chi_squared
    else:
        assert renyi is not None
        scale, given = Scale("renyi", _checks.renyi_order(order)), renyi
    if type(given) is float and given >= 0:
        return scale, [given], ()
    name = f"the budget {scale.name}"
    array = _checks.floats(given, name)
    if not array.size:
        raise ValueError(f"{name} is empty; give at least one number")
    stated = array.ravel().tolist()
    return scale, [_checks.non_negative(each, name, infinite=True) for each in stated], array.shape
