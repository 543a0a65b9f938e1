"""From sparse permeability data to guaranteed bounds: Figs 7 and 8 of Hall and Katsoulakis.

The nominal field is fitted to a random half of a 220-cell slice, and sampled once. Alternatives
are fitted to nested subsets of 10% to 100%. Each one's relative entropy from the nominal field
bounds three goals, and sampling it directly shows where it really lies.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import infobound as ib

CELLS, CELL_SIZE, COLUMN = 220, 3.048, 5
PERCENTAGES = range(10, 101, 10)
NOMINAL_PERCENTAGE = 50
SAMPLES = 400_000


def read_slice(path):
    """The sixth column of a text matrix with 220 rows, such as a layer of SPE10."""
    try:
        layer = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path} as a matrix of numbers separated by spaces: {error}")
    if len(layer) != CELLS or layer.shape[1] <= COLUMN:
        sys.exit(f"{path} has shape {layer.shape}; it needs {CELLS} rows and at least 6 columns")
    permeability = layer[:, COLUMN]
    if len(bad := np.flatnonzero(~(np.isfinite(permeability) & (permeability > 0)))):
        sys.exit(f"row {bad[0] + 1} of {path} has {permeability[bad[0]]}; it must be positive")
    return np.log(permeability)


def slice_from(path, grid):
    """A title, and the slice's log-permeability."""
    if path:
        return f"Column {COLUMN + 1} of the layer", read_slice(path)
    print("No data file was given, so this run uses a synthetic slice.\n")
    truth = ib.Field(ib.Matern(2.5, 14.0), mean=2.0, nugget=0.15)
    return "A synthetic slice", truth.sample(grid, 1, seed=0)[0]


def problem():
    grid = ib.Grid((CELLS,), size=(CELLS * CELL_SIZE,))
    return ib.Darcy(grid, head={"xmin": 0.0}, inflow={"xmax": 1.0}, source=1.0, coarsen=2)


def goals_for(flow, nominal, seed):
    u = ib.Head(flow.grid.size)
    pilot = ib.simulate(flow, nominal, {"u": u}, SAMPLES, seed=seed)["u"]
    m, s = pilot.mean, pilot.variance**0.5
    return {"P(u > m)": u > m, "P(|u - m| < s)": u.between(m - s, m + s), "mean of u / m": u / m}


def experiment(flow, log_k, seed):
    """The budgets, and for each goal its bound and the alternatives' directly sampled means."""
    grid, order = flow.grid, np.random.default_rng(seed).permutation(CELLS)
    subsets = {percentage: order[: CELLS * percentage // 100] for percentage in PERCENTAGES}
    fits = {p: ib.fit(grid.centres[s], log_k[s], ib.SquaredExponential) for p, s in subsets.items()}
    nominal = fits[NOMINAL_PERCENTAGE].field
    print(fits[NOMINAL_PERCENTAGE])

    goals = goals_for(flow, nominal, seed)
    budgets = [ib.relative_entropy(fit.field, nominal, grid) for fit in fits.values()]
    bounds = ib.bound(ib.simulate(flow, nominal, goals, SAMPLES, seed=seed + 1), kl=budgets)
    runs = [ib.simulate(flow, f.field, goals, SAMPLES, seed=seed + 1) for f in fits.values()]
    return (
        budgets,
        bounds,
        {name: np.array([run[name].mean for run in runs]) for name in goals},
        order,
    )


def report(budgets, bounds, direct):
    print("\nu is the head at the right end; m and s are its nominal mean and deviation.")
    print(f"Bounds hold at 95% confidence, from {SAMPLES:,} samples of the nominal field.\n")
    print(" " * 14 + "".join(f"{name:>24}" for name in bounds))
    print(f"{'data':>5}{'kl':>9}" + f"{'lower':>10}{'direct':>7}{'upper':>7}" * len(bounds))
    for i, percentage in enumerate(PERCENTAGES):
        cells = (
            f"{b.lower[i]:10.3f}{direct[name][i]:7.3f}{b.upper[i]:7.3f}"
            for name, b in bounds.items()
        )
        print(f"{percentage:4}%{budgets[i]:9.2f}" + "".join(cells))
    inside = np.array(
        [(b.lower <= direct[name]) & (direct[name] <= b.upper) for name, b in bounds.items()]
    )
    print(f"\n{inside.sum()} of {inside.size} directly sampled values lie inside their bounds.")
    print(f"The {NOMINAL_PERCENTAGE}% row is the nominal run itself. A large kl bounds nothing.")
    print("u / m has a log-normal tail, so its mean has no finite upper bound.")
    return inside.all()


def draw(grid, log_k, used, budgets, bounds, direct, title):
    figure, axes = plt.subplot_mosaic(
        [["data", "data", "kl"], list(bounds)], figsize=(11, 6.5), layout="constrained"
    )
    x = grid.centres[:, 0]
    axes["data"].plot(x, log_k, color="0.6", linewidth=1, label="whole slice")
    axes["data"].plot(x[used], log_k[used], "o", markersize=3, label="the nominal field's half")
    axes["data"].set(xlabel="position (m)", ylabel="log permeability (mD)", title=title)
    axes["data"].legend()
    axes["kl"].plot(PERCENTAGES, budgets, "o-")
    axes["kl"].set(yscale="symlog", ylim=(0, None), title="budget (relative entropy)")
    for name, bound in bounds.items():
        panel, ceiling = axes[name], 1.4 * max(direct[name].max(), bound.nominal)
        top = min(bound.support[1], max(ceiling, 1.0) if bound.support[1] > 1 else 1.0)
        panel.bar(
            PERCENTAGES,
            np.minimum(bound.upper, top) - bound.lower,
            6,
            bound.lower,
            color=("C0", 0.3),
            edgecolor="C0",
            label="guaranteed bound",
        )
        panel.axhline(bound.nominal, color="0.3", linestyle="--", linewidth=1, label="nominal")
        panel.plot(
            PERCENTAGES, direct[name], "o", color="C3", label="alternative, sampled directly"
        )
        panel.set(
            title=name + " (no upper limit)" * bool(np.isinf(bound.upper).all()), ylim=(0, top)
        )
    for name in ("kl", *bounds):
        axes[name].set_xlabel("data used for the alternative (%)")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", nargs="?", type=Path, help="layer 1 of SPE10: 220 rows of 60 values"
    )
    parser.add_argument(
        "--plot", type=Path, default=Path("spe10_slice.png"), help="where to save it"
    )
    parser.add_argument("--seed", type=int, default=1, help="decides the subsets and the samples")
    options = parser.parse_args()

    flow = problem()
    title, log_k = slice_from(options.path, flow.grid)
    budgets, bounds, direct, order = experiment(flow, log_k, options.seed)
    all_inside = report(budgets, bounds, direct)
    used = order[: CELLS * NOMINAL_PERCENTAGE // 100]
    draw(flow.grid, log_k, used, budgets, bounds, direct, title).savefig(options.plot, dpi=120)
    print(f"The plot is in {options.plot}.")
    return 0 if all_inside else 1


if __name__ == "__main__":
    sys.exit(main())
