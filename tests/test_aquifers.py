import numpy as np
import pytest
import skfem
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, special, stats
from skfem.helpers import dot, grad

import infobound as ib
from helpers import REFERENCE, box_mesh

THROUGH = {"xmin": 1.0, "xmax": 0.0}
SOLVERS = ["direct", "multigrid"]


def rough(shape, deviation=1.5, seed=0):
    return np.random.default_rng(seed).lognormal(0, deviation, shape)


@pytest.fixture(scope="module")
def spe10(data):
    with np.load(data / "spe10/model2.npz") as arrays:
        return {name: arrays[name].transpose(1, 0, 2) for name in ("kx", "kz")}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", REFERENCE["layer_outflow"]["cases"])
def test_reference_layers(case, solver, spe10):
    flow = ib.Darcy(ib.Grid((220, 60), size=(670.56, 365.76)), head=THROUGH, solver=solver)
    found = flow.solve(spe10["kx"][:, :, case["layer"] - 1]).outflow("xmax")
    assert found == pytest.approx(case["outflow"], rel=REFERENCE["layer_outflow"]["rtol"])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", REFERENCE["block_outflow"]["cases"])
def test_reference_blocks(case, solver, spe10):
    k = spe10["kx"][:, :, case["first_layer"] - 1 : case["last_layer"]]
    flow = ib.Darcy(
        ib.Grid(k.shape, size=(670.56, 365.76, 0.6096 * k.shape[2])), head=THROUGH, solver=solver
    )
    assert flow.solve(k).outflow("xmax") == pytest.approx(
        case["outflow"], rel=REFERENCE["block_outflow"]["rtol"]
    )


@pytest.mark.slow
def test_all_of_spe10_converges_quickly_and_balances(spe10):
    grid = ib.Grid((220, 60, 85), size=(670.56, 365.76, 85 * 0.6096))
    solution = ib.Darcy(grid, head=THROUGH, vertical_ratio=spe10["kz"] / spe10["kx"]).solve(
        spe10["kx"]
    )
    assert (solution.method, solution.iterations < 40) == ("multigrid", True)
    assert solution.outflow("xmax") == pytest.approx(-solution.outflow("xmin"), rel=1e-11)


