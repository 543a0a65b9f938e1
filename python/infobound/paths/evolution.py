"""Carries masses through a chain's tilted matrix for a finite time. It errs only upward."""

import math

import numpy as np
from scipy import sparse

from .. import _core, _sparse
from .._checks import Floats
from .chains import sources, with_data

# In seconds, roughly, on one core.
MOST_COST = 20.0
_MOST_DENSE, _LEAST, _TERMS = 2500, 1e-150, 18
_EPSILON = float(np.finfo(float).eps)


class TooLongError(ValueError):
    """The chain makes too many moves to follow."""


class Evolution:
    """The matrix is `moves` with `diagonal` added; or, in steps, with each row times exp of it.

    Attributes:
        rate: the moves in unit time that the method makes.
        cost: of reaching `longest`, in `stops` legs.
    """

    def __init__(
        self,
        moves: sparse.csr_array,
        diagonal: Floats,
        in_steps: bool,
        longest: float,
        stops: int = 1,
    ) -> None:
        self._in_steps, count = in_steps, len(diagonal)
        if in_steps:
            self.rate, self._growth = 1.0, float(diagonal.max())
            self._matrix = with_data(
                moves, moves.data * np.exp(diagonal - self._growth)[sources(moves)]
            )
        else:
            least = float(diagonal.min())
            self._growth = float((moves.sum(axis=1) + diagonal).max())
            self.rate = max(self._growth - least, 1e-300)
            self._matrix = sparse.csr_array(
                (moves + sparse.diags_array(diagonal - least)) / self.rate
            )
        self._jumps = jumps = self.rate * longest
        series = (
            (jumps if in_steps else 3 * jumps + 150 * stops)
            * (self._matrix.nnz + 2 * count + 10)
            * 1e-9
        )
        dense = (
            (_TERMS + math.log2(2 + jumps))
            * (4e-11 * count**3 + 2e-8 * count**2 + 3e-5)
            * (1 + stops / 50)
        )
        self._squaring = count <= _MOST_DENSE and dense < series and jumps > 64
        self.cost = dense if self._squaring else series
        self._squares: list[tuple[Floats, Floats]] = []
        self._transposed = _sparse.parts(sparse.csr_array(self._matrix.T))

    def check_cost(self) -> None:
        if not (self.cost <= MOST_COST and self._jumps < 1e13):
            raise TooLongError(
                f"the chain makes about {self._jumps:.2g} moves in this time, too many to follow "
                f"on {self._matrix.shape[0]:,} states; shorten the time, or ask for the long run"
            )

    def carry(self, masses: Floats, time: float) -> tuple[Floats, float]:
        """The masses after this time, summing to one, and the log of the factor taken out."""
        jumps, unit = self.rate * time, 1.0 if self._in_steps else self._unit
        whole = int(jumps / unit) if self._squaring and jumps > 16 else 0
        rest = max(jumps - whole * unit, 0.0)
        masses, log = (
            _core.iterate(self._transposed, round(rest), masses)
            if self._in_steps
            else _core.uniformise(self._transposed, rest, masses)
        )
        for bit in range(whole.bit_length()):
            if whole >> bit & 1:
                (masses,), (gain,) = _product(masses[None], *self._square(bit))
                log += gain
        return masses, log + self._growth * time

    def rounding(self, time: float) -> float:
        """Of that logarithm."""
        return (
            4
            * _EPSILON
            * (1 + time * (self.rate / (self._unit if self._squaring else 1) + abs(self._growth)))
        )

    @property
    def _unit(self) -> float:
        """Short enough for its series to reach even the farthest state, once it is squared."""
        return 1.0 if self._in_steps else 0.25 / max(self._matrix.shape[0] / 64, 1)

    def _square(self, bit: int) -> tuple[Floats, Floats]:
        """The evolution over 2^bit units: rows that sum to one, and the log of their factors."""
        if not self._squares:
            first = matrix = self._matrix.toarray()
            if not self._in_steps:
                first = identity = np.eye(len(matrix))
                for k in range(_TERMS, 0, -1):
                    first = identity + self._matrix @ first * (self._unit / k)
                first *= math.exp(-self._unit)
            self._squares.append(_normalised(first + 1e-300, np.zeros(len(first))))
        while len(self._squares) <= bit:
            rows, logs = self._squares[-1]
            squared, gains = _product(rows, rows, logs)
            self._squares.append((squared, gains + logs))
        return self._squares[bit]


def _product(masses: Floats, rows: Floats, logs: Floats) -> tuple[Floats, Floats]:
    weights = np.log(masses + 1e-300) + logs
    top = weights.max(axis=1)
    return _normalised(_core.product(np.exp(weights - top[:, None]) + _LEAST, rows.T), top)


def _normalised(rows: Floats, logs: Floats) -> tuple[Floats, Floats]:
    totals = rows.sum(axis=1)
    return rows / totals[:, None] + _LEAST, logs + np.log(totals)
