"""A goal on listed states, cut down to the states that can be reached."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
lazy from scipy.special import gammaln

from .._checks import Floats, Indices
from .chains import sources, with_data
from .goals import Plain
from .penalties import Penalty


class Form(NamedTuple):
    """A chain with a penalty folded in. Its `diagonal` is as `Evolution` takes it."""

    moves: sparse.csr_array
    diagonal: Floats


class Listed:
    """Stopped states have no moves, no reward and no penalty. States are in order of `distance`,
    the fewest moves from the start. `terminal` has a row of equally likely values for each."""

    def __init__(
        self,
        moves: sparse.csr_array,
        in_steps: bool,
        start: Floats,
        running: Floats,
        terminal: Floats,
        stopped: NDArray[np.bool_],
        penalties: Sequence[Penalty],
        goal: Plain,
    ) -> None:
        self.in_steps, self.goal, self.has_lost_states = in_steps, goal, False
        if goal.is_long_run:
            _check_irreducible(moves)
        distance = _distances(_without(moves, stopped), start > 0)
        if goal.horizon == math.inf and goal.targets and goal.discount is None:
            lost = _lost(
                moves, stopped, np.isfinite(distance), (running != 0) | (terminal != 0).any(axis=1)
            )
            stopped, self.has_lost_states = stopped | lost, bool(lost.any())
            distance = _distances(_without(moves, stopped), start > 0)
        kept = np.argsort(distance, kind="stable")[: np.isfinite(distance).sum()]
        self.distance: Indices = distance[kept].astype(np.int64)
        self.start, self.terminal, self.stopped = start[kept], terminal[kept], stopped[kept]
        self.running = np.where(stopped, 0.0, running)[kept]

        def form(penalty: Penalty) -> Form:
            tilted = _without(with_data(moves, moves.data * np.exp(penalty.jumps)), stopped)
            rate = penalty.rate - (0 if in_steps else moves.sum(axis=1))
            return Form(sparse.csr_array(tilted[kept][:, kept]), np.where(stopped, 0.0, rate)[kept])

        self.baseline, self.forms = form(Penalty(np.zeros(len(start)))), list(map(form, penalties))
        self.doubted = any(
            (each.diagonal != self.baseline.diagonal).any()
            or (each.moves.data != self.baseline.moves.data).any()
            for each in self.forms
        )
        self.is_forbidden = any(np.isinf(each.diagonal).any() for each in self.forms)
        self.forms = [] if self.is_forbidden else self.forms

    def near(self, form: Form, time: float, gains: Floats, negligible: float) -> tuple[Form, float]:
        """The form on the states that matter by this time, and `far_masses` for the others."""
        far = np.append(self.far_masses(form, time, gains), -math.inf)
        reach = max(int(np.argmax(far < negligible)), 1)
        count, moves = int(np.searchsorted(self.distance, reach)), form.moves
        if self.in_steps:
            # A stopped state keeps its mass by moving to itself.
            moves = sparse.csr_array(moves + sparse.diags_array(1.0 * self.stopped))
        near_moves = moves[:count, :count] if count < len(gains) else moves
        return Form(near_moves, form.diagonal[:count]), float(far[reach])

    def far_masses(self, form: Form, time: float, gains: Floats) -> Floats:
        """For each distance j, a limit on the log of the mass, times exp(gains), of all the paths
        that have gone at least that far by this time."""
        lasts = np.flatnonzero(np.diff(self.distance, append=math.inf))
        jumps = np.arange(len(lasts))
        if self.in_steps:
            return np.where(jumps <= time, math.inf, -math.inf)
        rates, growth, gain = (
            np.maximum.accumulate(each)[lasts]
            for each in (form.moves.sum(axis=1), form.diagonal, gains)
        )
        expected = np.maximum(rates * time, 1e-300)
        terms = jumps * np.log(expected) - gammaln(jumps + 1) + time * growth + gain
        # The last term stands for that many jumps or more.
        terms[-1] += (
            -math.log1p(-expected[-1] / len(jumps))
            if 2 * expected[-1] < len(jumps)
            else expected[-1]
        )
        return np.asarray(np.logaddexp.accumulate(terms[::-1])[::-1])


def _without(moves: sparse.csr_array, stopped: NDArray[np.bool_]) -> sparse.csr_array:
    found = with_data(moves, moves.data * ~stopped[sources(moves)]).copy()
    found.eliminate_zeros()
    return found


def _distances(moves: sparse.csr_array, starts: NDArray[np.bool_]) -> Floats:
    if not starts.any():
        return np.full(len(starts), math.inf)
    graph = sparse.csr_matrix(
        (moves.data, moves.indices.astype(np.int32), moves.indptr.astype(np.int32)), moves.shape
    )
    return np.asarray(
        csgraph.dijkstra(graph, indices=np.flatnonzero(starts), unweighted=True, min_only=True)
    )


def _lost(
    moves: sparse.csr_array,
    stopped: NDArray[np.bool_],
    reached: NDArray[np.bool_],
    rewarded: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """The states from which neither a target nor any further reward can be reached."""
    backward = sparse.csr_array(_without(moves, stopped).T)
    lost = ~np.isfinite(_distances(backward, stopped))
    if (lost & reached & rewarded).any():
        state = int(np.argmax(lost & reached & rewarded))
        raise ValueError(
            f"the target cannot be reached from state {state}, which the chain can visit, so the "
            "path may never end; add such states to the target, or give a horizon"
        )
    return lost


def _check_irreducible(moves: sparse.csr_array) -> None:
    count, labels = csgraph.connected_components(moves, connection="strong")
    if count > 1:
        raise ValueError(
            f"the chain is reducible: states 0 and {np.argmax(labels != labels[0])} do not each "
            "lead to the other, so its long run depends on where it goes; keep one closed class, "
            "or give a horizon"
        )