def reference_solution(
    basis, k, fixed, heads, *, source=0.0, ratio=1.0, extra_matrix=0, extra_load=0
):
    """Heads and reactions from scikit-fem."""
    scale = np.array([1, 1, ratio][: basis.mesh.dim()])[:, None, None]
    matrix = skfem.BilinearForm(
        lambda u, v, _: k[:, None] * dot(scale * grad(u), grad(v))
    ).assemble(basis)
    matrix = matrix + extra_matrix
    load = skfem.LinearForm(lambda v, _: source * v).assemble(basis) + extra_load
    known = basis.zeros()
    known[fixed] = heads
    solution = skfem.solve(*skfem.condense(matrix, load, x=known, D=fixed))
    return solution, load - matrix @ solution


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("name", "inlet", "outlet"), [("annulus", "inter", "exter"), ("square", "left", "right")]
)
def test_gmsh_meshes_match_scikit_fem(name, inlet, outlet, solver, data):
    mesh, theirs = (
        ib.Mesh.read(data / f"gmsh/{name}.msh"),
        skfem.Mesh.load_gmsh(data / f"gmsh/{name}.msh"),
    )
    basis, k = skfem.Basis(theirs, skfem.ElementTriP1()), rough(mesh.cells)
    ins, outs = (basis.get_dofs(face).flatten() for face in (inlet, outlet))
    heads, reactions = reference_solution(
        basis, k, np.r_[ins, outs], np.r_[3 + 0 * ins, 0 * outs], source=2.0
    )
    solution = ib.Darcy(mesh, head={inlet: 3.0, outlet: 0.0}, source=2.0, solver=solver).solve(k)
    np.testing.assert_allclose(solution.heads, heads, atol=1e-7 if solver == "multigrid" else 1e-12)
    assert solution.outflow(outlet) == pytest.approx(reactions[outs].sum(), rel=1e-8)
    assert solution.head((0.3, 0.2)) == pytest.approx(
        (basis.probes(np.array([[0.3], [0.2]])) @ heads)[0]
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dimension", [2, 3])
def test_every_boundary_condition_on_a_mesh_matches_scikit_fem(dimension, solver):
    theirs, mesh = box_mesh(dimension, 6)
    element = theirs.elem()
    basis, k, ratio = skfem.Basis(theirs, element), rough(mesh.cells), 0.2 if dimension == 3 else 1

    def shares(test):
        side = skfem.FacetBasis(theirs, element, facets=theirs.facets_satisfying(test))
        return skfem.LinearForm(lambda v, _: v).assemble(side)

    fed, leaking = shares(lambda x: x[1] == 0), shares(lambda x: x[0] == 1)
    fixed = np.flatnonzero(theirs.p[0] == 0)
    heads, reactions = reference_solution(
        basis,
        k,
        fixed,
        5 + theirs.p[1, fixed],
        source=-1.0,
        ratio=ratio,
        extra_matrix=sparse.diags(2 * leaking),
        extra_load=0.7 * fed + 2 * 3 * leaking,
    )
    flow = ib.Darcy(
        mesh,
        {"xmin": lambda x: 5 + x[:, 1]},
        {"ymin": 0.7},
        -1.0,
        leaky={"xmax": ib.Leaky(2.0, 3.0)},
        vertical_ratio=ratio,
        solver=solver,
    )
    solution = flow.solve(k)
    np.testing.assert_allclose(solution.heads, heads, rtol=1e-7)
    outflows = [solution.outflow(face) for face in ("xmin", "xmax", "ymin", "ymax")]
    assert outflows == pytest.approx([reactions[fixed].sum(), 2 * leaking @ (heads - 3), -0.7, 0])


def test_a_grid_is_linear_triangles_on_split_cells():
    theirs = skfem.MeshTri.init_tensor(np.linspace(0, 3, 8), np.linspace(0, 1, 6))
    k, centres = rough((7, 5)), theirs.p[:, theirs.t].mean(axis=1)
    fixed = np.flatnonzero(theirs.p[0] % 3 == 0)
    on_triangles = k[(centres[0] * 7 / 3).astype(int), (centres[1] * 5).astype(int)]
    heads, _ = reference_solution(
        skfem.Basis(theirs, theirs.elem()), on_triangles, fixed, 1 - theirs.p[0, fixed] / 3
    )
    found = ib.Darcy(ib.Grid((7, 5), size=(3, 1)), head=THROUGH).solve(k).heads
    np.testing.assert_allclose(
        found[np.rint(theirs.p[0] * 7 / 3).astype(int), np.rint(theirs.p[1] * 5).astype(int)],
        heads,
        atol=1e-13,
    )


@pytest.mark.parametrize(
    ("kind", "dimension", "n"), [("grid", 2, 16), ("grid", 3, 8), ("mesh", 2, 16), ("mesh", 3, 8)]
)
def test_a_manufactured_solution_converges_at_second_order(kind, dimension, n):
    def exact(x):
        return np.sin(2 * x[:, 0] + x[:, 1:].sum(axis=1))

    def source(x):
        return np.exp(x[:, 0]) * (
            (3 + dimension) * exact(x) - 2 * np.cos(2 * x[:, 0] + x[:, 1:].sum(axis=1))
        )

    def error(n):
        space = (
            ib.Grid((n,) * dimension, (1,) * dimension)
            if kind == "grid"
            else box_mesh(dimension, n, 0)[1]
        )
        nodes = (
            space.points
            if kind == "mesh"
            else np.indices((n + 1,) * dimension).reshape(dimension, -1).T / n
        )
        flow = ib.Darcy(space, head=dict.fromkeys(space.faces, exact), source=source)
        heads = flow.solve(np.exp(space.centres[:, 0]).reshape(space.shape)).heads
        return np.abs(heads.ravel() - exact(nodes)).max()

    assert np.log2(error(n) / error(2 * n)) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("shape", [(12, 9), (6, 5, 4)])
def test_layers_give_the_harmonic_and_arithmetic_means(shape):
    flow = ib.Darcy(ib.Grid(shape, size=(7, 3, 2)[: len(shape)]), head={"xmin": -2.0, "xmax": 3.0})
    across, along = rough((shape[0], 1, 1)[: len(shape)]), rough(shape[1:])
    found = [
        flow.solve(np.broadcast_to(k, shape)).value(ib.EffectiveConductivity())
        for k in (across, along)
    ]
    assert found == pytest.approx([1 / np.mean(1 / across), along.mean()], rel=1e-12)


def test_an_isotropic_field_in_two_dimensions_gives_the_geometric_mean():
    flow, field = (
        ib.Darcy(ib.Grid((128, 128)), head=THROUGH),
        ib.Field(ib.SquaredExponential(1.0, 8.0), mean=0.7),
    )
    run = ib.simulate(
        flow, field, {"log": ib.Function(np.log, ib.EffectiveConductivity())}, 1200, seed=1
    )
    assert run["log"].mean == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize(
    ("averaging", "mean"),
    [
        ("arithmetic", np.mean),
        ("geometric", lambda k, axis: np.exp(np.log(k).mean(axis))),
        ("harmonic", lambda k, axis: 1 / (1 / k).mean(axis)),
    ],
)
def test_coarsening_takes_the_stated_mean(averaging, mean):
    k = rough((12, 9))
    found = ib.Darcy(ib.Grid((12, 9)), head=THROUGH, coarsen=3, averaging=averaging).solve(k)
    expected = ib.Darcy(ib.Grid((4, 3), size=(12, 9)), head=THROUGH).solve(
        mean(k.reshape(4, 3, 3, 3), axis=(1, 3))
    )
    np.testing.assert_allclose(found.heads, expected.heads, atol=1e-13)


def thiem_problem(space, well, ratio=1.0):
    """A uniform aquifer of transmissivity 2, with the radial solution imposed on its sides."""

    def thiem(x):
        return well.rate / (4 * np.pi) * np.log(np.hypot(*(x[:, :2] - well.point).T))

    return ib.Darcy(
        space, head=dict.fromkeys(space.faces[:4], thiem), wells={"W": well}, vertical_ratio=ratio
    ), thiem


@pytest.mark.parametrize("radius", [1e-5, 0.002])
@pytest.mark.parametrize("point", [(0.5, 0.5), (0.437, 0.5), (0.513, 0.471)])
@pytest.mark.parametrize("shape", [(20, 20), (80, 80), (24, 90), (30, 30, 3), "mesh"])
def test_a_well_matches_thiem_whatever_the_cells(shape, point, radius):
    space = box_mesh(2, 30)[1] if shape == "mesh" else ib.Grid(shape, size=(1, 1, 4)[: len(shape)])
    flow, thiem = thiem_problem(
        space, ib.Well(point, 3.0, radius), 0.1 if space.dimension == 3 else 1
    )
    solution = flow.solve(np.full(space.shape, 0.5 if space.dimension == 3 else 2.0))
    assert solution.head("W") == pytest.approx(3 / (4 * np.pi) * np.log(radius), abs=5e-4)
    inside, far = ((*p, 1.0)[: space.dimension] for p in (point, (0.2, 0.8)))
    assert solution.head(inside) == solution.head("W")
    for distance in (0.003, 0.01, 0.03):
        near = (point[0] + 0.6 * distance, point[1] - 0.8 * distance, 1.0)[: space.dimension]
        assert solution.head(near) == pytest.approx(3 / (4 * np.pi) * np.log(distance), abs=0.015)
    assert solution.head(far) == pytest.approx(thiem(np.array([far]))[0], abs=1e-3)
    assert sum(map(solution.outflow, space.faces)) == pytest.approx(-3, rel=1e-11)


def test_drawdown_in_a_leaky_aquifer_matches_de_glee():
    well = ib.Well((0.3, -0.2), rate=5.0, radius=0.1)
    grid = ib.Grid((200, 200), size=(400, 400), origin=(-200, -200))
    flow = ib.Darcy(grid, leakage=ib.Leaky(2 / 25**2, 30.0), recharge=1e-3, wells={"W": well})
    solution = flow.solve(np.full(grid.shape, 2.0))
    found = solution.drawdown("W"), solution.drawdown((30.3, -0.2))
    assert found == pytest.approx(5 / (4 * np.pi) * special.k0(np.array([0.1, 30]) / 25), rel=3e-3)
    assert solution.head("W") + found[0] == pytest.approx(30 + 1e-3 * 25**2 / 2)
    assert solution.outflow("leakage") == pytest.approx(160 - 5, rel=1e-10)


def test_a_screen_draws_only_on_its_own_layers():
    grid, k = ib.Grid((20, 20, 6)), np.ones((20, 20, 6))
    k[:, :, 2:4] = 1e-9
    sides = dict.fromkeys(grid.faces[:4], 0.0)
    upper = ib.Darcy(
        grid, head=sides, wells={"W": ib.Well((10, 10), 1.0, 0.05, screen=(4, 6))}
    ).solve(k)
    flat = ib.Darcy(ib.Grid((20, 20)), head=sides, wells={"W": ib.Well((10, 10), 1.0, 0.05)}).solve(
        np.full((20, 20), 2.0)
    )
    assert upper.drawdown("W") == pytest.approx(flat.drawdown("W"), rel=1e-6)
    assert abs(upper.drawdown((10, 10, 1))) < 1e-6


@given(
    shape=st.sampled_from([(9,), (1, 1), (8, 11), (7, 8, 3), (2, 1, 5)]),
    solver=st.sampled_from(SOLVERS),
    deviation=st.sampled_from([0.0, 1.0, 3.0]),
    seed=st.integers(0, 99),
)
def test_mass_balances_to_rounding(shape, solver, deviation, seed):
    rng, grid = np.random.default_rng(seed), ib.Grid(shape, size=(5, 3, 2)[: len(shape)])
    kinds = ["head", *rng.choice(["head", "inflow", "leaky", "none"], len(grid.faces) - 1)]
    faces = {
        kind: {f: 100 + rng.normal() for f, k in zip(grid.faces, kinds, strict=True) if k == kind}
        for kind in ("head", "inflow", "leaky")
    }
    source, wells = (
        rng.normal(size=shape),
        {"W": ib.Well((2.2, 1.4), 7.0, 0.01)} if min(shape[:2]) > 5 < len(shape) * 5 else {},
    )
    flow = ib.Darcy(
        grid,
        faces["head"],
        faces["inflow"],
        source,
        leaky={f: ib.Leaky(0.5, h) for f, h in faces["leaky"].items()},
        recharge=0.3,
        leakage=ib.Leaky(rng.uniform(0, 1, shape), 99.0),
        wells=wells,
        solver=solver,
    )
    solution = flow.solve(rough(shape, deviation, seed))
    outflows = [solution.outflow(face) for face in (*grid.faces, "leakage")]
    added = source.mean() * np.prod(grid.size) + 0.3 * np.prod(grid.size[:2]) - 7 * len(wells)
    assert sum(outflows) == pytest.approx(added, abs=1e-11 * np.abs(outflows).sum())


def test_uniform_flow_is_exact_where_fixed_faces_meet():
    grid = ib.Grid((4, 5, 3), size=(2, 3, 1))
    flow = ib.Darcy(
        grid, head=dict.fromkeys(grid.faces, lambda x: 1e3 - x @ (1, 2, 3)), vertical_ratio=0.1
    )
    solution = flow.solve(np.full(grid.shape, 5.0))
    assert [solution.outflow(face) for face in grid.faces] == pytest.approx(
        [-15, 15, -20, 20, -9, 9], rel=1e-11
    )


@pytest.mark.parametrize("shape", [(8, 9), (8, 9, 4)])
def test_inactive_cells_are_as_if_absent(shape):
    k, active = rough(shape), np.ones(shape, dtype=bool)
    active[..., -2:] = False
    options = {"head": THROUGH, "recharge": 0.2}
    masked = ib.Darcy(
        ib.Grid(shape), THROUGH, recharge=np.where(active, 0.2, np.nan), active=active
    ).solve(np.where(active, k, np.nan))
    smaller = ib.Darcy(ib.Grid((*shape[:-1], shape[-1] - 2)), **options).solve(k[..., :-2])
    np.testing.assert_allclose(masked.heads[..., :-2], smaller.heads, atol=1e-12)
    assert np.isnan(masked.heads[..., -2:]).all()
    assert masked.value(ib.MeanHead()) == pytest.approx(smaller.value(ib.MeanHead()))


def test_multigrid_gets_a_tiny_leak_through_a_barrier_right():
    k = np.full((30, 12, 12), 1e3)
    k[14] = 1e-6
    solution = ib.Darcy(ib.Grid(k.shape), head=THROUGH, solver="multigrid").solve(k)
    assert solution.outflow("xmax") == pytest.approx(144 / (1e6 + 0.029), rel=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e-15, 1e200])
