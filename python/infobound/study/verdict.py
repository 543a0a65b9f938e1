"""A user's limit on a goal, and whether the goal meets it."""

import math
from dataclasses import dataclass
from typing import Literal

from .. import _checks
from .._tables import figure

Outcome = Literal["met", "not met", "undecided"]


@dataclass(frozen=True, kw_only=True)
class Limit:
    """What a goal must meet: give `at_most` or `at_least`.

    For an event, it limits the probability. For any other goal, the goal must meet it with this
    `probability`, which makes it a limit on P95 or on P5; or, with "mean", on average.
    """

    at_most: float | None = None
    at_least: float | None = None
    probability: float | Literal["mean"] = 0.95

    def __post_init__(self) -> None:
        if (self.at_most is None) == (self.at_least is None):
            raise TypeError("a Limit takes one of at_most= and at_least=")
        name = "at_most" if self.sign > 0 else "at_least"
        vars(self)[name] = _checks.number(vars(self)[name], name)
        if self.probability != "mean":
            vars(self)["probability"] = _checks.fraction(self.probability, "a limit's probability")

    @property
    def sign(self) -> int:
        """The side on which it can be broken."""
        return -1 if self.at_most is None else 1

    @property
    def value(self) -> float:
        value = self.at_least if self.at_most is None else self.at_most
        assert value is not None
        return value

    @property
    def level(self) -> float | None:
        """Of the quantile that it limits."""
        if self.probability == "mean":
            return None
        return self.probability if self.sign > 0 else round(1 - self.probability, 15)

    def outcome(self, lower: float, upper: float) -> Outcome:
        """For a number that lies in this interval."""
        best, worst = sorted(self.sign * (end - self.value) for end in (lower, upper))
        return "met" if worst <= 0 else "not met" if best > 0 else "undecided"


@dataclass(frozen=True, repr=False)
class Verdict:
    """It is true only if the limit is met.

    Attributes:
        outcome: "met" or "not met" if the whole interval lies on one side; otherwise "undecided".
        subject: the number that is limited, such as "P95".
        nominal_meets: whether the nominal model alone meets it.
        budget: the study's, on the side that faces the limit.
        overturning_budget: the least with which a model could cross the limit from the nominal
            side.
        mesh_decides: it is undecided only because a finer mesh would move the interval across.
    """

    limit: Limit
    outcome: Outcome
    subject: str
    nominal_meets: bool
    budget: float
    overturning_budget: float
    mesh_decides: bool

    def __bool__(self) -> bool:
        return self.outcome == "met"

    def __repr__(self) -> str:
        limit = f"{'at most' if self.limit.sign > 0 else 'at least'} {self.limit.value:g}"
        start = f"The limit ({self.subject} {limit}) is {self.outcome}"
        if self.mesh_decides:
            return f"{start}: a finer mesh moves the interval across it, so refine the mesh."
        if self.outcome == "undecided":
            nominal = "meets" if self.nominal_meets else "breaks"
            return f"{start}: the nominal model {nominal} it, but some within the budget may not."
        if self.overturning_budget == math.inf:
            return f"{start}, whatever the budget."
        return (
            f"{start}. Overturning that would take a budget of at least "
            f"{figure(self.overturning_budget, 2, -1)}; the study's is {figure(self.budget, 2)}."
        )
