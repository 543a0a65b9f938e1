"""Flow in two and three dimensions, against CHOLMOD, PARDISO, PyAMG and hypre.

A rival that is not installed is left out. Rivals are given fields and sparsity patterns for free,
except on meshes, where both sides draw their own. SPE10 is read from INFOBOUND_DATA.
"""

import timing  # isort: skip

import contextlib
import itertools
import os
import sys
import time
from functools import partial

import numpy as np
from scipy import sparse

import infobound as ib

THROUGH = {"xmin": 1.0, "xmax": 0.0}


class System:
    """The equations of a network whose edge conductances are `weights` @ k."""

    def __init__(self, tails, heads, weights, inlet, outlet):
        size, edges = max(tails.max(), heads.max()) + 1, np.arange(len(tails))
        signs = np.repeat([1.0, -1.0], len(edges))
        incidence = sparse.csc_array((signs, (np.tile(edges, 2), np.r_[tails, heads])))
        free = np.setdiff1d(np.arange(size), np.r_[inlet, outlet])
        inner = incidence[:, free].tocsr()
        self.load, self.drain = (
            (-inner.T @ sparse.diags_array(incidence[:, nodes].sum(axis=1)) @ weights).tocsr()
            for nodes in (inlet, outlet)
        )
        self.matrix = sparse.csr_matrix(abs(inner).T @ abs(inner))
        self.matrix.sort_indices()
        self.matrix.indices, self.matrix.indptr = (
            each.astype(np.int32) for each in (self.matrix.indices, self.matrix.indptr)
        )
        self.rows, by_node = self.matrix.tocoo().row, inner.T.tocsr()
        self.entries = (by_node[self.rows].multiply(by_node[self.matrix.indices]) @ weights).tocsr()

    def at(self, k):
        self.matrix.data[:] = self.entries @ k
        return self.matrix


def grid_system(shape, spacing, ratio=1.0):
    nodes = np.arange(np.prod(np.add(shape, 1))).reshape(np.add(shape, 1))
    tails, heads, weights = [], [], []
    for axis, step in enumerate(spacing):
        spread = sparse.eye_array(1)
        for other, n in enumerate(shape):
            halves = (sparse.eye_array(n + 1, n) + sparse.eye_array(n + 1, n, k=-1)) / 2
            spread = sparse.kron(spread, sparse.eye_array(n) if other == axis else halves, "csr")
        scale = np.prod(spacing) / step**2 * np.broadcast_to(ratio if axis == 2 else 1.0, shape)
        weights.append(spread @ sparse.diags_array(scale.ravel()))
        tails.append(np.delete(nodes, -1, axis).ravel())
        heads.append(np.delete(nodes, 0, axis).ravel())
    return System(
        np.concatenate(tails),
        np.concatenate(heads),
        sparse.vstack(weights),
        nodes[0].ravel(),
        nodes[-1].ravel(),
    )


def cholmod(system, k):
    from sksparse.cholmod import analyze

    factor = analyze(system.at(k).T, mode="simplicial" if len(k) < 30_000 else "supernodal")

    def solve(k):
        factor.cholesky_inplace(system.at(k).T)
        return factor(system.load @ k)

    return solve


def pardiso(system, k):
    from pypardiso import PyPardisoSolver

    entries = system.entries[system.rows <= system.matrix.indices]
    upper, solver = sparse.triu(system.at(k), format="csr"), PyPardisoSolver(mtype=2)
    solver.set_phase(11)
    solver._call_pardiso(upper, (system.load @ k)[:, None])
    solver.set_phase(23)

    def solve(k):
        upper.data[:] = entries @ k
        return solver._call_pardiso(upper, (system.load @ k)[:, None]).ravel()

    return solve


def pyamg(system, _, tolerance=1e-9):
    from pyamg import ruge_stuben_solver

    return lambda k: ruge_stuben_solver(system.at(k)).solve(
        system.load @ k, tol=tolerance, accel="cg", maxiter=999
    )


