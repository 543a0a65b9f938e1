import numpy as np
import pytest
from scipy import linalg, optimize, stats

import infobound as ib
from helpers import REFERENCE, field_of
from infobound.fitting.search import plain_start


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
    ],
)
def test_bad_data_name_their_cause(points, values, message):
    with pytest.raises(ValueError, match=message):
        ib.fit(points, values, ib.Exponential)


def dense_log_likelihood(field, points, values, design=None):
    """The restricted one, as the density of orthonormal contrasts, if there is a design."""
    covariance, residual = field.covariance_matrix(points), values - field.mean_at(points)
    if design is not None:
        contrasts = linalg.null_space(design.T)
        covariance, residual = contrasts.T @ covariance @ contrasts, contrasts.T @ residual
    return stats.multivariate_normal(cov=covariance).logpdf(residual)


def anisotropic_wells(dimension, n=120):
    points = np.random.default_rng(dimension).uniform(0, 100, (n, dimension))
    covariance = ib.Matern(2.0, (40.0, 15.0, 10.0)[:dimension], angles=[30] * (dimension > 1))
    return points, ib.Field(covariance, lambda x: x[:, 0] / 50, 0.1).sample(points, 1, 3)[0]


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize(
    ("dimension", "family", "options"),
    [
        (1, ib.Exponential, {"trend": "quadratic"}),
        (2, ib.Spherical, {"anisotropy": "axes"}),
        (2, ib.Matern, {"anisotropy": True, "trend": "linear"}),
        (2, ib.Matern, {"smoothness": 0.9}),
        (2, ib.Matern, {"smoothness": 2.5, "fixed": {"nugget": 0.3}}),
        (2, ib.SquaredExponential, {"anisotropy": True, "fixed": {"angle_z": 20, "variance": 1}}),
        (2, ib.Exponential, {"fixed": {"length": 20, "nugget": 0}}),
        (2, (ib.Exponential, ib.SquaredExponential), {}),
        (3, ib.Matern, {"anisotropy": "rotated"}),
        (3, ib.Exponential, {"anisotropy": True, "trend": "linear"}),
    ],
)
def test_every_model_ends_at_a_maximum_of_the_true_likelihood(
    dimension, family, options, restricted
):
    points, values = anisotropic_wells(dimension)
    fit = ib.fit(points, values, family, restricted=restricted, **options)
    degree = ["constant", "linear", "quadratic"].index(options.get("trend", "constant"))
    design = np.column_stack([np.ones(len(points)), *(points**k for k in range(1, degree + 1))])

    def height(field):
        return dense_log_likelihood(field, points, values, design if restricted else None)

    assert fit.converged
    assert fit.log_likelihood == pytest.approx(height(fit.field), abs=1e-6)
    for name, value in fit.field.parameters.items():
        if name in options.get("fixed", {}):
            assert value == options["fixed"][name]
        elif name != "smoothness" and name not in fit.at_limit:
            for factor in (0.997, 1.003):
                nearby = fit.field.with_parameters({name: value * factor})
                assert height(nearby) < fit.log_likelihood + 1e-6


def test_the_trend_is_generalised_least_squares():
    points, values = anisotropic_wells(2)
    points += 3e6
    fit = ib.fit(points, values, ib.Exponential, trend="linear")
    design = np.column_stack([np.ones(len(points)), points - points.mean(axis=0)])
    weighted = np.linalg.solve(fit.field.covariance_matrix(points), design)
    expected = np.linalg.solve(design.T @ weighted, weighted.T @ values)
    assert [fit.parameters[k] for k in ("mean", "trend_x", "trend_y")] == pytest.approx(expected)
    assert fit.field.mean_at(points) == pytest.approx(design @ expected)


def test_a_fixed_mean_and_a_vertical_anisotropy():
    points, values = anisotropic_wells(3)
    fit = ib.fit(points, values, ib.Matern, anisotropy="vertical", fixed={"mean": 1.0})
    x, y, z = fit.field.covariance.length
    assert (fit.field.mean, x) == (1.0, y)
    assert z < x
    assert fit.log_likelihood == pytest.approx(dense_log_likelihood(fit.field, points, values))


def test_many_wells_recover_the_anisotropy_and_the_smoothness():
    points, values = anisotropic_wells(2, 400)
    fit = ib.fit(points, values, ib.Matern, anisotropy=True, trend="linear")
    lags = [np.array([20.0, -10, 10]), np.array([10.0, 15, 0])]
    found, true = fit.field.covariance, ib.Matern(1.0, (40.0, 15.0), angles=30)
    assert found.at_lags(lags) / found.variance == pytest.approx(true.at_lags(lags), abs=0.2)

    line = np.arange(200.0)
    values = ib.Field(ib.Matern(1.0, 6.0, 1.2)).sample(line, 1, 1)[0]
    free = ib.fit(line, values, ib.Matern, smoothness="fit", fixed={"nugget": 0})
    assert free.field.covariance.smoothness == pytest.approx(1.2, abs=0.3)
    assert (
        free.log_likelihood
        >= ib.fit(line, values, ib.Matern, smoothness=1.2, fixed={"nugget": 0}).log_likelihood
    )