@pytest.mark.parametrize("solver", SOLVERS)
def test_units_do_not_matter(scale, solver):
    flow, k = ib.Darcy(ib.Grid((9, 8)), head=THROUGH, solver=solver), rough((9, 8))
    assert flow.solve(scale * k).outflow("xmax") / scale == pytest.approx(
        flow.solve(k).outflow("xmax"), rel=1e-9
    )


def test_region_goals():
    solution = ib.Darcy(ib.Grid((10, 4), origin=(5, 0)), head={"xmin": 10.0, "xmax": 0.0}).solve(
        np.ones((10, 4))
    )
    box, mask = ((7, 0), (11, 2)), np.arange(40).reshape(10, 4) >= 32
    goals = ib.MeanHead(), ib.MeanHead(box), ib.MaxHead(box), ib.MeanHead(mask), ib.MaxHead(mask)
    assert [solution.value(goal) for goal in goals] == pytest.approx([5, 6, 8, 1, 2])


@pytest.mark.parametrize(
    "space",
    [
        ib.Grid(9, 1.0),
        ib.Grid((8, 5), (1, 1)),
        ib.Grid((4, 5, 6), (1, 1, 1)),
        box_mesh(2, 7)[1],
        box_mesh(3, 4)[1],
    ],
)
@pytest.mark.parametrize("start", [(0.25, 0.4, 0.5), (0.0, 0.0, 0.0), (0.31, 0.77, 0.12)])
def test_travel_time_in_uniform_flow(space, start):
    solution, start = (
        ib.Darcy(space, head=THROUGH).solve(np.full(space.shape, 2.0)),
        start[: space.dimension],
    )
    assert solution.value(ib.TravelTime(start, "xmax", 0.3)) == pytest.approx((1 - start[0]) * 0.15)
    assert solution.value(ib.TravelTime((0.5,) * space.dimension, "xmin", 0.3)) == np.inf


