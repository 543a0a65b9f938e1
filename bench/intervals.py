"""How often, and how tightly, the intervals of `assess` hold a known truth.

    python bench/intervals.py matern [--trials 400]   the headline case
    python bench/intervals.py sweep [--trials 100]    wells, dimensions and truths
    python bench/intervals.py clusters [--trials 100] wells that leave much of the grid unseen
    python bench/intervals.py spe10 MODEL2.npz        real geology, on the even layers

Synthetic trials draw a true field at the wells, and set a threshold that the outflow passes with
probability 0.15 under the true law given those wells. Three methods then try to hold that 0.15:
`assess`; Monte Carlo error bars on its nominal model; and the paper's recipe, a field budget that
covers refits to random 80% subsets.
"""

import argparse
import multiprocessing
import os
from functools import partial

import timing  # isort: skip

import numpy as np
from scipy import special

import infobound as ib

PROBABILITY = 0.15
SHAPES = {1: (100,), 2: (20, 20), 3: (8, 8, 8)}
HEADS = {"xmin": 1.0, "xmax": 0.0}
OUTFLOW = ib.Outflow("xmax")
SPE10_SIZE = (670.56, 365.76)


def truths(dimension):
    """Each is a Gaussian field, and a rising function of it that gives log-conductivity."""
    stretched = (4.0, 1.5, 1.0)[:dimension]
    plain = {
        "Matern 1.5": ib.Field(ib.Matern(1.5, 2.0, 1.5), nugget=0.1),
        "anisotropic exponential": ib.Field(
            ib.Exponential(1.5, stretched, angles=[30] * (dimension > 1))
        ),
        "nested spherical (outside)": ib.Field(
            ib.Spherical(0.7, 3.0) + ib.Spherical(0.8, 12.0), nugget=0.1
        ),
        "squared exponential (outside)": ib.Field(ib.SquaredExponential(1.5, 2.0), nugget=0.1),
    }
    found = {name: (field, lambda z: z) for name, field in plain.items()}
    found["two facies (outside)"] = (
        plain["Matern 1.5"],
        lambda z: 1.2 * special.erf(1.5 * z) + 0.2 * z,
    )
    return found


def placed(layout, wells, size, random):
    unit = random.uniform(0, 1, (wells, len(size)))
    if layout == "in two clusters":
        unit = 0.15 * unit + random.uniform(0, 0.85, (2, len(size)))[np.arange(wells) % 2]
    elif layout == "in one patch":
        unit = 0.25 * unit + random.uniform(0, 0.75, len(size))
    elif layout == "along a line":
        unit[:, 1:] = 0.02 * unit[:, 1:] + random.uniform(0, 0.98)
    return unit * size


def synthetic_trial(truth, dimension, wells, layout, trial):
    """Each method's interval on the probability, and whether `assess` holds the true P5, P50,
    P95."""
    field, shaped = truths(dimension)[truth]
    grid = ib.Grid(SHAPES[dimension], SHAPES[dimension])
    flow = ib.Darcy(grid, head=HEADS)
    points = placed(layout, wells, grid.size, np.random.default_rng(trial))
    latent = field.sample(points, 1, seed=trial)[0]
    values, given = shaped(latent), field.condition(points, latent)
    if np.array_equal(values, latent):
        outflows = ib.simulate(flow, given, {"q": OUTFLOW}, 20_000, seed=10**6 + trial).samples("q")
    else:
        fields = np.exp(shaped(given.sample(grid, 4000, seed=10**6 + trial)))
        outflows = np.array([flow.solve(each).outflow("xmax") for each in fields])
    goals = {"leak": np.quantile(outflows, 1 - PROBABILITY) < OUTFLOW, "outflow": OUTFLOW}

    study = ib.assess(flow, points, values, goals, seed=trial, progress=False)
    leak, levels = study["leak"], [0.05, 0.5, 0.95]
    quantiles, true = study["outflow"].quantile(levels), np.quantile(outflows, levels)
    run = ib.simulate(flow, study.field, goals, 20_000, seed=trial)
    bars = ib.bound(run["leak"], kl=0.0)

    fit = ib.fit(points, values, ib.SquaredExponential)
    nominal = fit.field.condition(points, values)
    others = [each.condition(points, values) for each in fit.subsets(10, int(0.8 * wells), trial)]
    budget = ib.relative_entropy(others, nominal, grid).max()
    paper = ib.bound(ib.simulate(flow, nominal, goals, 5000, seed=trial)["leak"], kl=budget)
    intervals = [(each.lower, each.upper) for each in (leak, bars, paper)]
    return intervals, (quantiles.lower <= true) & (true <= quantiles.upper)