def test_repeated_coordinates():
    points, values = wells(1, 40)
    plain = ib.fit(points, values, ib.Exponential)
    twice = ib.fit(np.vstack([points, points[:5]]), np.append(values, values[:5]), ib.Exponential)
    assert twice.field == plain.field
    assert "5 row(s) repeat" in str(twice)

    points, values = np.vstack([points, points[:5]]), np.append(values, values[:5] + 0.5)
    differing = ib.fit(points, values, ib.Exponential)
    assert differing.field.nugget > 0.01
    assert differing.log_likelihood == pytest.approx(
        log_likelihood(differing.field, points, values)
    )
    with pytest.raises(ValueError, match="leave the nugget free"):
        ib.fit(points, values, ib.Exponential, fixed={"nugget": 0})


def test_a_parameter_at_a_limit_is_named():
    fit = ib.fit(*wells(1), ib.Exponential, limits={"length": (1.0, 3.0)})
    assert fit.field.covariance.length == pytest.approx(3.0)
    assert "length" in fit.at_limit
    assert "length is at the search's upper limit" in str(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"lenght": 3}}, "unknown parameter 'lenght'"),
        ({"fixed": {"length": -3}}, "length must be positive"),
        ({"fixed": {"mean": 0}, "trend": "linear"}, "no trend"),
        ({"limits": {"length": (0, 5)}}, "must be positive"),
        ({"anisotropy": "vertical"}, "no vertical anisotropy"),
        ({"trend": "cubic"}, "unknown trend"),
        ({"smoothness": 2}, "has no smoothness"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        ib.fit(*wells(1), ib.Exponential, **options)


def test_points_on_a_line_show_no_anisotropy_and_no_trend_across_it():
    x, values = np.linspace(0, 100, 60), wells(1)[1]
    points = np.column_stack([x, 2 * x])
    with pytest.raises(ValueError, match="lie in a line"):
        ib.fit(points, values, ib.Exponential, anisotropy=True)
    assert "trend_y" not in ib.fit(points, values, ib.Exponential, trend="linear").parameters


@pytest.mark.slow
def test_borden(data):
    table = np.loadtxt(data / "wells/borden.csv", delimiter=",", skiprows=1)
    fit = ib.fit(table[:, 1:4], np.log(table[:, 4]), ib.Exponential, anisotropy="vertical")
    assert fit.count == 1188 - 36
    assert fit.log_likelihood == pytest.approx(log_likelihood(fit.field, fit.points, fit.values))
    assert fit.parameters["length_xy"] > 10 * fit.parameters["length_z"]


@pytest.mark.parametrize("family", [ib.Exponential, ib.Matern, ib.SquaredExponential, ib.Spherical])
@pytest.mark.parametrize("length", [0.05, 2.0, 60.0])
def test_the_short_cuts_for_many_wells_lose_no_height(family, length, monkeypatch):
    points = np.random.default_rng(1).uniform(0, 10, (261, 2))
    values = ib.Field(ib.Exponential(length, length), nugget=0.2).sample(points, 1, seed=1)[0]
    quick = ib.fit(points, values, family, threads=1)
    assert quick.converged
    assert quick.log_likelihood == pytest.approx(
        log_likelihood(quick.field, points, values), abs=1e-6
    )
    assert quick.parameters == ib.fit(points, values, family, threads=3).parameters
    for name in ("search._DEAR", "search._IN_TURN", "model._ALONE", "search._LIFTED"):
        monkeypatch.setattr(f"infobound.fitting.{name}", np.inf)
    assert quick.log_likelihood > ib.fit(points, values, family).log_likelihood - 1e-5


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("n", [15, 16, 17, 24, 49, 75])
def test_one_matrix_across_the_lanes_takes_the_steps_of_one_in_each(n, restricted):
    points, values = anisotropic_wells(2, n)
    model = ib.fit(
        points, values, (ib.Matern, ib.Spherical), trend="quadratic", restricted=restricted
    )._model
    starts = plain_start(model) + np.outer([0, -3, 1], np.isin(np.arange(15), [1, 2, 3, 8, 9, 10]))
    apart, alone = (model.climb(starts, 1, most_steps=2, alone=each) for each in (False, True))
    np.testing.assert_allclose(alone, apart, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("restricted", [False, True])
def test_a_field_far_longer_than_the_site_loses_no_height(restricted, monkeypatch):
    random = np.random.default_rng(3)
    points = random.uniform(0, 10, (160, 2))
    truth = ib.Field(ib.Exponential(300.0, 1000.0) + ib.Exponential(0.3, 0.2), nugget=0.05)
    values = np.linalg.cholesky(truth.covariance_matrix(points)) @ random.normal(size=160)
    quick = ib.fit(points, values, ib.Exponential, restricted=restricted)
    for name in ("_DEAR", "_IN_TURN"):
        monkeypatch.setattr(f"infobound.fitting.search.{name}", np.inf)
    slow = ib.fit(points, values, ib.Exponential, restricted=restricted)
    assert quick.log_likelihood > slow.log_likelihood - 1e-5


def test_a_climb_strides_along_the_ridge_of_long_lengths():
    points, values = wells(1, 400)
    fit = ib.fit(points, values, ib.Exponential)
    far = fit._model.slots(fit._maxima[:1]).copy()
    far[:, 1:4] += 4
    far[:, -1] = np.log1p(np.expm1(far[:, -1]) * np.exp(-4))
    found = fit._model.climb(far, 1, most_steps=20)
    assert found[0, 0, 0] == pytest.approx(fit.log_likelihood, abs=1e-6)
