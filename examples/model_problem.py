"""Sensitivity and bounds for the model problem: Figs 4, 5 and 10 of Hall and Katsoulakis.

The paper measures its budgets on 65 points, although the solver sees 1024 cells. That short cut is
not a bound, so it is drawn beside the valid budgets. The paper's length s is sqrt(2) times ours.
"""

import argparse
import itertools
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import infobound as ib

SAMPLES = 200_000
GRID = ib.Grid((1024,), size=(1.0,))
SHORT_CUT = np.linspace(0, 1, 65)
FLOW = ib.Darcy(GRID, head={"xmin": 0.0}, inflow={"xmax": 1.0}, source=1.0, coarsen=16)
U = ib.Head((1.0,))
GOALS = {"g1": U > 1.2, "g2": U.between(0.25, 0.75), "g3": U.clip(high=3)}
STEPS = {"length": np.linspace(0.015, 0.055, 5) / 2**0.5, "nugget": np.linspace(0.055, 0.095, 5)}


def field(s=0.005, nugget=0.045):
    return ib.Field(ib.SquaredExponential(4.0, s / 2**0.5), mean=0.8, nugget=nugget)


def sampled_means(parameter):
    fields = [field().with_parameters({parameter: value}) for value in STEPS[parameter]]
    runs = [ib.simulate(FLOW, each, GOALS, SAMPLES, seed=1) for each in fields]
    return {name: np.array([run[name].mean for run in runs]) for name in GOALS}


def figure_4():
    figure, axes = plt.subplots(3, 3, figsize=(10, 7.5), sharey=True, layout="constrained")
    for ax, (s, nugget) in zip(
        axes.flat, itertools.product((0.005, 0.045, 0.085), repeat=2), strict=True
    ):
        ib.plot.screening(ib.screening(field(s, nugget), np.linspace(0, 1, 1025)), ax)
        ax.set_title(f"s = {s}, nugget = {nugget}")
        ax.label_outer()
    figure.suptitle("Fig 4, corrected: the screening index")
    return figure


def figure_5(run, direct):
    layout = [[f"{parameter} {name}" for name in GOALS] + [parameter] for parameter in STEPS]
    figure, axes = plt.subplot_mosaic(layout, figsize=(15, 7.5), layout="constrained")
    for (parameter, values), name in itertools.product(STEPS.items(), GOALS):
        ax, nominal = axes[f"{parameter} {name}"], field().parameters[parameter]
        valid, published = (
            ib.sensitivity(run[name], field(), where, parameter, values)
            for where in (GRID, SHORT_CUT)
        )
        difference = (direct[parameter][name] - run[name].mean) * nominal / (values - nominal)
        ax.fill_between(
            values, valid.lower, valid.upper, alpha=0.25, label="valid bound (1024 cells)"
        )
        lines = ax.plot(values, np.transpose(published.estimate), "--", color="C1")
        lines[0].set_label("published short cut (65 points; not a bound)")
        ax.plot(values, difference, "o", color="C3", label="finite difference, sampled directly")
        ax.set(xlabel=parameter, title=f"{name}: change per relative step")
        ax.locator_params(nbins=5)
        inside = (valid.lower <= difference) & (difference <= valid.upper)
        print(f"{name} by {parameter}: valid bounds hold {inside.sum()} of {len(inside)}")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)

    values = np.linspace(0.005, 0.095, 10)
    for key, where, title in [
        ("length", GRID, "valid budgets"),
        ("nugget", SHORT_CUT, "short cut"),
    ]:
        landscape = ib.landscape(field(), where, {"length": values / 2**0.5, "nugget": values})
        ib.plot.landscape(landscape, axes[key]).set_title(title)
    figure.suptitle("Fig 5: sensitivity bounds, and the relative-entropy landscape")
    return figure


def figure_10(tally, direct):
    figure, ax = plt.subplots(figsize=(9, 5.5), layout="constrained")
    budgets = np.geomspace(1e-3, 1e3, 200)
    ib.plot.budget(ib.bound(tally, budgets), ax)
    for inequality, label, colour in [
        ("bennett", "Bennett", "C2"),
        ("bennett-ab", "Bennett-(a, b)", "C4"),
    ]:
        moments = ib.Moments(tally.mean, tally.variance, inequality=inequality)
        found = ib.bound(moments, budgets, support=tally.support)
        ax.plot(budgets, np.transpose(found.estimate), color=colour, linewidth=1)[0].set_label(
            label
        )
    for where, style, label in [(GRID, "C3o", "valid budget"), (SHORT_CUT, "C1x", "short cut")]:
        kl = ib.landscape(field(), where, {"length": STEPS["length"]}).kl
        ax.plot(kl, direct["length"]["g3"], style, label=f"longer lengths, at the {label}")
    ax.set(title="Fig 10: the mean of g3 = min(u(1), 3)")
    ax.legend(loc="upper left")
    return figure


def show_failure(run):
    """The published steps happen to lie inside the short cut. A shorter length does not."""
    shorter = field(s=0.0025)
    truth = ib.simulate(FLOW, shorter, GOALS, SAMPLES, seed=1)["g2"].mean
    low, high = ib.bound(run["g2"], ib.relative_entropy(shorter, field(), SHORT_CUT)).estimate
    print(
        f"For s = 0.0025 the short cut puts g2 in [{low:.4f}, {high:.4f}], but it is {truth:.4f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="for the pictures")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    run = ib.simulate(FLOW, field(), GOALS, SAMPLES, seed=1)
    direct = {parameter: sampled_means(parameter) for parameter in STEPS}
    figures = {4: figure_4(), 5: figure_5(run, direct), 10: figure_10(run["g3"], direct)}
    show_failure(run)
    for number, figure in figures.items():
        figure.savefig(folder / f"figure_{number}.png", dpi=110)
    print(f"Figures 4, 5 and 10 are in {folder.resolve()}.")


if __name__ == "__main__":
    main()
