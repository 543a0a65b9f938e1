"""Markov chains on listed states."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import _checks, _sparse
from .._checks import Floats, Indices

MOST_STATES = 10**7


class Chain:
    """`moves` holds the probabilities, or the rates between different states."""

    _in_steps: ClassVar[bool]

    def __init__(self, matrix: Any, start: Any, name: str) -> None:
        _checks.whole(
            max(getattr(matrix, "shape", ()), default=0), "the number of states", 0, MOST_STATES
        )
        whole = _sparse.checked(matrix, name)
        if whole.shape[0] != whole.shape[1] or not whole.shape[0]:
            raise ValueError(f"{name} must be square, but has shape {whole.shape}")
        self.states = _checks.whole(whole.shape[0], "the number of states", most=MOST_STATES)
        moves = (
            whole
            if self._in_steps
            else sparse.csr_array(whole - sparse.diags_array(whole.diagonal()))
        )
        moves.eliminate_zeros()
        moves.sort_indices()
        if (moves.data < 0).any():
            at = int(np.argmax(moves.data < 0))
            raise ValueError(
                f"{name} has a negative entry, at ({sources(moves)[at]}, {moves.indices[at]})"
            )
        totals, wanted = moves.sum(axis=1), 1.0 if self._in_steps else -whole.diagonal()
        if (wrong := np.abs(totals - wanted) > 1e-8 * totals).any():
            row, columns = int(np.argmax(wrong)), whole.sum(axis=0) - self._in_steps
            if np.abs(columns).max() <= 1e-8 * totals.max():
                remedy = "its columns do, so transpose it"
            elif self._in_steps:
                remedy = "divide each row by its sum"
            else:
                remedy = "make each diagonal entry minus the sum of its row's rates"
            raise ValueError(
                f"row {row} of {name} sums to {whole.sum(axis=1)[row]:.10g}, "
                f"not {int(self._in_steps)}; {remedy}"
            )
        if self._in_steps:
            moves.data /= totals[sources(moves)]
        self.moves, self.start = moves, self._law(start)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.states:,} states, {self.moves.nnz:,} transitions>"

    def _by_state(self, given: Any, name: str) -> Floats:
        if callable(given):
            given = given(np.arange(self.states))
        values = _checks.finite(given, name)
        if values.shape not in ((), (self.states,)):
            raise ValueError(
                f"{name} needs one value for each of {self.states} states, not shape {values.shape}"
            )
        return np.broadcast_to(values, self.states).copy()

    def _mask(self, target: Any) -> NDArray[np.bool_]:
        given = np.asarray(sorted(target) if isinstance(target, set | frozenset) else target)
        if given.dtype == bool and given.shape == (self.states,):
            found = given
        elif (
            given.dtype.kind in "iu"
            and given.ndim < 2
            and np.all((given >= 0) & (given < self.states))
        ):
            found = np.isin(np.arange(self.states), given)
        else:
            raise ValueError(
                f"a target is a state from 0 to {self.states - 1}, "
                f"a list of them or a mask, not {target!r:.60}"
            )
        if not found.any():
            raise ValueError("the target holds no state")
        return found

    def _law(self, start: Any) -> Floats:
        if not np.ndim(start):
            state = _checks.whole(start, "the starting state", 0, self.states - 1)
            return _checks.frozen((np.arange(self.states) == state).astype(np.float64))
        law = self._by_state(start, "the initial law")
        if law.min() < 0 or abs(law.sum() - 1) > 1e-8:
            raise ValueError(
                f"the initial law must be probabilities that sum to 1, not to {law.sum():.10g}"
            )
        return _checks.frozen(law / law.sum())


class MarkovChain(Chain):
    """A chain that moves in steps, by a dense or sparse matrix whose rows sum to one.

    `start` is a state, counted from 0, or a probability for each.
    """

    _in_steps = True

    def __init__(self, matrix: Any, start: Any = 0) -> None:
        super().__init__(matrix, start, "the transition matrix")


class ContinuousChain(Chain):
    """A chain in continuous time, by a dense or sparse generator whose rows sum to zero.

    `start` is a state, counted from 0, or a probability for each.
    """

    _in_steps = False

    def __init__(self, generator: Any, start: Any = 0) -> None:
        super().__init__(generator, start, "the generator")


def sources(moves: sparse.csr_array) -> Indices:
    """The row of each stored entry."""
    return np.repeat(np.arange(moves.shape[0]), np.diff(moves.indptr))


def with_data(moves: sparse.csr_array, data: Floats) -> sparse.csr_array:
    return sparse.csr_array((data, moves.indices, moves.indptr), shape=moves.shape)
