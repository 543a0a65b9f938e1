"""Bounds from an array against Newton's method in NumPy, which gives only the estimate."""

import timing  # isort: skip

import sys

import numpy as np

import infobound as ib

KL = 0.2


def newton(values):
    """The largest mean within KL."""
    top = values.max()
    gaps = values - top
    tilt, work = (2 * KL / gaps.var()) ** 0.5, np.empty_like(gaps)
    while True:
        np.exp(np.multiply(gaps, tilt, out=work), out=work)
        mass = work.sum()
        first = np.multiply(work, gaps, out=work).sum() / mass
        variance = work @ gaps / mass - first**2
        change = (KL - tilt * first + np.log(mass / len(gaps))) / (tilt * variance)
        if abs(change) < 1e-9 * tilt:
            return top + first
        tilt += np.clip(change, -tilt / 2, tilt)


def race(label, values, support):
    def ours():
        return ib.bound(values, KL, support=support, threads=1).estimate

    def theirs():
        return -newton(-values), newton(values)

    if not np.allclose(ours(), theirs(), rtol=1e-7, atol=0):
        sys.exit(f"the estimates disagree: {ours()} against {theirs()}")
    entrants = {"infobound": timing.repeated(ours), "NumPy Newton": timing.repeated(theirs)}
    timing.report(f"{label}, {len(values):.0e}", timing.unit_costs(entrants))


def main():
    rng = np.random.default_rng(0)
    # Freeing one large block makes the allocator keep later ones, which spares NumPy page faults.
    np.ones(3 * 10**6)
    timing.heading("law, values")
    for n in (100, 10**4, 10**5, 10**6, 10**7, 10**8):
        race("Beta(2, 5)", rng.beta(2, 5, n), (0, 1))
    race("log-normal", rng.lognormal(0, 1, 3 * 10**5), (0, None))
    race("Poisson", rng.poisson(4, 3 * 10**5) * 1.0, (0, None))

    values, budgets = rng.beta(2, 5, 10**7), np.linspace(0.01, 5, 100)
    costs = timing.unit_costs(
        {
            "one": timing.repeated(lambda: ib.bound(values, KL, support=(0, 1), threads=1)),
            "hundred": timing.repeated(
                lambda: ib.bound(values, budgets, support=(0, 1), threads=1)
            ),
            "tally": timing.repeated(lambda: ib.Tally().update(values)),
        }
    )
    print(f"100 budgets on 1e7 values cost {costs['hundred'] / costs['one']:.2f} times one")
    print(f"Tally.update takes {1e9 * costs['tally'] / len(values):.1f} ns per value")


if __name__ == "__main__":
    main()