def test_travel_time_through_layers_and_to_a_well():
    flow, layers = ib.Darcy(ib.Grid((10, 6)), head=THROUGH), rough(6)
    along = flow.solve(np.tile(layers, (10, 1))).value(ib.TravelTime((0, 2.5), "xmax", 0.2))
    assert along == pytest.approx(100 * 0.2 / layers[2])
    series, pores = (
        flow.solve(np.repeat(rough((10, 1)), 6, axis=1)),
        np.repeat(np.linspace(0.1, 0.3, 10)[:, None], 6, axis=1),
    )
    assert series.value(ib.TravelTime((0, 2.5), "xmax", pores)) == pytest.approx(
        2 * 6 / series.outflow("xmax")
    )
    pumped = thiem_problem(ib.Grid((100, 100), size=(1, 1)), ib.Well((0.503, 0.5), 3.0, 1e-4))[0]
    time = pumped.solve(np.full((100, 100), 2.0)).value(ib.TravelTime((0.803, 0.7), "W", 0.25))
    assert time == pytest.approx(np.pi * 0.13 * 0.25 / 3, rel=0.01)


@pytest.mark.parametrize("cells", [25, 50, 200])
@pytest.mark.parametrize("rate", [10.0, 100.0])
def test_a_weak_well_is_never_reached_late(cells, rate):
    well = ib.Well((703, 507), rate, 0.1)
    flow = ib.Darcy(
        ib.Grid((cells, cells), size=(1000, 1000)),
        head={"xmin": 10.0, "xmax": 0.0},
        wells={"W": well},
    )
    solution = flow.solve(np.full((cells, cells), 100.0))
    undisturbed = 403 * 2.0
    assert 0.75 * undisturbed < solution.value(ib.TravelTime((300, 507), "W", 2.0)) < undisturbed
    assert solution.value(ib.TravelTime((300, 100), "W", 2.0)) == np.inf


