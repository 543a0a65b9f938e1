"""Upper limits on a tilted chain's total mass at absorption, and on its rate of growth.

On a long chain the solutions span far more than a double can, so each is kept as its logarithm,
the potential, by which the next linear system is scaled.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from .._checks import Floats
from .chains import sources, with_data

type Solve = Callable[[Floats], Floats]
_EPSILON = float(np.finfo(float).eps)
_MOST_FACTOR_WORK, _MOST_ROUNDS, _SPAN = 3e10, 60, 1e200


def can_factor(moves: sparse.csr_array) -> bool:
    """By the work of a banded factor. Chains that mix quickly fail this, and suit iteration."""
    if moves.shape[0] <= 3000:
        return True
    pattern = sparse.csr_array(moves + moves.T)
    quiet = np.diff(pattern.indptr) <= 10 * math.sqrt(moves.shape[0])
    pattern = pattern[quiet][:, quiet]
    place = np.argsort(csgraph.reverse_cuthill_mckee(pattern, True))
    widths = np.zeros(len(place))
    np.maximum.at(widths, sources(pattern), place[sources(pattern)] - place[pattern.indices])
    return bool(widths @ widths <= _MOST_FACTOR_WORK)


def solver(diagonal: Floats, moves: sparse.csr_array, direct: bool) -> Solve | None:
    """For diag(diagonal) - moves. None unless its inverse has no negative entry, which is when the
    chain's masses stay finite. Raises OverflowError if that cannot be told at this scaling."""
    matrix = sparse.csc_array(sparse.diags_array(diagonal) - moves)
    if not (matrix.diagonal() > 0).all():
        return None
    if direct:
        try:
            factor = linalg.splu(
                matrix, "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=2, options={"SymmetricMode": True}
            )
        except RuntimeError:
            return None
        pivots = factor.U.diagonal()
        if not np.isfinite(pivots).all():
            raise OverflowError
        return (
            factor.solve
            if (pivots > 0).all() and np.array_equal(factor.perm_r, factor.perm_c)
            else None
        )
    rows, scaling = sparse.csr_array(matrix), sparse.diags_array(1 / matrix.diagonal())

    def iterate(side: Floats) -> Floats:
        size = float(np.abs(side).max()) or 1.0
        return np.asarray(
            size
            * linalg.bicgstab(rows, side / size + 1e-14, rtol=1e-13, maxiter=3000, M=scaling)[0]
        )

    probe = iterate(np.ones(len(diagonal)))
    if not ((probe > 0).all() and (rows @ probe > 0.5).all()):
        return None

    def solve(side: Floats) -> Floats:
        found = iterate(side)
        return np.asarray(found + 2 * max(float((side - rows @ found).max()), 0.0) * probe)

    return solve


def scaled(
    moves: sparse.csr_array, potential: Floats, logs: Floats | float = 0.0
) -> sparse.csr_array:
    """The matrix as it acts on u / exp(potential), with each row times exp(logs)."""
    gains = potential[moves.indices] + (logs - potential)[sources(moves)]
    return with_data(moves, moves.data * np.exp(gains.clip(-690, 700)))


class Absorption:
    """Solves u = exp(logs) * (moves @ u) on the states that have moves. Elsewhere u is given."""

    def __init__(self, moves: sparse.csr_array, direct: bool) -> None:
        self._moves, self._direct = moves, direct
        self._going = np.diff(moves.indptr) > 0
        self._potential = np.zeros(moves.shape[0])

    def __call__(self, logs: Floats, last: Floats) -> Floats | None:
        """log u, given that of the absorbing states; or None if it is infinite."""
        going, ones = self._going, np.ones(len(logs))
        for start in (self._potential, 0.0):
            potential = np.where(going, start, last)
            for _ in range(_MOST_ROUNDS):
                with suppress(OverflowError):
                    matrix = scaled(self._moves, potential, logs)
                    if matrix.data.max(initial=0) < _SPAN:
                        if (solve := solver(ones, matrix, self._direct)) is None:
                            break
                        found = solve((~going).astype(np.float64))
                        if ((found > 1 / _SPAN) & (found < _SPAN)).all():
                            excess = np.maximum(matrix @ found - found, 0) * going
                            noise = (
                                _EPSILON * (4 + np.abs(potential) + np.abs(logs)) * found * going
                            )
                            self._potential = potential + np.log(found + solve(excess + noise))
                            return self._potential
                if (potential := self._improved(potential, logs)) is None:  # type: ignore[assignment]
                    break
            if self._direct or not self._potential.any():
                break
        return None

    def _improved(self, potential: Floats, logs: Floats) -> Floats | None:
        """Newton's step on the logarithms: a step of policy iteration, which cannot overflow."""
        moves, rows, going = self._moves, sources(self._moves), self._going
        terms, top = np.log(moves.data) + potential[moves.indices], np.zeros(len(logs))
        top[going] = np.maximum.reduceat(terms, moves.indptr[:-1][going])
        weights = np.exp(terms - top[rows])
        totals = np.bincount(rows, weights, len(logs)) + ~going
        solve = solver(np.ones(len(logs)), with_data(moves, weights / totals[rows]), self._direct)
        if solve is None:
            return None
        found = potential + solve((logs + top + np.log(totals) - potential) * going)
        return found if np.abs(found).max() < 1e13 else None


