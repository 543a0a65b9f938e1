"""Multilevel sampling against plain sampling, Sobol indices against SALib, the time that
calibration takes, and suggested wells against random ones."""

import timing  # isort: skip

import time

import numpy as np
from SALib.analyze import delta as salib_delta
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_design
from scipy import stats

import infobound as ib
from infobound import analysis

OUTFLOW = ib.Outflow("xmax")


def problem(*shape):
    flow = ib.Darcy(ib.Grid(shape), head={"xmin": 1.0, "xmax": 0.0})
    return flow, ib.Field(ib.Exponential(variance=2.0, length=min(shape) / 12))


def multilevel():
    """Each time covers set-up and the pilot. The errors are checked against the trials' spread."""
    print("\nTime for plain sampling to reach the multilevel error, over the multilevel time")
    for shape, budget, wells in [
        ((256, 256), 1000, 0),
        ((220, 60), 4000, 100),
        ((24, 24, 24), 1000, 0),
    ]:
        flow, field = problem(*shape)
        if wells:
            points = np.random.default_rng(0).uniform(0, shape, (wells, len(shape)))
            field = field.condition(points, field.sample(points, 1, 0)[0])
        ib.simulate(flow, field, {"q": OUTFLOW}, 8, 0)
        start = time.perf_counter()
        plain = ib.simulate(flow, field, {"q": OUTFLOW}, budget, 0, progress=False)["q"]
        each = (time.perf_counter() - start) / budget
        start = time.perf_counter()
        trials = [
            analysis.multilevel(flow, field, budget, seed, goal=OUTFLOW, progress=False)
            for seed in range(1, 7)
        ]
        took = (time.perf_counter() - start) / len(trials)
        means, errors = np.transpose([(t.mean, t.standard_error) for t in trials])
        assert abs(means.mean() - plain.mean) < 4 * np.sqrt(plain.variance / budget)
        ratio = plain.variance / np.mean(errors**2) * each / took
        print(
            f"  {shape!s:14}{wells:4} wells {took:6.1f} s {ratio:7.1f}x   stated error "
            f"{errors.mean():.2g}, "
            f"spread of trials {means.std(ddof=1):.2g}",
            flush=True,
        )


def g_function(x):
    a = np.arange(x.shape[1]) ** 2 / 2
    return np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1)


def indices():
    timing.heading("indices of the g function")
    for count, n in [(3, 256), (3, 4096), (8, 4096), (20, 2**15)]:
        inputs = {f"x{k}": stats.uniform() for k in range(count)}
        stated = {"num_vars": count, "names": list(inputs), "bounds": [[0, 1]] * count}

        def ours(inputs=inputs, n=n):
            return analysis.sobol(g_function, inputs, n, 1).total

        def theirs(stated=stated, n=n):
            rows = salib_design.sample(stated, n, calc_second_order=False, seed=1)
            return salib_analysis.analyze(
                stated, g_function(rows), calc_second_order=False, seed=1
            )["ST"]

        np.testing.assert_allclose(ours(), theirs(), atol=30 / n**0.9)
        entrants = {"infobound": timing.repeated(ours), "SALib": timing.repeated(theirs)}
        timing.report(f"Sobol, {count} inputs, {n:,} rows", timing.unit_costs(entrants))
    inputs, stated = (
        dict(list(inputs.items())[:3]),
        {"num_vars": 3, "names": list("abc"), "bounds": [[0, 1]] * 3},
    )
    rows = np.random.default_rng(0).random((2000, 3))
    entrants = {
        "infobound": timing.repeated(lambda: analysis.delta(g_function, inputs, 2000, 1)),
        "SALib": timing.repeated(
            lambda: salib_delta.analyze(stated, rows, g_function(rows), 10, seed=1)
        ),
    }
    timing.report("delta, 3 inputs, 2,000 rows", timing.unit_costs(entrants))


def calibration():
    print("\nHead calibration to convergence: a drop of 1, and an exponential field of variance 1")
    for shape, count, noise in [((32, 32), 20, 0.02), ((32, 32), 20, 0.003), ((64, 48), 25, 0.02)]:
        flow, field = problem(*shape)[0], ib.Field(ib.Exponential(1.0, min(shape) / 5))
        random = np.random.default_rng(0)
        points = random.uniform(0, shape, (count, 2))
        truth = flow.solve(np.exp(field.sample(flow.grid, 1, 7)[0]))
        heads = [truth.head(each) for each in points] + noise * random.standard_normal(count)
        start = time.perf_counter()
        found = analysis.calibrate(flow, field, heads, 1, noise=noise, at=points, progress=False)
        print(
            f"  {shape!s:10}{count:4} heads, noise {noise:<6}{time.perf_counter() - start:6.1f} s"
            f"{found.evaluations:12,} solves{found.effective_size:7.0f} effective draws",
            flush=True,
        )


def well_trial(trial, goal, added):
    """The goal's squared error and variance: before, with suggested wells, and with random ones."""
    flow = ib.Darcy(
        ib.Grid((32, 24)),
        head={"xmin": 1.0, "xmax": 0.0},
        wells={"W": ib.Well((21.0, 9.0), 0.2, 0.05)},
    )
    grid, field, random = (
        flow.grid,
        ib.Field(ib.Exponential(1.5, 6.0)),
        np.random.default_rng(trial),
    )
    logs = field.sample(grid, 1, trial)[0]
    truth, measured = (
        flow.solve(np.exp(logs)).value(goal),
        logs.ravel() + 0.1 * random.standard_normal(grid.cells),
    )
    cells = random.permutation(grid.cells)

    def given(chosen):
        return field.condition(grid.centres[chosen], measured[chosen], error=0.01)

    suggested = analysis.next_measurements(
        flow, given(cells[:10]), seed=10**6 + trial, goal=goal, count=added
    ).chosen
    sets = cells[:10], np.append(cells[:10], suggested), cells[: 10 + added]
    tallies = [
        ib.simulate(flow, given(each), {"g": goal}, 2000, 10**7 + trial)["g"] for each in sets
    ]
    return [((each.mean - truth) ** 2, each.variance) for each in tallies]


def wells(trials=100):
    print(
        f"\nFive more wells beside ten, on {trials} synthetic truths: the goal's root mean square "
        "error"
    )
    goals = {
        "ln inflow": ib.Function(np.log, -ib.Outflow("xmin")),
        "ln drawdown": ib.Function(np.log, ib.Drawdown((24.0, 9.0))),
    }
    for name, goal in goals.items():
        found = np.array([well_trial(trial, goal, 5) for trial in range(trials)])
        before, suggested, chance = np.sqrt(found[..., 0].mean(axis=0))
        wins = np.mean(found[:, 1, 1] < found[:, 2, 1])
        print(
            f"  {name:12} before {before:.3f}, suggested {suggested:.3f}, random {chance:.3f}; "
            f"narrower than random in {wins:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    timing.run(multilevel, indices, calibration, wells)
