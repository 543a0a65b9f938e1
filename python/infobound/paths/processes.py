"""Processes whose states are too many to list."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Interval, Support
from .._distributions import Frozen, is_distribution
from ..goals import Constant, Goal
from .expressions import (
    MOST_DIMENSIONS,
    Coordinate,
    Function,
    check_size,
    constants,
    function_of,
    maximum,
    uses_time,
)


class Process:
    """`start` holds, for each coordinate, a number or its own independent law. `limits` are any
    that the coordinates are known never to pass."""

    limits: Sequence[Interval] = ()

    def __init__(self, start: Any) -> None:
        self.start = [
            Frozen(each) if is_distribution(each) else _checks.number(each, "the start")
            for each in _checks.sequence(start)
        ]
        self.dimension = _checks.whole(
            len(self.start), "the number of coordinates", 1, MOST_DIMENSIONS
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self.dimension} dimension(s)>"

    @property
    def _typical_start(self) -> Floats:
        return np.array([each.median if isinstance(each, Frozen) else each for each in self.start])


class SDE(Process):
    """dX = drift dt + noise dW, in any dimension. It is bounded by simulation.

    Args:
        drift: a number or an expression for each coordinate, a `Linear`, or a function.
        noise: one number or expression for all coordinates; one for each; or a matrix of them, with
            a column for each Brownian motion. A function gives one value for each coordinate,
            unless `sources` says how many columns its matrices have.
        start: a number or a SciPy distribution for each coordinate.
    """

    def __init__(self, drift: Any, noise: Any, start: Any, *, sources: int | None = None) -> None:
        super().__init__(start)
        count = self.dimension
        self.drift, self.noise = function_of(drift, "the drift"), function_of(noise, "the noise")
        if isinstance(self.noise, list):
            shape = (
                np.shape(np.array(noise, dtype=object))
                if isinstance(noise, list | tuple | np.ndarray)
                else ()
            )
            sources = shape[1] if len(shape) == 2 else sources
            self.noise = self.noise * count if not shape else self.noise
        self.is_diagonal = sources is None
        self.sources = (
            count if sources is None else _checks.whole(sources, "sources", 1, MOST_DIMENSIONS)
        )
        self.noise_size = count * (1 if self.is_diagonal else self.sources)
        check_size(self.drift, "the drift", count, count)
        check_size(self.noise, "the noise", self.noise_size, count)

    @property
    def _constant_noise(self) -> Floats | None:
        """As a matrix, or as its diagonal."""
        found = constants(self.noise)
        return found if found is None or self.is_diagonal else found.reshape(self.dimension, -1)


class Diffusion(SDE):
    """dX = drift dt + noise dW on a line. It is bounded without sampling.

    Each is a number, an expression, or a NumPy function of an array of positions. The process
    reflects at any finite end of its `domain`.
    """

    def __init__(self, drift: Any, noise: Any, start: Any = 0.0, *, domain: Support = None) -> None:
        super().__init__(drift, noise, start)
        self.domain = _checks.support(domain)
        if self.noise_size != 1 or uses_time(self.drift) or uses_time(self.noise):
            raise ValueError("a Diffusion has one dimension, and does not depend on time; use SDE")
        (first,) = self.start
        low, high = first.support if isinstance(first, Frozen) else (first, first)
        if not (
            self.domain[0] <= low <= high <= self.domain[1] and self.domain[0] < self.domain[1]
        ):
            raise ValueError(f"the start must lie within the domain {self.domain}")


class JumpProcess(Process):
    """Jump k adds row k of `changes` to the state, at rate k. It is bounded by simulation.

    `rates` is a number or an expression for each jump, a `Linear`, or a function that gives them
    all.
    """

    def __init__(self, changes: ArrayLike, rates: Any, start: Any) -> None:
        super().__init__(start)
        table = _checks.finite(changes, "the changes")
        self.changes = _checks.frozen((table[:, None] if table.ndim == 1 else table).copy())
        if self.changes.shape[1:] != (self.dimension,) or not self.changes.size:
            raise ValueError(
                f"the changes need a row of {self.dimension} for each jump, not shape {table.shape}"
            )
        self.rates: Function = function_of(rates, "the rates")
        check_size(self.rates, "the rates", len(self.changes), self.dimension)
        if uses_time(self.rates):
            raise ValueError(
                "a jump's rate cannot depend on time; add a coordinate that counts phases"
            )


def reactions(
    reactants: ArrayLike, products: ArrayLike, constants: ArrayLike, start: Any
) -> JumpProcess:
    """A reaction network with mass-action rates. Each table has a row for each reaction.

    A rate is its constant times the number of ways to choose its reactants: k x (x - 1) / 2 for 2X.

    >>> reactions([[0], [1]], [[1], [0]], [10.0, 0.5], start=[0]).rates
    [10, (0.5 * x[0])]
    """
    used, made = (_checks.finite(each, "a table of reactions") for each in (reactants, products))
    speeds = _checks.finite(constants, "the rate constants")
    if used.ndim != 2 or used.shape != made.shape or speeds.shape != used.shape[:1]:
        raise ValueError(
            "reactants and products need a row for each constant, and a column for each species"
        )
    if (speeds < 0).any() or any(
        ((each < 0) | (each % 1 != 0) | (each > 100)).any() for each in (used, made)
    ):
        raise ValueError("reactions need counts from 0 to 100, and constants that are not negative")
    rates = []
    for speed, row in zip(speeds.tolist(), used.astype(int).tolist(), strict=True):
        rate: Goal = Constant(speed / math.prod(map(math.factorial, row)))
        for species, count in enumerate(row):
            for taken in range(count):
                rate *= maximum(Coordinate(species) - taken, 0) if taken else Coordinate(species)
        rates.append(rate)
    process = JumpProcess(made - used, rates, start)
    if any(isinstance(each, float) and (each < 0 or each % 1) for each in process.start):
        raise ValueError("the start must count molecules, in whole numbers that are not negative")
    process.limits = [(0.0, math.inf)] * process.dimension
    return process