def spe10_trial(path, shape, job):
    """The band from P5's lower end to P95's upper, over the true outflow; and the nominal band."""
    layer, draw = job
    with np.load(path) as file:
        permeability = file["kx"][:, :, layer - 1].T.astype(float)
    fine = ib.Grid(permeability.shape, SPE10_SIZE)
    truth = ib.Darcy(fine, head=HEADS).solve(permeability).outflow("xmax")
    cells = np.random.default_rng([layer, draw]).choice(fine.cells, 100, replace=False)
    flow = ib.Darcy(ib.Grid(shape, SPE10_SIZE), head=HEADS)
    logs = np.log(permeability.ravel()[cells])
    study = ib.assess(flow, fine.centres[cells], logs, {"q": OUTFLOW}, seed=draw, progress=False)
    band = study["q"].quantile([0.05, 0.95])
    return np.array([[band.lower[0], band.upper[1]], band.nominal]) / truth


def synthetic(pool, cases, trials):
    methods = "".join(f"{name:>16}" for name in ("assess", "Monte Carlo", "paper"))
    print(f"Coverage and median width, over {trials} trials each")
    print(f"{'truth':30}{'dim':>4}{'wells':>6}{'':16}{methods}   assess holds P5, P50, P95")
    for case in cases:
        intervals, held = zip(
            *pool.map(partial(synthetic_trial, *case), range(trials), 1), strict=True
        )
        lower, upper = np.transpose(intervals, (2, 1, 0))
        covered = np.mean((lower <= PROBABILITY) & (upper >= PROBABILITY), axis=1)
        cells = "".join(
            f"{c:10.1%}{w:6.2f}"
            for c, w in zip(covered, np.median(upper - lower, axis=1), strict=True)
        )
        shares = " ".join(f"{share:4.0%}" for share in np.mean(held, axis=0))
        print(f"{case[0]:30}{case[1]:4}{case[2]:6} {case[3]:15}{cells}   {shares}", flush=True)


def spe10(pool, options):
    layers = range(1 if options.odd else 2, 86, 2 * options.every)
    jobs = [(layer, draw) for layer in layers for draw in range(2, 2 + options.draws)]
    bands = np.array(pool.map(partial(spe10_trial, options.path, options.cells), jobs, 1))
    tarbert = np.array([layer <= 35 for layer, _ in jobs])
    print("How often the band holds the true outflow, and its median ratio of top to bottom")
    print(f"{'':12}{'trials':>7}{'assess':>16}{'nominal alone':>16}")
    for name, chosen in (("Tarbert", tarbert), ("Upper Ness", ~tarbert), ("all", tarbert | True)):
        lower, upper = bands[chosen].T
        pairs = zip(
            np.mean((lower <= 1) & (upper >= 1), axis=1),
            np.median(upper / lower, axis=1),
            strict=True,
        )
        print(f"{name:12}{chosen.sum():7}" + "".join(f"{c:10.0%}{r:6.1f}" for c, r in pairs))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["matern", "sweep", "clusters", "spe10"])
    parser.add_argument("path", nargs="?", help="SPE10 model 2, as an .npz file that holds kx")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--cells", type=int, nargs=2, default=(44, 20), help="of the SPE10 model")
    parser.add_argument("--draws", type=int, default=3, help="sets of wells on each layer")
    parser.add_argument("--every", type=int, default=1, help="take only every so many layers")
    parser.add_argument("--odd", action="store_true", help="the layers used to develop the method")
    options = parser.parse_args()
    # Nothing is timed here, so the trials may use every core.
    with multiprocessing.Pool(len(timing.CORES), os.sched_setaffinity, (0, timing.CORES)) as pool:
        if options.job == "spe10":
            spe10(pool, options)
        elif options.job == "matern":
            synthetic(pool, [("Matern 1.5", 2, 80, "")], options.trials or 400)
        elif options.job == "clusters":
            layouts = ("in two clusters", "in one patch", "along a line")
            cases = [
                (truth, 2, 20, each)
                for truth in ("Matern 1.5", "nested spherical (outside)")
                for each in layouts
            ]
            synthetic(pool, cases, options.trials or 100)
        else:
            cases = [("Matern 1.5", 2, wells) for wells in (15, 40, 200)]
            cases += [
                ("Matern 1.5", dimension, wells) for dimension in (1, 3) for wells in (15, 80)
            ]
            cases += [(truth, 2, 80) for truth in list(truths(2))[1:]]
            synthetic(pool, [(*case, "") for case in cases], options.trials or 100)


if __name__ == "__main__":
    main()
