import pickle

import numpy as np
import pytest
from scipy import stats

import infobound as ib
from helpers import box_mesh

FIELD = ib.Field(ib.Exponential(2.0, 0.2), mean=0.3, nugget=0.1)
SPACES = {
    "plane": ib.Grid((13, 10), (1, 1)),
    "block": ib.Grid((9, 8, 5), (1, 1, 1)),
    "mesh": box_mesh(2, 9)[1],
}
THROUGH = {"xmin": 1.0, "xmax": 0.0}


def problem(space, solver=None, rate=0.05):
    return ib.Darcy(
        space,
        head={"xmin": 11.0},
        leaky={"xmax": ib.Leaky(9.0, 10.0)},
        recharge=0.1,
        wells={"W": ib.Well((0.52, 0.47), rate, 0.003)},
        solver=solver,
    )


def goals_for(dimension):
    point = (0.2, 0.6, 0.4)[:dimension]
    linear = {
        "head": ib.Head(point),
        "in": ib.Outflow("xmin"),
        "out": ib.Outflow("xmax"),
        "well": ib.Drawdown("W"),
        "mean": ib.MeanHead(),
    }
    return linear, {
        **linear,
        "peak": ib.MaxHead(((0.5,) * dimension, (1,) * dimension)),
        "time": ib.TravelTime(point, "xmax", 0.3).clip(high=50),
        "whole": ib.Function(
            lambda h, k: h.reshape(len(h), -1).std(axis=1) + k.reshape(len(k), -1)[:, 7],
            ib.Heads(),
            ib.Conductivities(),
        ),
    }


@pytest.mark.parametrize("solver", ["direct", "multigrid"])
@pytest.mark.parametrize("name", SPACES)
def test_every_goal_matches_solving_each_sample(name, solver):
    flow = problem(SPACES[name], solver)
    solutions = [
        problem(flow.grid, "direct").solve(k) for k in np.exp(FIELD.sample(flow.grid, 19, seed=1))
    ]
    for goals in goals_for(flow.grid.dimension):
        run = ib.simulate(flow, FIELD, goals, 19, seed=1)
        assert run.methods[1] == solver
        for key, goal in goals.items():
            expected = [each.value(goal) for each in solutions]
            np.testing.assert_allclose(
                run.samples(key), expected, rtol=1e-10 if solver == "direct" else 1e-6, err_msg=key
            )
            assert run[key].mean == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("shape", [(150, 170), (3, 400), (14, 15, 16)])
def test_large_fronts_agree_with_multigrid(shape):
    goals = {"q": ib.Outflow("xmax"), "h": ib.MaxHead(np.indices(shape)[0] > 1)}
    runs = [
        ib.simulate(
            ib.Darcy(ib.Grid(shape, (1,) * len(shape)), head=THROUGH, solver=solver),
            FIELD,
            chosen,
            9,
            seed=2,
        )
        for solver, chosen in [
            ("multigrid", goals),
            ("direct", goals),
            ("direct", {"q": goals["q"]}),
        ]
    ]
    for run in runs[1:]:
        for name in run:
            np.testing.assert_allclose(run.samples(name), runs[0].samples(name), rtol=1e-7)


@pytest.mark.parametrize("solver", ["direct", "multigrid"])
def test_a_sample_does_not_depend_on_its_neighbours_or_threads(solver):
    flow, goals = problem(SPACES["block"], solver, stats.uniform(0, 0.1)), goals_for(3)[1]
    field = FIELD.condition([[0.3, 0.3, 0.3], [1.2, 0.5, 0.5]], [2.0, -1.0])
    whole = ib.simulate(flow, field, goals, 50, seed=3, threads=1)
    assert (
        ib.simulate(pickle.loads(pickle.dumps(flow)), field, goals, 50, seed=3, threads=3) == whole
    )
    part = ib.simulate(flow, field, goals, 12, seed=3, first=21)
    for name in goals:
        assert np.array_equal(part.samples(name), whole.samples(name)[21:33])


def test_random_heads_and_rates_follow_their_own_laws():
    laws = {
        "head": stats.norm(5, 2),
        "inflow": stats.expon(),
        "source": stats.uniform(1, 2),
        "leak": stats.lognorm(1),
    }
    grid, steady = ib.Grid((4, 3), (1, 1)), ib.Field(ib.Exponential(0.0, 1.0))
    flow = ib.Darcy(
        grid,
        inflow={"xmax": laws["inflow"]},
        source=laws["source"],
        leaky={"xmin": ib.Leaky(laws["leak"], laws["head"])},
    )
    assert flow.random == ("inflow.xmax", "leaky.xmin.conductance", "leaky.xmin.head", "source")
    goals = {
        "inflow": -ib.Outflow("xmax"),
        "source": ib.Outflow("xmin") + ib.Outflow("xmax"),
        "head": ib.Head((0, 0.5)),
    }
    run = ib.simulate(flow, steady, goals, 20_000, seed=4)
    for name in ("inflow", "source"):
        assert stats.kstest(run.samples(name), laws[name].cdf).pvalue > 1e-3
    assert abs(np.corrcoef(run.samples("inflow"), run.samples("source"))[0, 1]) < 0.03
    assert run["head"].mean == pytest.approx(5 + 3 * np.exp(0.5), abs=0.2)
    values = dict(zip(flow.random, (1.0, 2.0, 5.0, 3.0), strict=True))
    assert flow.solve(np.ones((4, 3)), values).head((0, 0.5)) == pytest.approx(7)
    with pytest.raises(ValueError, match="a number for each of the random values"):
        flow.solve(np.ones((4, 3)))


