"""Bounds from an array against Newton's method in NumPy, which gives only the estimate."""

import timing  # isort: skip

import sys

import boost_histogram
import numpy as np
from scipy import integrate, optimize, special, stats

import infobound as ib
from peers import newton

KL = 0.2


def race(label, values, support):
    def ours():
        return ib.bound(values, KL, support=support, threads=1).estimate

    def theirs():
        return -newton(-values, KL), newton(values, KL)

    if not np.allclose(ours(), theirs(), rtol=1e-7, atol=0):
        sys.exit(f"the estimates disagree: {ours()} against {theirs()}")
    entrants = {"infobound": timing.repeated(ours), "NumPy Newton": timing.repeated(theirs)}
    timing.report(f"{label}, {len(values):.0e}", timing.unit_costs(entrants))


def means():
    rng = np.random.default_rng(0)
    # Freeing one large block makes the allocator keep later ones, which spares NumPy page faults.
    np.ones(3 * 10**6)
    timing.heading("law, values")
    for n in (100, 10**4, 10**5, 10**6, 10**7, 10**8):
        race("Beta(2, 5)", rng.beta(2, 5, n), (0, 1))
    race("log-normal", rng.lognormal(0, 1, 3 * 10**5), (0, None))
    race("Poisson", rng.poisson(4, 3 * 10**5) * 1.0, (0, None))

    values, budgets = rng.beta(2, 5, 10**7), np.linspace(0.01, 5, 100)
    timing.race("100 budgets, 1e+07", lambda: ib.bound(values, budgets, support=(0, 1), threads=1))


def by_quadrature(law, sign):
    def ratio(log_tilt):
        tilt = np.exp(log_tilt)
        nodes = integrate.fixed_quad(lambda x: law.pdf(x) * np.exp(sign * tilt * x), 0, 1, n=64)
        return (np.log(nodes[0]) + KL) / tilt

    return sign * optimize.minimize_scalar(ratio, (0, 1)).fun


def quantile_by_scipy(values):
    """The estimate alone, for the median."""
    level = optimize.brentq(
        lambda p: special.rel_entr([0.5, 0.5], [p, 1 - p]).sum() - KL, 1e-9, 0.5
    )
    return np.quantile(values, [level, 1 - level])


def others():
    timing.heading("other questions")
    law = stats.beta(2, 5)
    timing.race(
        "an exact law",
        lambda: ib.bound(law, KL),
        SciPy=lambda: [by_quadrature(law, sign) for sign in (-1, 1)],
    )
    for n in (1000, 3 * 10**6):
        values = np.random.default_rng(0).beta(2, 5, n)
        timing.race(
            f"a median, {n:,} values",
            lambda x=values: ib.bound(x, KL, threads=1).quantile(0.5),
            NumPy=lambda x=values: quantile_by_scipy(x),
        )
    random = np.random.default_rng(0)
    chunks = [("values", random.beta(2, 5, n)) for n in (1000, 10**4, 10**5, 3 * 10**6)]
    for kind, values in [*chunks, ("events", 1.0 * (random.random(10**6) < 0.1))]:
        timing.race(
            f"a tally, {len(values):,} {kind}",
            lambda x=values: ib.Tally().update(x),
            boost_histogram=lambda x=values: boost_histogram.Histogram(
                boost_histogram.axis.Regular(4096, 0, 1), storage=boost_histogram.storage.Mean()
            ).fill(x, sample=x),
        )
    inputs, goals = {"a": stats.norm(), "b": stats.uniform()}, {"g": ib.Output()}
    simulator = ib.Simulator(lambda x: np.tanh(x[:, 0] * x[:, 1]), vectorised=True)

    def by_numpy(n):
        random = np.random.default_rng(1)
        rows = np.column_stack([each.rvs(n, random_state=random) for each in inputs.values()])
        return [newton(sign * simulator.function(rows), KL) for sign in (-1, 1)]

    for n in (1000, 10**6):
        timing.race(
            f"a Python simulator and its bound, {n:,} samples",
            lambda n=n: ib.bound(ib.simulate(simulator, inputs, goals, n, 1, threads=1)["g"], KL),
            NumPy=lambda n=n: by_numpy(n),
        )


if __name__ == "__main__":
    timing.run(means, others)
