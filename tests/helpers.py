"""Reference values and independent calculations that several test files share."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from scipy import optimize, special

import infobound as ib

ROOT = Path(__file__).parents[1]
REFERENCE = json.loads((ROOT / "tests/reference/random-pde.json").read_text())


def field_of(model):
    family, *smoothness = model["kind"].split()
    covariance = getattr(ib, family)(model["variance"], model["length"], *map(float, smoothness))
    return ib.Field(covariance, mean=model["mean"], nugget=model["nugget"])


def column(cells=1024, coarsen=16):
    """The model problem of Hall and Katsoulakis."""
    grid = ib.Grid((cells,), size=(1.0,))
    return ib.Darcy(grid, head={"xmin": 0.0}, inflow={"xmax": 1.0}, source=1.0, coarsen=coarsen)


def worst_mean(values, kl, weights=None):
    """The largest mean within kl of a discrete law, from the root of the tilt's own divergence."""
    top, scale = values.max(), values.std()
    x = (values - top) / scale
    log_prior = np.log(np.ones(len(x)) if weights is None else weights)
    log_prior -= special.logsumexp(log_prior)

    def tilted(log_tilt):
        logs = log_prior + np.exp(log_tilt) * x
        return np.exp(logs - special.logsumexp(logs))

    def excess(log_tilt):
        q = tilted(log_tilt)
        return np.sum(special.xlogy(q, q) - q * log_prior) - kl

    return top + scale * (tilted(optimize.brentq(excess, -15, 80, xtol=1e-13)) @ x)


def worst_means(values, kl, weights=None):
    return -worst_mean(-values, kl, weights), worst_mean(values, kl, weights)


def coin_bounds(p, kl):
    def excess(q):
        return special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) - kl

    return tuple(
        end if excess(end) <= 0 else optimize.brentq(excess, p, end, xtol=1e-300) for end in (0, 1)
    )


def python(code, *, check=True, **environment):
    """Runs code in a fresh interpreter, which can import this module."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **environment},
        cwd=ROOT / "tests",
        capture_output=True,
        text=True,
        check=check,
        timeout=300,
    )


def implied_covariance(sampler):
    """Exactly that of the map from normals, with no sampling."""
    factor = sampler.transform(np.eye(sampler.dimension)) - sampler.mean
    factor = factor.reshape(sampler.dimension, -1)
    return factor.T @ factor


def box_mesh(dimension, n, jitter=0.2):
    """The unit square or cube, as a scikit-fem mesh and as ours, with faces named as on a grid."""
    import skfem

    kind = skfem.MeshTri if dimension == 2 else skfem.MeshTet
    plain = kind.init_tensor(*[np.linspace(0, 1, n + 1)] * dimension)
    points = plain.p.copy()
    points += (points % 1 > 0) * np.random.default_rng(0).uniform(-jitter, jitter, points.shape) / n
    faces = {
        "xyz"[axis] + end: lambda x, axis=axis, at=at: x[:, axis] == at
        for axis in range(dimension)
        for at, end in enumerate(("min", "max"))
    }
    return kind(points, plain.t), ib.Mesh(points.T, plain.t.T, faces)
