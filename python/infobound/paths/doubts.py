"""What is in doubt about a process."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from scipy.special import xlog1py

from .. import _checks
from .._checks import Floats

FORMS = ("both", "state", "chord")


@dataclass(frozen=True, eq=False)
class Ratios:
    """Each rate or probability may be from `low` to `high` times the baseline's, and may vary
    within that range with time and with the past.

    Each limit is a number, or one for each jump of a `JumpProcess`. For a chain, it may be a matrix
    or a mapping from (state, next state); a transition that a mapping or a sparse matrix leaves
    out is trusted. For rates, two `form`s of penalty are valid, "state" and "chord"; by default the
    tighter is taken on each side.
    """

    low: Any
    high: Any
    form: str = field(default="both", kw_only=True)

    def __post_init__(self) -> None:
        _checks.choice(self.form, "form", FORMS)


@dataclass(frozen=True, eq=False)
class DriftChange:
    """The drift may change in any way, by a vector no longer than `size`.

    `size` may be a function of the state, or a list with a limit for each coordinate. With
    `per_noise`, the change is the noise matrix times a vector no longer than `size`.
    """

    size: Any
    per_noise: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, eq=False)
class Alternative:
    """One other process, and with it every one that departs no more from the baseline in any
    state. It differs in its transitions, or in its drift."""

    process: Any


type Doubt = Ratios | DriftChange | Alternative


def check_ratios(low: Floats, high: Floats) -> None:
    if not (np.all((low >= 0) & (low <= 1)) and np.all((high >= 1) & (high < np.inf))):
        raise ValueError(
            "ratios need 0 <= low <= 1 <= high, and high finite; "
            "for 20% either way, give Ratios(0.8, 1.2)"
        )


def divergence(ratio: Floats) -> Floats:
    """g log g - g + 1: the entropy of a rate multiplied by g, per expected jump."""
    return np.asarray(np.maximum(xlog1py(ratio, ratio - 1) - (ratio - 1), 0))


def chord(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The line through `divergence` at the two ratios: its value at 0, and its slope."""
    slope = (divergence(high) - divergence(low)) / np.where(high > low, high - low, 1)
    return divergence(low) - slope * low, slope