def hypre(system, _, tolerance=1e-9):
    """BoomerAMG under conjugate gradients, as its manual advises for three dimensions."""
    from petsc4py import PETSc

    for name, value in {
        "coarsen_type": "HMIS",
        "interp_type": "ext+i",
        "P_max": 4,
        "agg_nl": 1,
    }.items():
        PETSc.Options()[f"pc_hypre_boomeramg_{name}"] = value

    def solve(k):
        matrix = system.at(k)
        operator = PETSc.Mat().createAIJ(
            matrix.shape, csr=(matrix.indptr, matrix.indices, matrix.data)
        )
        solver, heads = PETSc.KSP().create(), np.zeros(matrix.shape[0])
        solver.setOperators(operator)
        solver.setType("cg")
        solver.getPC().setType("hypre")
        solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
        solver.setTolerances(rtol=tolerance)
        solver.setFromOptions()
        solver.solve(
            PETSc.Vec().createWithArray(system.load @ k), PETSc.Vec().createWithArray(heads)
        )
        solver.destroy(), operator.destroy()
        return heads

    return solve


def race(label, space, head, field, system, makers, draw, batch=8):
    flow = ib.Darcy(space, head=head)
    goals, k = {"q": ib.Outflow("xmax")}, next(iter(draw(1)))
    expected = flow.solve(k.reshape(space.shape)).outflow("xmax")
    entrants = {
        "infobound": lambda n: ib.simulate(flow, field, goals, batch * n, seed=1, threads=1)
    }
    for make in makers:
        with contextlib.suppress(ImportError):
            solve = make(system, k)
            if not np.isclose(system.drain @ k @ solve(k), expected, rtol=1e-6):
                sys.exit(f"{make.__name__} disagrees on {label}")
            entrants[make.__name__] = lambda n, solve=solve: [
                system.drain @ k @ solve(k) for k in draw(n)
            ]
    costs = timing.unit_costs(entrants, duration=1.5)
    costs["infobound"] /= batch
    timing.report(label, costs)


def grids():
    timing.heading("grid")
    for shape in [(32, 32), (220, 60), (301, 203), (24, 24, 24), (48, 48, 48)]:
        grid, field = ib.Grid(shape), ib.Field(ib.Exponential(2.0, min(shape) / 12))
        fields = np.exp(field.sample(grid, 4, seed=1)).reshape(4, -1)
        makers = (
            (cholmod, pardiso)
            if len(shape) == 2
            else (pardiso, pyamg, hypre)[grid.cells > 50_000 :]
        )
        system = grid_system(shape, grid.spacing)
        race(
            " x ".join(map(str, shape)),
            grid,
            THROUGH,
            field,
            system,
            makers,
            lambda n, fields=fields: (fields[i % 4] for i in range(n)),
        )