def test_a_random_fixed_head_and_pumping_rate_act_linearly():
    flow = ib.Darcy(
        SPACES["plane"],
        head={"xmin": stats.uniform(100, 1), "xmax": 99.0},
        wells={"W": ib.Well((0.5, 0.5), stats.uniform(1, 1), 0.005)},
    )
    goals = {
        "side": ib.Head((0, 0.3)),
        "rate": -ib.Outflow("xmin") - ib.Outflow("xmax"),
        "well": ib.Drawdown("W"),
        "head": ib.Head("W"),
    }
    run = ib.simulate(flow, FIELD, goals, 10, seed=5)
    assert (run["well"].support, run["head"].support) == ((0, np.inf), (-np.inf, 101))
    for k, side, rate, well, head in zip(
        np.exp(FIELD.sample(flow.grid, 10, seed=5)), *map(run.samples, goals), strict=True
    ):
        fixed = ib.Darcy(
            flow.grid,
            head={"xmin": side, "xmax": 99.0},
            wells={"W": ib.Well((0.5, 0.5), rate, 0.005)},
        ).solve(k)
        assert (well, head) == pytest.approx((fixed.drawdown("W"), fixed.head("W")), rel=1e-10)


def test_water_that_goes_elsewhere_has_an_infinite_travel_time():
    flow, time = problem(SPACES["plane"], rate=0.4), ib.TravelTime((0.2, 0.6), "xmax", 0.3)
    run = ib.simulate(
        flow,
        FIELD,
        {"arrives": time < 1e9, "captured": ib.TravelTime((0.2, 0.6), "W", 0.3) < 1e9},
        200,
        seed=6,
    )
    assert 0.1 < run["arrives"].mean < 0.9
    assert np.all(run.samples("arrives") + run.samples("captured") > 0)
    with pytest.raises(ib.SampleError, match="goes elsewhere") as failure:
        ib.simulate(flow, FIELD, {"time": time}, 200, seed=6)
    assert failure.value.index == np.argmin(run.samples("arrives"))


@pytest.mark.parametrize(
    "space",
    [ib.Grid((24, 24), (1, 1)), SPACES["block"], box_mesh(2, 24, 0.35)[1], box_mesh(3, 6)[1]],
)
def test_every_particle_gets_through_a_very_rough_field(space):
    flow, field = ib.Darcy(space, head=THROUGH), ib.Field(ib.Exponential(4.0, 0.05), nugget=4.0)
    time = ib.TravelTime((0.0, 0.5, 0.33)[: space.dimension], "xmax", 0.3)
    assert ib.simulate(flow, field, {"time": time}, 1000, seed=7).samples("time").min() > 0


def test_a_solve_that_does_not_converge_names_its_sample():
    flow = ib.Darcy(SPACES["block"], head=THROUGH, solver="multigrid", max_iterations=2)
    with pytest.raises(ib.SampleError, match=r"sample 40 failed.*did not converge"):
        ib.simulate(flow, FIELD, {"q": ib.Outflow("xmax") > 1}, 10, seed=1, first=40)


def test_an_overflowing_field_is_an_error_in_two_dimensions_too():
    flow = ib.Darcy(SPACES["plane"], head=THROUGH)
    for mean in (-800.0, 800.0):
        with pytest.raises(ib.SampleError, match="sample 0"):
            ib.simulate(
                flow,
                FIELD.with_parameters({"mean": mean}),
                {"h": ib.Head((0.5, 0.5)) > 1},
                3,
                seed=1,
            )


def test_a_memory_limit_selects_leaner_methods_and_then_refuses():
    flow, goals = (
        ib.Darcy(ib.Grid((150, 150), (9, 9)), head=THROUGH),
        {"peak": ib.MaxHead(((4, 4), (9, 9)))},
    )
    plain = ib.simulate(flow, FIELD, goals, 3, seed=1)
    methods = set()
    for memory in np.geomspace(1e8, 1e6, 40):
        try:
            run = ib.simulate(flow, FIELD, goals, 3, seed=1, memory=memory)
        except MemoryError:
            break
        methods.add(run.methods[1])
        np.testing.assert_allclose(run.samples("peak"), plain.samples("peak"), rtol=1e-7)
    assert {"direct", "direct, one sample at a time"} <= methods
    with pytest.raises(MemoryError, match=r"needs about 0\.0\d+ GB, but memory= allows 0.001 GB"):
        ib.simulate(flow, FIELD, goals, 3, seed=1, memory=1e6)


def test_a_huge_problem_is_refused_before_it_is_built():
    flow = ib.Darcy(ib.Grid((450, 450, 450)), head=THROUGH)
    with pytest.raises(MemoryError, match=r"needs about \d\d\.?\d? GB"):
        ib.simulate(flow, FIELD, {"q": ib.Outflow("xmax")}, 1, memory=8e9)
