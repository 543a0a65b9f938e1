"""A cheaper model, as the user states it."""

from dataclasses import dataclass
from typing import Any

from .. import _checks


@dataclass(frozen=True, eq=False)
class Level:
    """A model of lower fidelity, which takes the same inputs.

    Args:
        model: a vectorised function, a `Simulator`, a flow problem on the same grid, a surrogate,
            or for a flow problem a number of cells to average along each axis.
        cost: of one evaluation, as a share of the finest model's. Only a function needs it.
        mean: its exact mean, if that is known. A wrong one biases the result.
    """

    model: Any
    cost: float | None = None
    mean: float | None = None

    def __post_init__(self) -> None:
        if self.cost is not None:
            vars(self)["cost"] = _checks.positive(self.cost, "a level's cost")
        if self.mean is not None:
            vars(self)["mean"] = _checks.number(self.mean, "a level's mean")