def meshes():
    """scikit-fem gives the element matrices once, and each sample only rescales them."""
    import skfem
    from scipy.linalg.blas import dtrmm
    from skfem.models.poisson import laplace

    timing.heading("triangles in a disc")
    rng = np.random.Generator(np.random.SFC64(1))
    for refinements in (4, 5):
        disc = skfem.MeshTri.init_circle(refinements)
        ends = {"xmin": lambda x: x[:, 0] < -0.8, "xmax": lambda x: x[:, 0] > 0.8}
        mesh, field = ib.Mesh(disc.p.T, disc.t.T, ends), ib.Field(ib.Exponential(2.0, 0.2))
        local = laplace.elemental(skfem.Basis(disc, skfem.ElementTriP1())).tolocal()
        weights = sparse.csr_array(
            (
                -local[:, [0, 1, 0], [1, 2, 2]].T.ravel(),
                (disc.t2f.ravel(), np.tile(np.arange(mesh.cells), 3)),
            )
        )
        system = System(*disc.facets, weights, *(np.unique(mesh.boundaries[face]) for face in ends))
        factor = np.asfortranarray(np.linalg.cholesky(field.covariance_matrix(mesh)))

        def draw(n, factor=factor):
            for start in range(0, n, 128):
                noise = rng.standard_normal((min(128, n - start), len(factor))).T
                yield from np.exp(dtrmm(1.0, factor, noise, lower=True, overwrite_b=True).T)

        race(f"{mesh.cells}, dense covariance", mesh, THROUGH, field, system, [cholmod], draw, 4000)
        precision = sparse.diags_array(
            [-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(mesh.cells,) * 2
        )
        fields = np.exp(ib.MarkovField(precision).sample(mesh, 4, seed=1))
        race(
            f"{mesh.cells}, Markov field (free to the rival)",
            mesh,
            THROUGH,
            ib.MarkovField(precision),
            system,
            [cholmod],
            lambda n, fields=fields: (fields[i % 4] for i in range(n)),
        )


def python_goals():
    """A Python function of every head, which the kernel must store and hand over."""
    timing.heading("a Python goal of the heads")
    goals = {"g": ib.Function(lambda heads: (heads**2).mean(axis=(1, 2)), ib.Heads())}
    for shape in [(20, 14), (150, 100)]:
        grid, field = ib.Grid(shape), ib.Field(ib.Exponential(2.0, min(shape) / 12))
        flow, k = ib.Darcy(grid, head=THROUGH), np.exp(field.sample(grid, 1, seed=1)).ravel()
        entrants = {"infobound": partial(ib.simulate, flow, field, goals, seed=1, threads=1)}
        for make in (cholmod, pardiso):
            with contextlib.suppress(ImportError):
                solve = make(grid_system(shape, grid.spacing), k)
                entrants[make.__name__] = timing.repeated(
                    lambda solve=solve, k=k: (solve(k) ** 2).mean()
                )
        timing.report(" x ".join(map(str, shape)), timing.unit_costs(entrants, 8))


def single():
    """A single solve fills one SIMD lane. First with everything planned, and then from nothing."""
    timing.heading("one solve")
    for shape in [(20, 14), (90, 70), (400, 300), (14, 12, 10), (44, 40, 36)]:
        grid, label = ib.Grid(shape), " x ".join(map(str, shape))
        # Fields take turns, since multigrid would keep its coarse nodes for the same one again.
        k, _ = fields = np.exp(ib.Field(ib.Exponential(2.0, min(shape) / 12)).sample(grid, 2, 1))
        makers = (cholmod, pardiso) if len(shape) == 2 or k.size < 10**4 else (pyamg, hypre)
        system, flow = grid_system(shape, grid.spacing), ib.Darcy(grid, head=THROUGH)
        planned, fresh = {}, {}
        for make in makers:
            with contextlib.suppress(ImportError):
                planned[make.__name__] = in_turn(make(system, k.ravel()), fields.reshape(2, -1))
                fresh[make.__name__] = partial(from_nothing, make, k)
        ours = in_turn(lambda k, flow=flow: flow.solve(k).outflow("xmax"), fields)
        timing.race(f"{label}, again", ours, **planned)
        timing.race(f"{label}, with set-up", partial(from_nothing, None, k), **fresh)


def in_turn(solve, fields):
    turns = itertools.cycle(fields)
    return lambda: solve(next(turns))


def from_nothing(make, k):
    if make is None:
        return ib.Darcy(ib.Grid(k.shape), head=THROUGH).solve(k).outflow("xmax")
    return make(grid_system(k.shape, (1.0,) * k.ndim), k.ravel())(k.ravel())


SPE10 = """
import numpy as np, infobound as ib
kx, kz = (np.load({!r})[name].transpose(1, 0, 2) for name in ("kx", "kz"))
grid = ib.Grid(kx.shape, size=(670.56, 365.76, 51.816))
solution = ib.Darcy(grid, head={{"xmin": 1.0, "xmax": 0.0}}, vertical_ratio=kz / kx).solve(kx)
"""


def spe10():
    """One solve each. Ours includes reading and assembly; the rivals' does not."""
    if not os.path.exists(path := os.environ.get("INFOBOUND_DATA", "") + "/spe10/model2.npz"):
        return print("\nSPE10 is left out: set INFOBOUND_DATA")
    print("\nAll of SPE10")
    names, start = {}, time.perf_counter()
    exec(SPE10.format(path), names)
    ours, k = time.perf_counter() - start, names["kx"].ravel()
    system = grid_system(names["grid"].shape, names["grid"].spacing, names["kz"] / names["kx"])
    load = system.load @ k
    residual = np.linalg.norm(
        load - system.at(k) @ names["solution"].heads[1:-1].ravel()
    ) / np.linalg.norm(load)
    print(
        f"infobound: {ours:.1f} s, {names['solution'].iterations} iterations, residual "
        f"{residual:.1e}"
    )
    print(f"peak memory: {timing.process(SPE10.format(path))[1]:.0f} MB")
    for make, tolerance in ((pyamg, 1e-8), (hypre, 1e-8), (hypre, 1e-10)):
        with contextlib.suppress(ImportError):
            solve, start = make(system, k, tolerance), time.perf_counter()
            solve(k)
            theirs = time.perf_counter() - start
            print(f"{make.__name__}, to {tolerance}: {theirs:.1f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    timing.run(grids, meshes, python_goals, single, spe10)
