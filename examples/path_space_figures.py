"""Redraws Figs 1 to 5 and I.1 of Birrell, Katsoulakis and Rey-Bellet.

The paper's text gives no axis ranges, so these are chosen to show each curve's features.
"""

import argparse
import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from infobound.paths import examples
from infobound.paths.examples.hitting import HittingLaw

PUT = {"strike": 1, "exercise_level": 0.5, "spot": 2}


def band(ax, x, bounds, label, other=None, other_label=None):
    lower, nominal, upper = np.transpose([(b.lower, b.nominal, b.upper) for b in bounds])
    ax.fill_between(x, lower, upper, alpha=0.3, label=label)
    ax.plot(x, nominal, "k:", label="baseline")
    if other:
        ax.plot(x, [(b.lower, b.upper) for b in other], "C3--")[0].set_label(other_label)
    ax.legend()


def hitting(left, right):
    times = np.linspace(0.1, 8, 60)
    tight, plain = (
        [examples.hitting_time_cdf(1, 2, 0.2, t, plain=p) for t in times] for p in (False, True)
    )
    band(left, times, tight, "entropy up to the hit", plain, "entropy up to the horizon")
    left.set(xlabel="horizon", ylabel="probability of a hit by then")
    law, etas = HittingLaw.of(1, 2), np.geomspace(0.1, 20, 100)
    for time in (1, 2, 4):
        inside, outside = law.log_by(time, 0.02), law.log_after(time) + 0.02 * time
        right.plot(etas, etas * np.logaddexp(inside + 1 / etas, outside), label=f"horizon {time}")
    right.set(xscale="log", xlabel="1 / c", ylabel="K(c) / c, whose least is the upper bound")
    right.legend()


def nonreversible(ax):
    sizes = np.linspace(0, 3, 30)
    tight, plain = (
        [examples.nonreversible_invariant_mean(2, c, method=m) for c in sizes]
        for m in ("log_sobolev", "plain")
    )
    band(ax, sizes, tight, "penalty by state", plain, "greatest penalty")
    ax.set(xlabel="amplitude", ylabel="long-run mean of |X|²")


def control(ax):
    gains, unit = np.geomspace(0.5, 10, 12), np.eye(2)
    bounds = [
        examples.lq_control(
            [[2, 0.1], [0.1, -1]], [[k], [0]], unit, [[1]], unit, 0 * unit, 0.5, 0.5
        )
        for k in gains
    ]
    band(ax, gains, bounds, "bound")
    ax.set(xlabel="strength of the control", ylabel="discounted cost", yscale="log")


def queue(left, right):
    waits, ratio = np.linspace(0, 3, 400), 0.05
    left.plot(waits, np.exp(-waits), label="exponential")
    left.plot(waits, (np.exp(-waits) - np.exp(-waits / ratio)) / (1 - ratio), label="two stages")
    left.set(xlabel="wait, in baseline means", ylabel="density")
    left.legend()
    ratios = np.linspace(0.002, 0.2, 24)
    pairs = np.array([(low, high) for high in ratios for low in ratios if low <= high])
    errors = [math.log(examples.queue_hypoexponential(1, 1, *pair).upper - 1) for pair in pairs]
    right.figure.colorbar(
        right.tricontourf(*pairs.T, errors, 12), label="log of the relative error"
    )
    right.set(xlabel="least ratio", ylabel="greatest ratio")


def vasicek(left, right):
    noises, volatilities = np.linspace(0.2, 7.9, 18), np.geomspace(3.1, 10, 18)
    bounds = [examples.vasicek_put(1.25, 4, **PUT, reversion=2, rate_volatility=x) for x in noises]
    band(left, noises, bounds, "bound")
    left.set(xlabel="volatility of the rate", ylabel="value of the put")
    bounds = [
        examples.vasicek_put(1, x, **PUT, reversion=2, rate_volatility=6) for x in volatilities
    ]
    band(right, volatilities, bounds, "bound")
    right.set(xlabel="volatility of the asset")


def bounded_rate(left, right):
    times = np.geomspace(0.01, 5, 12)
    for ax, example, title in (
        (left, examples.bounded_rate_put, "baseline rate r"),
        (right, examples.bounded_rate_put_optimised, "best baseline rate"),
    ):
        bounds = [example(2, 3, **PUT, rate_excess=0.3, drop_time=t) for t in times]
        ax.plot(times, [b.lower for b in bounds], label="lower bound")
        ax.plot(times, [b.details["comparison"] for b in bounds], "k--")[0].set_label("comparison")
        ax.set(xscale="log", xlabel="time of the drop", ylabel="value of the put", title=title)
        ax.legend()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(), help="where to save the figures")
    folder = parser.parse_args().folder
    figures = {
        "1": hitting,
        "2": nonreversible,
        "3": control,
        "4": queue,
        "5": vasicek,
        "I1": bounded_rate,
    }
    for name, draw in figures.items():
        panels = draw.__code__.co_argcount
        figure, axes = plt.subplots(
            1, panels, figsize=(5 * panels, 3.6), layout="constrained", squeeze=False
        )
        draw(*axes[0])
        figure.savefig(folder / f"figure_{name}.png")
        print(f"Saved {folder / f'figure_{name}.png'}")


if __name__ == "__main__":
    main()
