"""Bootstrap refits, against a profile likelihood on LAPACK that SciPy maximises from the same
start."""

import timing  # isort: skip

import numpy as np
from scipy import linalg, optimize, spatial

import infobound as ib


def by_scipy(distances, values, start):
    """The variance and the mean are profiled out, and the gradient is exact."""
    ones, count = np.ones(len(values)), len(values)

    def deviance(logs):
        length, ratio = np.exp(logs)
        correlation = np.exp(-distances / length)
        factor = linalg.cholesky(
            correlation + ratio * np.eye(count), lower=True, check_finite=False
        )
        lower = linalg.lapack.dpotri(factor, lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        residuals = values - (inverse @ ones) @ values / inverse.sum()
        weights = inverse @ residuals
        squares = weights @ residuals
        pull = inverse - count / squares * np.outer(weights, weights)
        slopes = np.vdot(pull, correlation * distances) / length, ratio * np.trace(pull)
        return count * np.log(squares) + 2 * np.log(np.diag(factor)).sum(), np.array(slopes)

    return optimize.minimize(deviance, start, jac=True, method="L-BFGS-B", bounds=[(-12, 6)] * 2)


def entrants(wells):
    points = np.random.default_rng(0).uniform(0, 10, (wells, 2))
    values = ib.Field(ib.Exponential(1.5, 2.0), nugget=0.2).sample(points, 1, seed=1)[0]
    fit = ib.fit(points, values, ib.Exponential)
    covariance, distances = fit.field.covariance, spatial.distance.cdist(points, points)
    start = np.log([covariance.length, max(fit.field.nugget / covariance.variance, 0.01)])

    def theirs(n):
        for each in fit.field.sample(points, n, seed=1):
            by_scipy(distances, each, start)

    return {"infobound": lambda n: fit.bootstrap(n, 1, threads=1, progress=False), "SciPy": theirs}


def refits():
    timing.heading("one refit, by wells")
    for wells in (30, 70, 130, 300, 700):
        timing.report(str(wells), timing.unit_costs(entrants(wells), least=8, duration=1.0))


def variogram_by_scipy(points, values):
    distances = spatial.distance.pdist(points)
    bins = (distances * (24 / distances.max())).astype(int)
    return np.bincount(bins, spatial.distance.pdist(values[:, None], "sqeuclidean")) / (
        2 * np.bincount(bins).clip(1)
    )


def fits():
    """We search for the highest maximum, and the rival climbs one."""
    timing.heading("from nothing")
    for wells in (50, 200, 1000):
        points = np.random.default_rng(0).uniform(0, 10, (wells, 2))
        values = ib.Field(ib.Exponential(1.5, 2.0), nugget=0.2).sample(points, 1, seed=1)[0]
        timing.race(
            f"a fit to {wells} wells",
            lambda x=points, y=values: ib.fit(x, y, ib.Exponential, threads=1),
            SciPy=lambda x=points, y=values: by_scipy(spatial.distance.cdist(x, x), y, [0.0, -1.0]),
        )
        timing.race(
            f"a variogram of {wells} wells",
            lambda x=points, y=values: ib.variogram(x, y),
            SciPy=lambda x=points, y=values: variogram_by_scipy(x, y),
        )


if __name__ == "__main__":
    timing.run(refits, fits)
