"""How much would a little more data change the model? Figs 6 and 9 of Hall and Katsoulakis.

Three nominal fields are each fitted to a random 70% of a 220-cell slice. Each gets alternatives
fitted to random enlargements to 80%. The ones with the largest, least, mean and median relative
entropy then bound the goals, and are sampled directly.
"""

import argparse
import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import infobound as ib
from spe10_slice import CELLS, SAMPLES, goals_for, problem, slice_from

CHOSEN = ("least", "median", "mean", "largest")


def experiment(flow, log_k, refits, seed):
    """The fit, every alternative's budget, and for the chosen ones the bounds and direct means."""
    grid = flow.grid
    rows = np.random.default_rng(seed).choice(CELLS, CELLS * 7 // 10, replace=False)
    fit = ib.fit(grid.centres[rows], log_k[rows], ib.SquaredExponential)
    started = time.perf_counter()
    others = fit.enlargements(refits, CELLS * 8 // 10, grid.centres, log_k, seed)
    budgets = ib.relative_entropy(others, fit.field, grid)
    print(f"\n{refits:,} refits and their budgets took {time.perf_counter() - started:.1f} s.")

    targets = budgets.min(), np.median(budgets), budgets.mean(), budgets.max()
    chosen = [int(np.argmin(np.abs(budgets - target))) for target in targets]
    goals = goals_for(flow, fit.field, seed)
    bounds = ib.bound(
        ib.simulate(flow, fit.field, goals, SAMPLES, seed=seed + 1), kl=budgets[chosen]
    )
    runs = [ib.simulate(flow, others[k], goals, SAMPLES, seed=seed + 1) for k in chosen]
    print(", ".join(f"{name} kl {budgets[k]:.3g}" for name, k in zip(CHOSEN, chosen, strict=True)))
    return (
        rows,
        budgets,
        bounds,
        {name: np.array([run[name].mean for run in runs]) for name in goals},
    )


def figure_6(x, log_k, results):
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    left.plot(x, log_k, color="0.5", linewidth=1, label="whole slice")
    left.plot(x[results[0][0]], log_k[results[0][0]], "o", markersize=3, label="the first 70%")
    left.set(xlabel="position (m)", ylabel="log permeability (mD)", title="(a) the data")
    everything = np.concatenate([budgets for _, budgets, _, _ in results])
    edges = np.geomspace(everything.min(), everything.max(), 70)
    for k, (_, budgets, _, _) in enumerate(results):
        right.hist(budgets, edges, alpha=0.5, label=f"nominal field {k + 1}")
    right.set(
        xscale="log", xlabel="relative entropy", ylabel="alternatives", title="(b) the budgets"
    )
    left.legend()
    right.legend()
    return figure


def figure_9(results):
    figure, axes = plt.subplots(3, 3, figsize=(11, 8), layout="constrained", sharex=True)
    for k, (row, (_, _, bounds, direct)) in enumerate(zip(axes, results, strict=True)):
        for ax, (name, bound) in zip(row, bounds.items(), strict=True):
            top = min(bound.support[1], max(1.0, 1.5 * direct[name].max()))
            heights = np.minimum(bound.upper, top) - bound.lower
            ax.bar(
                CHOSEN, heights, 0.6, bound.lower, color=("C0", 0.3), edgecolor="C0", label="bound"
            )
            ax.axhline(bound.nominal, color="0.3", linestyle="--", linewidth=1, label="nominal")
            ax.plot(CHOSEN, direct[name], "o", color="C3", label="alternative, sampled directly")
            ax.set(
                title=name + " (no upper limit)" * bool(np.isinf(bound.upper).all()), ylim=(0, top)
            )
        row[0].set_ylabel(f"nominal field {k + 1}")
    axes[-1, 1].set_xlabel("the alternative with this relative entropy")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", nargs="?", type=Path, help="layer 1 of SPE10: 220 rows of 60 values"
    )
    parser.add_argument("--refits", type=int, default=100_000, help="for each nominal field")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to save the figures")
    options = parser.parse_args()
    flow = problem()
    _, log_k = slice_from(options.path, flow.grid)
    results = [experiment(flow, log_k, options.refits, seed) for seed in (1, 2, 3)]
    inside = np.array(
        [
            (bound.lower <= direct[name]) & (direct[name] <= bound.upper)
            for _, _, bounds, direct in results
            for name, bound in bounds.items()
        ]
    )
    print(f"\n{inside.sum()} of {inside.size} directly sampled values lie inside their bounds.")
    figure_6(flow.grid.centres[:, 0], log_k, results).savefig(
        options.folder / "figure_6.png", dpi=120
    )
    figure_9(results).savefig(options.folder / "figure_9.png", dpi=120)
    return 0 if inside.all() else 1


if __name__ == "__main__":
    sys.exit(main())
