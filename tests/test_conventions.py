"""The conversions in docs/covariances.md, read from its tables and tried on the other libraries."""

import re

import gstools
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.gaussian_process import kernels

import infobound as ib
from helpers import ROOT

PAGE = (ROOT / "docs/covariances.md").read_text("utf-8")
VARIANCE, NUGGET, LENGTH = 1.7, 0.3, 2.5
RATIOS, ANGLES = np.array([1.0, 0.6, 0.3]), np.array([0.5, -0.8, 0.3])


def conversions(library):
    section = PAGE.split(f"## From {library}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| `(.*)` \| `(\w+\(v, .*)` \|$", section, re.M)


def evaluate(text, module, length, smoothness):
    symbols = {"v": VARIANCE, "s": length, "nu": smoothness, "sqrt": np.sqrt, "pi": np.pi}
    return eval(text, {**vars(module), **symbols})


def scattered(dimension):
    return np.random.default_rng(0).uniform(0, 3, (30, dimension))


def gstools_matrix(model, points):
    lags = (points[:, None] - points).reshape(-1, model.dim)
    return model.cov_spatial(lags.T).reshape(len(points), -1) + model.nugget * np.eye(len(points))


def test_the_tables_are_found():
    assert [len(conversions(each)) for each in ("GSTools", "scikit-learn")] == [4, 3]


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize(("theirs", "ours"), conversions("GSTools"))
def test_gstools(theirs, ours, dimension):
    points, ratios = scattered(dimension), RATIOS[:dimension]
    angles = ANGLES[: dimension * (dimension - 1) // 2]
    theirs = f"{theirs[:-1]}, dim={dimension}, nugget={NUGGET}"
    theirs += f", anis={ratios[1:].tolist()}, angles={angles.tolist()})"
    turns = re.findall(r"in [23]-D \| `angles=(.*?)`", PAGE)[dimension == 3]
    turns = eval(turns, {"a": angles, "degrees": np.degrees, "Rotation": Rotation})
    ours = f"{ours[:-1]}, angles={turns.tolist()})"
    for smoothness in (0.5, 0.8, 2.5):
        expected = gstools_matrix(evaluate(theirs, gstools, LENGTH, smoothness), points)
        field = ib.Field(evaluate(ours, ib, LENGTH * ratios, smoothness), nugget=NUGGET)
        np.testing.assert_allclose(field.covariance_matrix(points), expected, atol=1e-9)


def test_the_smoothest_matern_of_gstools():
    model, points = gstools.Matern(dim=2, var=VARIANCE, len_scale=LENGTH, nu=21), scattered(2)
    field = ib.Field(ib.SquaredExponential(VARIANCE, LENGTH * np.sqrt(2)))
    np.testing.assert_allclose(field.covariance_matrix(points), gstools_matrix(model, points))


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize(("theirs", "ours"), conversions("scikit-learn"))
def test_scikit_learn(theirs, ours, dimension):
    points = scattered(dimension)
    for length in (LENGTH, LENGTH * RATIOS[:dimension]):
        for smoothness in (0.8, 1.5, 2.5):
            kernel = evaluate(theirs, kernels, length, smoothness) + kernels.WhiteKernel(NUGGET)
            field = ib.Field(evaluate(ours, ib, length, smoothness), nugget=NUGGET)
            np.testing.assert_allclose(field.covariance_matrix(points), kernel(points), atol=1e-9)
