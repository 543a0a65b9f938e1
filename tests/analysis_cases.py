"""Models with known answers, for the tests of `infobound.analysis`."""

import numpy as np
from scipy import stats

import infobound as ib

ISHIGAMI_INPUTS = {f"x{k}": stats.uniform(-np.pi, 2 * np.pi) for k in (1, 2, 3)}
OUTFLOW = ib.Outflow("xmax")


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def ishigami_shares():
    """Of the first input alone, the second alone, and the first with the third."""
    parts = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
    return parts / parts.sum()


def normals(count):
    return {f"z{k}": stats.norm() for k in range(count)}


def aquifer(*shape, **options):
    return ib.Darcy(ib.Grid(shape), head={"xmin": 1.0, "xmax": 0.0}, **options)


def log_mean(field):
    """As a Simulator's function: a goal that is exactly Gaussian."""
    return np.log(field).reshape(len(field), -1).mean(axis=1)


def within(found, truth, error, deviations=4):
    return np.all(np.abs(np.subtract(found, truth)) <= deviations * np.asarray(error))


def agrees(result, tally):
    """With a plain run."""
    error = np.hypot(result.standard_error, np.sqrt(tally.variance / tally.count))
    return within(result.mean, tally.mean, error)