def test_an_injection_well_holds_the_largest_head():
    solution = solved(wells={"W": ib.Well((3, 3), -9.0, 0.01)})
    assert solution.value(ib.MaxHead()) == solution.head("W") > np.max(solution.heads)


def test_outflows_balance_where_unequal_fixed_faces_meet():
    flow = ib.Darcy(
        ib.Grid((10, 10), size=(1000, 1000)),
        head={"xmin": 1.0, "ymin": 0.0},
        leakage=ib.Leaky(1e-2, 1.0),
    )
    solution = flow.solve(np.ones((10, 10)))
    assert sum(map(solution.outflow, ("xmin", "ymin", "leakage"))) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("shape", [(64, 64), (20, 20, 20)])
def test_flux_weighted_travel_time_is_pore_volume_over_flow(shape):
    grid = ib.Grid(shape)
    k = np.exp(ib.Field(ib.SquaredExponential(0.5, shape[0] / 6)).sample(grid, 1, seed=3)[0])
    solution = ib.Darcy(grid, inflow={"xmin": 1.0}, head={"xmax": 0.0}).solve(k)
    starts = (
        grid.centres[: grid.cells // shape[0] : 1 if len(shape) == 2 else 3]
        * (0, 1, 1)[: len(shape)]
    )
    times = [solution.value(ib.TravelTime(start, "xmax", 0.25)) for start in starts]
    assert np.mean(times) == pytest.approx(0.25 * shape[0], rel=0.03)


GRID = ib.Grid((6, 6))
ISLAND = np.ones((6, 6), dtype=bool)
ISLAND[3] = False
TRIANGLE = [[0, 0], [1, 0], [0, 1]]


def solved(**options):
    return ib.Darcy(GRID, head=THROUGH, **options).solve(rough((6, 6)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: ib.Darcy(GRID, head={"xmin": 1.0}, active=ISLAND),
            r"21 nodes, starting at \(4.0, 0.0\), is cut off",
        ),
        (lambda: ib.Darcy(GRID, leakage=ib.Leaky(0.0, 1.0)), "cut off"),
        (lambda: ib.Darcy(GRID, head=THROUGH).solve(np.ones((6, 5))), "shape"),
        (
            lambda: ib.Darcy(GRID, head=THROUGH).solve(ISLAND * 1.0),
            r"6 zero or negative values, the first at position \(3, 0\)",
        ),
        (lambda: ib.Darcy(GRID, head=THROUGH).solve(np.where(ISLAND, 1, np.nan)), "6 NaN values"),
        (lambda: solved(solver="multigrid", max_iterations=1), "did not converge in 1 iterations"),
        (lambda: solved(solver="lu"), "unknown solver"),
        (lambda: solved(leaky={"ymin": ib.Leaky(-1.0, 0.0)}), "must not be negative"),
        (lambda: solved(leaky={"ymin": (1.0, 0.0)}), "must be a Leaky"),
        (lambda: solved(vertical_ratio=0.1), "three dimensions"),
        (lambda: solved(source=np.ones(6)), "has shape"),
        (lambda: solved(active=ISLAND, coarsen=2), "all active or all inactive"),
        (
            lambda: solved(wells={"W": ib.Well((0.5, 3), 1.0, 0.1)}),
            "within one element of a boundary",
        ),
        (lambda: solved(wells={"W": ib.Well((9, 3), 1.0, 0.1)}), "outside the grid"),
        (lambda: solved(wells={"W": ib.Well((3, 3), 1.0, 0.0)}), "radius must be positive"),
        (lambda: solved().drawdown((1, 1)), "no wells"),
        (lambda: solved(wells={"W": ib.Well((3, 3), 1.0, 0.5)}), "allow at most 0.179"),
        (lambda: solved(recharge=np.where(ISLAND, 1, np.nan)), "missing or infinite in 6 active"),
        (lambda: ib.Mesh(TRIANGLE, [[0, 1, 2], [2, 1, 0]]), "conduct twice"),
        (
            lambda: ib.Darcy(
                ib.Grid((2, 2, 2)), THROUGH, coarsen=2, vertical_ratio=rough((2, 2, 2))
            ),
            "varies within",
        ),
        (
            lambda: ib.Darcy(GRID, {"xmin": stats.uniform()}).solve(
                np.ones((6, 6)), {"head.xmin": 2}
            ),
            "outside its distribution",
        ),
        (lambda: solved(active=ISLAND).head((3.5, 1)), "inactive cell"),
        (lambda: solved(source=1.0).value(ib.EffectiveConductivity()), "no other inflow"),
        (lambda: solved().value(ib.MaxHead(((9, 9), (10, 10)))), "no active element"),
        (lambda: solved().value(ib.TravelTime((1, 1), "ymax", 0.3)), "unknown outlet"),
        (lambda: solved().value(ib.TravelTime((1, 1), "xmax", 0.0)), "porosity"),
        (lambda: ib.Mesh([*TRIANGLE, [2, 0]], [[0, 1, 2], [0, 1, 3]]), "element 1, .* degenerate"),
        (lambda: ib.Mesh(TRIANGLE, [[1, 2, 3]]), "nodes 0 to 2"),
        (lambda: ib.Mesh(TRIANGLE, [[0, 1, 2]], {"b": lambda x: x[:, 0] > 9}), "true for some"),
        (lambda: ib.Darcy(ib.Mesh(TRIANGLE, [[0, 1, 2]]), head=THROUGH), "unknown face"),
        (lambda: ib.Mesh.read(__file__), "cannot read"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@given(
    shape=st.sampled_from([(1, 2), (3, 1, 1), (23, 19), (9, 8, 7)]),
    stretch=st.sampled_from([1, 3, 30]),
    seed=st.integers(0, 99),
)
def test_multigrid_agrees_with_the_direct_solver_among_holes(shape, stretch, seed):
    rng = np.random.default_rng(seed)
    parts, _ = ndimage.label((rng.random(shape) < 0.8) | (np.indices(shape)[1] == 0))
    grid = ib.Grid(shape, size=(stretch * shape[0], *shape[1:]))
    k = np.exp(2 * rng.standard_normal(shape))
    direct, multigrid = (
        ib.Darcy(grid, head=THROUGH, source=1e-3, active=parts == 1, solver=each).solve(k).heads
        for each in SOLVERS
    )
    np.testing.assert_allclose(multigrid, direct, rtol=0, atol=1e-6 * np.nanmax(direct))
