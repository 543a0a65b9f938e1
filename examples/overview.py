"""Draws the README's picture: one run of a nominal model bounds every model near it.

python examples/overview.py [FILE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import infobound as ib

GRID = ib.Grid((40, 24), size=(1000.0, 600.0))
FLOW = ib.Darcy(GRID, head={"xmin": 10.0, "xmax": 0.0})
FIELD = ib.Field(ib.Exponential(variance=1.0, length=200.0), mean=2.0)
GOALS = {"leak": ib.Outflow("xmax") > 70.0}
CHANGES = [
    *({"mean": mean} for mean in (1.6, 1.7, 1.8, 1.9, 2.1, 2.2, 2.3, 2.4)),
    *({"mean": mean, "variance": 1.03} for mean in (1.8, 2.0, 2.2)),
    *({"mean": mean, "length": 208.0} for mean in (1.9, 2.1)),
]


def leak(field, seed):
    return ib.simulate(FLOW, field, GOALS, 10_000, seed=seed)["leak"]


def main(file="overview.png"):
    nominal = leak(FIELD, seed=1)
    others = [FIELD.with_parameters(each) for each in CHANGES]
    budgets = ib.relative_entropy(others, FIELD, GRID)
    truths = np.array([leak(each, seed).mean for seed, each in enumerate(others, 2)])
    held = ib.bound(nominal, kl=budgets)
    inside = np.sum((held.lower <= truths) & (truths <= held.upper))
    print(f"{inside} of {len(others)} other models lie inside the bound")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.9), layout="constrained")
    log_k = FIELD.sample(GRID, 1, seed=3)[0]
    extent = (0, 1000, 0, 600)
    left.imshow(log_k.T, origin="lower", extent=extent, cmap="YlGnBu")
    heads = FLOW.solve(np.exp(log_k)).heads
    left.contour(heads.T, levels=np.arange(1, 10), extent=extent, colors="0.15", linewidths=0.7)
    left.set(title="Sample one model of an aquifer", xticks=[], yticks=[])
    left.set_xlabel("one draw of conductivity, with contours of head")

    curve = ib.bound(nominal, kl=np.linspace(0, np.sqrt(1.05 * budgets.max()), 60) ** 2)
    right.fill_between(curve.budget, curve.lower, curve.upper, color="#c6dbef", label="the bound")
    sampling = curve.lower[0], curve.upper[0]
    right.axhspan(*sampling, color="0.25", linewidth=0, label="Monte Carlo error bar")
    right.plot(budgets, truths, "o", color="C1", markersize=5, label="other models")
    right.set(
        title="Bound every model near it",
        xlabel="budget: relative entropy from the sampled model",
        ylabel="probability of a leak",
        xlim=(0, curve.budget[-1]),
        ylim=(0, 0.75),
    )
    right.legend(loc="upper left", frameon=False, fontsize=9)

    figure.savefig(file, dpi=110)
    # A palette keeps the file small.
    Image.open(file).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
