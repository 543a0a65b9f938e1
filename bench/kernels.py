"""Each hot kernel's share of the core's peak: of BLAS's largest product, or of reading memory.

A time includes the steps around its kernel, and a count leaves out integer work and look-ups, so
each share is a least figure. A fused multiply-add counts as two operations, and a division or root
as one.
"""

import timing  # isort: skip

import numpy as np

import infobound as ib
from infobound import paths
from infobound.fitting.search import plain_start

# Operations for each normal variate, and for each exponential, which a table shortens on AVX-512.
NORMAL, EXP = 12, 20 if ib.INSTRUCTION_SET == "avx512" else 28
THROUGH, GOALS = {"xmin": 1.0, "xmax": 0.0}, {"q": ib.Outflow("xmax")}


def seconds(work, least=1):
    return timing.unit_costs({"": work}, least)[""]


def sampling(flow, field):
    return seconds(lambda n: ib.simulate(flow, field, GOALS, n, 1, threads=1, progress=False), 8)


def solver_of(flow):
    return next(iter(flow._assembled(np.inf).latest_solver.values()))[0]


def arithmetic():
    square = np.ones((2000, 2000))
    yield "BLAS matrix product", 2 * 2000**3, seconds(timing.repeated(lambda: square @ square))

    white = ib.Field(ib.Exponential(1.0, 1e-3))
    column = ib.Darcy(ib.Grid(256), head=THROUGH, coarsen=16)
    yield "normals and exp", 256 * (NORMAL + EXP + 3), sampling(column, white)
    column, field = (
        ib.Darcy(ib.Grid(48), head=THROUGH, coarsen=16),
        ib.Field(ib.Exponential(1.0, 90.0)),
    )
    assert field.sampler(column.grid).method == "dense"
    yield "dense factor", 48 * (48 + NORMAL + EXP), sampling(column, field)
    column = ib.Darcy(ib.Grid(4000), head=THROUGH, coarsen=16)
    assert field.sampler(column.grid).method == "circulant"
    size = field.sampler(column.grid).dimension
    yield "circulant FFT", size * (2.5 * np.log2(size) + NORMAL + EXP), sampling(column, field)

    for shape in [(32, 32), (220, 60), (256, 256)]:
        flow = ib.Darcy(ib.Grid(shape), head=THROUGH)
        took = sampling(flow, white)
        count = solver_of(flow).direct_operations + flow.grid.cells * (NORMAL + EXP)
        yield "sparse Cholesky, " + " x ".join(map(str, shape)), count, took

    points = np.random.default_rng(0).uniform(0, 10, (200, 2))
    model = ib.fit(
        points,
        ib.Field(ib.Exponential(1.0, 2.0), nugget=0.2).sample(points, 1, 1)[0],
        ib.Exponential,
    )._model
    took = seconds(lambda n: model.climb(np.tile(plain_start(model), (n, 1)), 1, most_steps=0), 8)
    yield "likelihood, 200 wells", 200**3 / 3 + 200**2 / 2 * (EXP + 10), took

    process, goal = (
        paths.SDE(paths.Linear([[-0.6]]), 1, [1]),
        paths.Cost(paths.state(1)[0] ** 2, horizon=1.0),
    )
    took = seconds(
        lambda n: paths.sample(process, goal, n, 1, step=1e-3, threads=1, progress=False), 4096
    )
    yield "SDE steps", 1000 * (NORMAL + 14), took


def traffic():
    values = np.random.default_rng(0).beta(2, 5, 5 * 10**7)
    yield "NumPy maximum", values.nbytes, seconds(timing.repeated(values.max))
    took = seconds(timing.repeated(lambda: ib.bound(values, 0.2, support=(0, 1), threads=1)))
    yield "bound, in two passes", 2 * values.nbytes, took
    yield (
        "tally, in two passes",
        2 * values.nbytes,
        seconds(timing.repeated(lambda: ib.Tally().update(values))),
    )
    flow, field = ib.Darcy(ib.Grid((48, 48, 48)), head=THROUGH), ib.Field(ib.Exponential(2.0, 4.0))
    iterations = flow.solve(np.exp(field.sample(flow.grid, 1, 1)[0])).iterations
    took = sampling(flow, field)
    yield "multigrid, one pass an iteration", 8 * solver_of(flow).workspace * iterations, took


def main():
    for unit, rows in (("Gflop/s", arithmetic()), ("GB/s", traffic())):
        print(f"\n{f'kernel ({ib.INSTRUCTION_SET})':40}{unit:>10}   share")
        peak = None
        for label, amount, took in rows:
            peak = peak or amount / took
            print(f"{label:40}{amount / took / 1e9:10.1f}{amount / took / peak:8.0%}", flush=True)


if __name__ == "__main__":
    main()
