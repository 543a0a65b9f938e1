"""Surrogates that keep the physics: a truncated field, and a reduced basis for the heads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.linalg import cg

from .. import _checks, _core, _memory, _streams
from .._checks import Floats
from ..flow.assembly import Assembly
from ..flow.darcy import Darcy, resolved, whole_array
from ..flow.goals import Heads
from ..flow.probes import Probes
from ..flow.solvers import choose
from ..goals import Goal, Whole, evaluate, leaves
from .expansion import KarhunenLoeve
from .inputs import Batch
from .regression import LEAST_RUNS, cheaper
from .response import Response, one_goal, sample_count
from .surrogate import Features, Surrogate, split_runs

_MOST_BASIS, _MOST_SNAPSHOTS = 200, 2000


def truncation(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    low: Any = None,
    modes: int = 32,
    threads: int | None = None,
    progress: bool | None = None,
) -> Surrogate:
    """The model on only the leading Karhunen-Loeve `modes` of its field. `n` evaluations measure
    its error. It saves only the drawing, unless a cheaper model is given as `low` to run in its
    place."""
    response, seed = Response(model, inputs, one_goal(goal), threads), _streams.seed_or_fresh(seed)
    features = Features(response, _checks.whole(modes, "modes"))
    if (expansion := features.expansion) is None:
        raise TypeError("a truncation needs a field; for named inputs, use active_subspace")
    solver, cost = (response.model, 1.0) if low is None else cheaper(response, low)
    predict = partial(_on_truncated, solver, expansion)
    details = {
        "modes": str(len(expansion.variances)),
        "their share of the variance": f"{expansion.explained:.1%}",
    }
    nanoseconds = expansion.grid.cells * (2 + len(expansion.variances) / 20)
    held_out = sample_count(n, LEAST_RUNS)
    return Surrogate(
        "Karhunen-Loeve truncation",
        response,
        seed=seed,
        held_out=held_out,
        nanoseconds=nanoseconds,
        details=details,
        features=features,
        predictor=predict,
        base_cost=cost,
        progress=progress,
    )


def _on_truncated(
    solver: Callable[[Batch], Floats], expansion: KarhunenLoeve, rows: Floats
) -> Floats:
    values, coefficients = np.hsplit(rows, [rows.shape[1] - len(expansion.variances)])
    return solver(Batch(values, expansion.fields(coefficients).reshape(len(rows), -1)))


def reduced_flow(
    model: Darcy,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    basis: int = 12,
    threads: int | None = None,
    progress: bool | None = None,
) -> Surrogate:
    """The flow problem projected on a proper orthogonal decomposition of its heads.

    Of the `n` solves, four fifths are the snapshots from which it takes `basis` vectors, and the
    rest measure its error. It pays mainly in three dimensions, where a full solve is dear.
    """
    if not isinstance(model, Darcy):
        raise TypeError(f"reduced_flow needs a Darcy problem, not a {type(model).__name__}")
    response, seed = Response(model, inputs, one_goal(goal), threads), _streams.seed_or_fresh(seed)
    assert goal is not None
    n = _checks.whole(n, "the number of solves", LEAST_RUNS, _MOST_SNAPSHOTS)
    basis = _checks.whole(basis, "basis", 1, _MOST_BASIS)
    count, held_out = split_runs(n)
    needed = 8 * model.grid.cells * (6 * n + 2 * (basis + 4) ** 2)
    _memory.require(needed, np.inf, "this reduced model", "cells, solves or basis vectors")
    reduced = _Galerkin(model, goal)
    (snapshots,) = response.read(_streams.child(seed, 0), count, progress, reduced.inputs)
    reduced.train(snapshots, basis)
    nanoseconds = 4000 + model.grid.cells * (6 + (basis + 3) ** 2 / 40)
    details = {"basis vectors": str(reduced.size)}
    return Surrogate(
        "reduced flow",
        response,
        seed=seed,
        held_out=held_out,
        nanoseconds=nanoseconds,
        details=details,
        base=reduced,
    )


class _Galerkin:
    """A goal that is linear in the heads is corrected by the residual, weighted by its adjoint for
    a typical field. Without that, an outflow would rest on the few cells at its face."""

    def __init__(self, flow: Darcy, goal: Goal) -> None:
        self._flow, self._goal, self._assembly = flow, goal, Assembly(flow, keep=True)
        self._probes = Probes(flow, self._assembly)
        self._plain = {
            leaf: resolved(leaf, self._probes)
            for leaf in leaves(goal)
            if not isinstance(leaf, Whole)
        }
        self._readout = self._probes.readout()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Galerkin, (self._flow, self._goal), {"_cases": self._cases, "size": self.size}

    def inputs(self, batch: Batch) -> Floats:
        """The network's, with a row for each sample."""
        assert batch.logs is not None
        flow, assembly = self._flow, self._assembly
        cells = np.exp(batch.logs)
        if flow.coarsen == 1:
            means = cells[:, assembly.elements.members[:, 0]]
        else:
            means = np.array(list(map(flow._coarsen(assembly).apply, cells)))
        return np.hstack([means, np.ones((len(cells), 1)), batch.values[:, : len(assembly.random)]])

    def train(self, inputs: Floats, size: int) -> None:
        assembly, typical = self._assembly, np.median(inputs, axis=0)
        free, nodes, edges = assembly.free, len(assembly.number), np.arange(len(assembly.tails))
        solver = choose(
            self._probes, lambda: typical, all_heads=True, single=True, memory=np.inf
        ).solver
        heads = np.array([solver.solve(each)[0] for each in inputs]).reshape(len(inputs), -1, nodes)
        _checks.finite(heads, "the snapshots")
        ends = assembly.number[np.concatenate([assembly.tails, assembly.heads])]
        drops = sparse.csr_array(
            (np.repeat([1.0, -1.0], len(edges)), (np.tile(edges, 2), ends)), (len(edges), nodes)
        )
        flows = sparse.diags_array(assembly.conductance @ typical) @ drops
        stiffness = sparse.csr_array(drops.T @ flows)[:free, :free]
        jacobi = sparse.diags_array(1 / stiffness.diagonal())

        self._cases, self.size = [], 0
        for case, (fixed, loads) in enumerate(assembly.cases[: heads.shape[1]]):
            probes, adjoints = [], []
            for k, (own_case, at_heads, at_edges) in self._probes.linear.items():
                if own_case == case:
                    slope = np.zeros(nodes)
                    if at_heads is not None:
                        np.add.at(slope, *at_heads)
                    if at_edges is not None:
                        slope += flows[at_edges.indices].T @ np.broadcast_to(
                            at_edges.weights, at_edges.indices.shape
                        )
                    probes.append(k)
                    adjoints.append(
                        cg(stiffness, slope[:free], rtol=1e-7, maxiter=5000, M=jacobi)[0]
                    )
            _, singular, vectors = np.linalg.svd(heads[:, case, :free], full_matrices=False)
            basis = vectors[: min(size, int((singular > 1e-9 * singular[0]).sum()))]
            self.size = max(self.size, len(basis))
            # Rows are the basis and the adjoints; columns are the basis and the boundary values.
            given = fixed[:, assembly.one :].toarray().T
            tests = np.vstack([basis, *adjoints])
            trials = np.block(
                [
                    [basis, np.zeros((len(basis), nodes - free))],
                    [np.zeros((len(given), free)), given],
                ]
            )
            along_trials = drops @ trials.T
            energy = np.hstack(
                [
                    assembly.conductance.T @ (each[:, None] * along_trials)
                    for each in (drops[:, :free] @ tests.T).T
                ]
            )
            self._cases.append(
                (
                    len(basis),
                    probes,
                    np.ascontiguousarray(trials.T),
                    np.ascontiguousarray(energy.T),
                    loads[:, assembly.one :].T @ tests.T,
                )
            )

    def __call__(self, batch: Batch) -> Floats:
        assembly, inputs = self._assembly, self.inputs(batch)
        given, count = inputs[:, assembly.one :], len(inputs)
        all_heads, corrections = [], np.zeros((count, len(self._probes)))
        for size, probes, trials, energy, loads in self._cases:
            matrices = _core.product(inputs, energy).reshape(
                count, size + len(probes), trials.shape[1]
            )
            sides = given @ loads - np.einsum("nij,nj->ni", matrices[:, :, size:], given)
            weights = np.linalg.solve(matrices[:, :size, :size], sides[:, :size, None])
            corrections[:, probes] = sides[:, size:] - (matrices[:, size:, :size] @ weights)[..., 0]
            all_heads.append(_core.product(np.hstack([weights[..., 0], given]), trials))
        heads = np.hstack(all_heads)
        outputs = (
            np.array(list(map(self._readout.evaluate, inputs, heads, strict=True))) + corrections
        )

        def read(goal: Goal) -> Floats:
            if isinstance(goal, Whole):
                return whole_array(assembly, goal, heads if isinstance(goal, Heads) else inputs)
            return evaluate(self._plain[goal], lambda output: outputs[:, vars(output)["index"]])

        values = np.broadcast_to(evaluate(self._goal, read), count)
        return _checks.finite(values, "the reduced flow's goal").reshape(-1, 1)
