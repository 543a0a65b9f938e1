import numpy as np
import pytest
from scipy import optimize, stats

import infobound as ib
from helpers import REFERENCE, field_of


def log_likelihood(field, points, values):
    law = stats.multivariate_normal(
        np.full(len(values), field.mean), field.covariance_matrix(points)
    )
    return law.logpdf(values)


def wells(seed, n=60):
    points = np.random.default_rng(seed).uniform(0, 100, (n, 2))
    return points, ib.Field(ib.Exponential(2.0, 15.0), 1.0, 0.2).sample(points, 1, seed)[0]


@pytest.mark.parametrize("case", REFERENCE["slice_fit"]["cases"])
def test_reference_fits_to_the_spe10_slice(case, data):
    values = np.log(np.loadtxt(data / "spe10/kx_layer01.txt")[:, case["i"] - 1])
    expected = field_of(case["model"])
    fit = ib.fit((np.arange(220)[:, None] + 0.5) * 3.048, values, type(expected.covariance))
    assert fit.log_likelihood == pytest.approx(
        case["log_likelihood"], abs=REFERENCE["slice_fit"]["atol"]
    )
    assert fit.field.covariance.length == pytest.approx(expected.covariance.length, rel=1e-3)
    assert fit.field.nugget == pytest.approx(expected.nugget, rel=1e-3, abs=1e-12)


@pytest.mark.parametrize("family", [ib.Exponential, ib.SquaredExponential, ib.Matern])
@pytest.mark.parametrize("seed", range(3))
def test_no_restart_of_a_general_optimiser_does_better(family, seed):
    points, values = wells(seed, 40)
    fit = ib.fit(points, values, family)
    assert fit.log_likelihood == pytest.approx(log_likelihood(fit.field, points, values), abs=1e-8)

    def loss(x):
        field = ib.Field(family(np.exp(x[0]), np.exp(x[1])), x[2], np.exp(x[3]))
        return -log_likelihood(field, points, values)

    limits = [(-5, 5), (-1, 7), (-9, 9), (-10, 3)]
    best = min(
        optimize.minimize(loss, [0, start, 0, -1], bounds=limits).fun for start in (1, 2.5, 4)
    )
    assert fit.log_likelihood >= -best - 1e-6


def test_units_and_offsets_change_nothing_else():
    points, values = wells(5)
    plain = ib.fit(points, values, ib.Matern, smoothness=0.8)
    moved = ib.fit(1000 * points + 5e6, 0.01 * values - 30, ib.Matern, smoothness=0.8)
    assert moved.field.covariance.smoothness == 0.8
    assert moved.field.covariance.length == pytest.approx(
        1000 * plain.field.covariance.length, rel=1e-4
    )
    assert moved.log_likelihood == pytest.approx(plain.log_likelihood + 60 * np.log(100))


def test_a_parameter_that_the_data_do_not_decide_is_reported():
    fit = ib.fit(np.arange(40.0), (-1.0) ** np.arange(40), ib.Exponential)
    assert "no spatial correlation" in str(fit)


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        ([0, 1, 2, 3], [1, np.nan, 2, 3], "1 NaN value, at position 1"),
        ([0, 1, 2, 3], [1, 2, -np.inf, 3], "1 infinite value, at position 2"),
        ([0, 1, 2, 3], [1, 2, 3], "one value for each point"),
        ([0, 1], [1, 2], "at least 4"),
        ([0, 1, 2, 3], [1, 1, 1, 1], "values are equal"),
        ([1, 1, 1, 1], [1, 2, 3, 4], "points coincide"),
        ([0, 1, 1, 3], [1, 2, 2, 4], "duplicate rows"),
    ],
)
def test_bad_data_name_their_cause(points, values, message):
    with pytest.raises(ValueError, match=message):
        ib.fit(points, values, ib.Exponential)