class Growth:
    """The top eigenvalue of an irreducible `moves` plus a diagonal.

    For any positive u, it lies between the least and the greatest of (matrix @ u) / u. Inverse
    iteration closes that gap, and where it cannot, bisection on the sign of the pivots does.
    """

    def __init__(self, count: int, direct: bool) -> None:
        self._direct, self._potential = direct, np.zeros(count)

    def __call__(self, moves: sparse.csr_array, diagonal: Floats, tolerance: float) -> float:
        """`tolerance` is for a slow search; a quick one goes on to rounding."""

        def limits(potential: Floats) -> tuple[float, float, Floats]:
            gains = scaled(moves, potential).sum(axis=1)
            noise = _EPSILON * (gains * (4 + np.abs(potential)) + np.abs(diagonal))
            return (
                float((gains + diagonal - 2 * noise).min()),
                float((gains + diagonal + noise).max()),
                potential,
            )

        low, high, potential = min(
            limits(self._potential), limits(np.zeros(len(diagonal))), key=lambda each: each[1]
        )
        low, quick = max(low, float(diagonal.max())), True
        rounding = 100 * _EPSILON * (float(np.abs(diagonal).max()) + abs(high))
        for _ in range(_MOST_ROUNDS if self._direct else 4):
            if (gap := high - low) <= (
                rounding if quick and len(diagonal) < 3000 else max(tolerance, rounding)
            ):
                break
            shift = high + rounding if quick else low + gap / 2
            matrix = scaled(moves, potential)
            vector = np.ones(len(diagonal))
            if not self._direct:
                vector = _by_arnoldi(matrix, diagonal)
            elif (solve := _unless_overflow(shift - diagonal, matrix)) is None:
                low = low if quick else shift
            else:
                high = min(high, shift + rounding)
                for _ in range(6):
                    following = solve(vector)
                    if not following.min() > following.max() / _SPAN:
                        break
                    vector = following / following.max()
            potential = potential + np.log(vector)
            below, above, potential = limits(potential - potential.max())
            low, high = max(low, below), min(high, above)
            quick = high - low < gap / 4
        self._potential = potential
        return high


def stationary(moves: sparse.csr_array, direct: bool) -> Floats:
    """The invariant law of an irreducible chain, by its rates or by its probabilities."""
    leaving = sparse.csr_array(moves - sparse.diags_array(moves.diagonal()))
    totals, law = leaving.sum(axis=1), np.full(moves.shape[0], 1 / moves.shape[0])
    if len(law) == 1:
        return law
    # The chain of jumps has no stiff rates.
    backward = sparse.csr_array(with_data(leaving, leaving.data / totals[sources(leaving)]).T)
    solve = solver(np.full(len(law), 1 + 1e-13), backward, True) if direct else None
    for _ in range(500 if solve else 2):
        earlier, law = law, solve(law) if solve else _by_arnoldi(backward, -np.ones(len(law)), law)
        law /= law.sum()
        if np.abs((law - earlier) / totals).sum() < 1e-11 * (law / totals).sum() or not solve:
            return np.asarray(law / totals / (law / totals).sum())
    raise ValueError(
        "the chain is too near to reducible for its long run to be found; use a finite horizon"
    )


def _unless_overflow(diagonal: Floats, moves: sparse.csr_array) -> Solve | None:
    try:
        return solver(diagonal, moves, True)
    except OverflowError:
        return None


def _by_arnoldi(moves: sparse.csr_array, diagonal: Floats, start: Floats | None = None) -> Floats:
    matrix = sparse.csr_array(
        moves + sparse.diags_array(diagonal - 1.1 * diagonal.min() * (diagonal.min() < 0))
    )
    try:
        vectors = linalg.eigs(
            matrix,
            1,
            which="LR",
            v0=np.ones(len(diagonal)) if start is None else start,
            tol=1e-13,
            maxiter=500,
        )[1]
    except linalg.ArpackNoConvergence:
        raise ValueError(
            "the chain is too wide to factor, and mixes too slowly to iterate on; "
            "use a finite horizon"
        ) from None
    vector = np.abs(vectors[:, 0])
    return np.asarray(vector / vector.max() + 1e-15)
