import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import infobound as ib
from analysis_cases import (
    ISHIGAMI_INPUTS,
    OUTFLOW,
    aquifer,
    ishigami,
    ishigami_shares,
    log_mean,
    normals,
    within,
)
from helpers import python
from infobound import analysis
from infobound.analysis.uncertain import VaryingField


def test_sobol_indices_of_the_ishigami_function():
    alone, second, joint = ishigami_shares()
    found = analysis.sobol(ishigami, ISHIGAMI_INPUTS, 2**15, seed=1)
    assert found.names == ("x1", "x2", "x3")
    np.testing.assert_allclose(found.first_order, [alone, second, 0], atol=3e-3)
    np.testing.assert_allclose(found.total, [alone + joint, second, joint], atol=3e-3)
    assert found["x2"]["total"].value == found.total[1]
    assert found.evaluations == 5 * 2**15


def test_sobol_indices_of_the_g_function():
    a = np.array([0, 1, 4.5, 9, 99, 99])
    parts = 1 / (3 * (1 + a) ** 2)
    variance = np.prod(1 + parts) - 1
    found = analysis.sobol(
        lambda x: np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1),
        {name: stats.uniform() for name in "fedcba"},
        2**14,
        seed=2,
    )
    np.testing.assert_allclose(found.first_order, parts / variance, atol=3e-3)
    np.testing.assert_allclose(
        found.total, parts / (1 + parts) * (variance + 1) / variance, atol=3e-3
    )


def test_the_errors_of_sobol_indices_cover_the_truth():
    alone, second, joint = ishigami_shares()
    trials = [analysis.sobol(ishigami, ISHIGAMI_INPUTS, 300, seed) for seed in range(60)]
    assert (
        np.mean([abs(t.first_order - [alone, second, 0]) < 2 * t.first_order_error for t in trials])
        > 0.93
    )
    assert (
        np.mean([abs(t.total - [alone + joint, second, joint]) < 2 * t.total_error for t in trials])
        > 0.93
    )


@given(st.floats(-1e6, 1e6), st.floats(-150, 150), st.integers(0, 99))
def test_indices_ignore_the_goals_units(offset, power, seed):
    plain = analysis.sobol(ishigami, ISHIGAMI_INPUTS, 64, seed)
    moved = analysis.sobol(lambda x: (ishigami(x) + offset) * 10**power, ISHIGAMI_INPUTS, 64, seed)
    np.testing.assert_allclose(moved.first_order, plain.first_order, atol=1e-8)


def exact_shapley(slopes, covariance):
    def explained(chosen):
        across = (covariance @ slopes)[chosen]
        return across @ np.linalg.solve(covariance[np.ix_(chosen, chosen)], across) if chosen else 0

    effects = np.zeros(len(slopes))
    for order in map(list, itertools.permutations(range(len(slopes)))):
        effects[order] += np.diff([explained(order[:k]) for k in range(len(order) + 1)])
    return effects / effects.sum()


def test_shapley_effects_of_a_linear_gaussian_model():
    slopes, scales = np.array([1, -2, 0.5, 0]), np.array([1, 0.5, 3, 2])
    correlation = np.array(
        [[1, 0.6, -0.3, 0.7], [0.6, 1, 0, 0.4], [-0.3, 0, 1, 0], [0.7, 0.4, 0, 1]]
    )
    covariance = correlation * np.outer(scales, scales)
    marginals = {name: stats.norm(5, each) for name, each in zip("abcd", scales, strict=True)}
    for inputs, matrix in [
        (stats.multivariate_normal([5] * 4, covariance), covariance),
        (analysis.Correlated(marginals, correlation), covariance),
        (marginals, np.diag(scales**2)),
    ]:
        found = analysis.shapley(lambda x: x @ slopes, inputs, 2**15, seed=1)
        assert within(found.effects, exact_shapley(slopes, matrix), found.effects_error + 1e-12)
        assert found.effects_error.max() < 0.01
        assert found.effects.sum() == pytest.approx(1)


def test_shapley_effects_split_an_interaction_evenly():
    alone, second, joint = ishigami_shares()
    found = analysis.shapley(ishigami, ISHIGAMI_INPUTS, 2**15, seed=1)
    assert within(found.effects, [alone + joint / 2, second, joint / 2], found.effects_error)


def test_correlations_of_a_linear_model():
    slopes = np.array([2.0, -1.0, 0.0])
    pearson = slopes / np.linalg.norm(slopes)
    trials = [analysis.correlations(lambda x: x @ slopes, normals(3), 2000, s) for s in range(40)]
    for kind, truth in (("pearson", pearson), ("spearman", 6 / np.pi * np.arcsin(pearson / 2))):
        values, errors = (
            np.array([getattr(t, kind + end) for t in trials]) for end in ("", "_error")
        )
        assert within(values.mean(axis=0), truth, errors.mean(axis=0) / 40**0.5 + 2e-4)
        np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.4)
    assert trials[0].partial_rank[0] > 0.95 > -0.85 > trials[0].partial_rank[1]
    assert abs(trials[0].partial_rank[2]) < 4 * trials[0].partial_rank_error[2] < 0.12


def gaussian_delta(correlation):
    x, y = np.linspace(-7, 7, 281)[:, None], np.linspace(-8, 8, 3201)
    gap = np.abs(
        stats.norm.pdf(y, correlation * x, math.sqrt(1 - correlation**2)) - stats.norm.pdf(y)
    )
    return integrate.trapezoid(integrate.trapezoid(gap, y) * stats.norm.pdf(x[:, 0]), x[:, 0]) / 2


def test_delta_of_a_linear_gaussian_model_however_it_is_transformed():
    slopes = np.array([3.0, 1.0, 0.5, 0.0])
    truth = [gaussian_delta(each) for each in slopes / np.linalg.norm(slopes)]
    found = analysis.delta(lambda x: np.exp(x @ slopes), normals(4), 40_000, seed=1)
    assert within(found.delta, truth, found.delta_error)
    assert found.delta_error.max() < 0.01


def test_the_error_of_delta_allows_for_the_size_of_its_bins():
    found = analysis.delta(lambda x: x[:, 0], normals(2), 10_000, seed=1)
    assert within(found.delta, [1, 0], found.delta_error)


def test_delta_of_an_event_and_a_discrete_input():
    inputs = {"coin": stats.bernoulli(0.5), "other": stats.norm()}
    found = analysis.delta(lambda x: x[:, 0] > 0.5, inputs, 4000, seed=1)
    np.testing.assert_allclose(found.delta, [0.5, 0], atol=0.03)


def test_a_fields_parameters_and_its_noise():
    """The mean logarithm is mean + sqrt(variance) * a Gaussian, so its indices are known."""
    grid, field = ib.Grid((6, 5)), ib.Field(ib.Exponential(1.0, 3.0))
    laws = {"mean": stats.norm(0, 0.5), "variance": stats.uniform(0.5, 2)}
    unit, root = field.covariance_matrix(grid).mean(), laws["variance"].expect(np.sqrt)
    parts = np.array([0.25, 0, unit * root**2, unit * (1.5 - root**2)]) / (0.25 + 1.5 * unit)
    model = ib.Simulator(log_mean, grid, vectorised=True)
    found = analysis.sobol(model, analysis.UncertainField(field, laws), 4096, seed=1)
    assert found.names == ("mean", "variance", "field noise")
    assert within(found.first_order, parts[:3], found.first_order_error)
    assert within(found.total, [parts[0], parts[3], parts[2] + parts[3]], found.total_error)


@pytest.mark.parametrize("method", ["sobol", "shapley", "delta", "correlations"])
def test_every_index_runs_on_a_flow_with_a_random_head(method):
    flow = ib.Darcy(ib.Grid((8, 6)), head={"xmin": stats.uniform(1, 9), "xmax": 0.0})
    field = analysis.UncertainField(
        ib.Field(ib.Exponential(0.1, 2.0)), {"length": stats.uniform(1, 2)}
    )
    found = getattr(analysis, method)(flow, field, 512, seed=1, goal=OUTFLOW)
    head, length, noise = (next(iter(found[name].values())).value for name in found.names)
    assert found.names[:2] == ("head.xmin", "length")
    assert head > 0.5 > max(abs(length), noise)
    assert "head.xmin" in repr(found)


@pytest.mark.parametrize(("shape", "error"), [((7, 6), 1e-8), ((16, 15), 0.03)])
@pytest.mark.parametrize("conditioned", [False, True])
def test_an_uncertain_field_has_each_parameter_values_own_law(shape, error, conditioned):
    grid = ib.Grid(shape)
    field = ib.Field(ib.Exponential(1.0, 2.0) + ib.Matern(0.5, 4.0), mean=1.0, nugget=0.3)
    if conditioned:
        field = field.condition([[1.2, 3.3], [5.0, 0.7], [9.0, 2.0]], [0.0, 2.0, 1.5], error=0.05)
    values = {"length_1": 3.0, "variance_2": 0.8, "nugget": 0.1, "mean": 0.5}
    laws = dict.fromkeys(values, stats.uniform(0.05, 4))
    source = VaryingField(analysis.UncertainField(field, laws), grid, 1)
    noise = np.vstack([np.zeros(source.noise), np.eye(source.noise)])
    logs = source.logs(np.tile(list(values.values()), (len(noise), 1)), noise)
    truth, factor = field.with_parameters(values), logs[1:] - logs[0]
    np.testing.assert_allclose(logs[0], truth.mean_at(grid).ravel(), atol=1e-9)
    np.testing.assert_allclose(factor.T @ factor, truth.covariance_matrix(grid), atol=error)


def test_modes_as_inputs():
    grid, field = ib.Grid((12, 10)), ib.Field(ib.Exponential(1.0, 5.0))
    modes = analysis.KarhunenLoeve(field, grid, 3)
    shares = modes.modes.mean(axis=(1, 2)) ** 2 / field.covariance_matrix(grid).mean()
    found = analysis.sobol(ib.Simulator(log_mean, grid, vectorised=True), modes, 2048, seed=1)
    assert within(found.total, [*shares, 1 - shares.sum()], found.total_error + 1e-9)


METHODS = {
    "sobol": {},
    "shapley": {},
    "delta": {},
    "correlations": {},
    "quasi_random": {},
    "importance": {"above": 3},
    "multilevel": {"levels": [analysis.Level(lambda x: x[:, 0], 0.1)]},
    "gaussian_process": {},
    "polynomial_chaos": {},
    "active_subspace": {},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: np.where(x[:, 0] > 0, np.nan, 1.0), r"the model gave NaN for z0 = \d.*, z1 = "),
        (lambda x: np.where(x[:, 0] > 0, np.inf, 1.0), "gave inf"),
        (lambda x: x, r"returned shape \(\d+, 2\), but 1 value"),
        (lambda x: x[0] * x[1], r"returned shape \(2,\) for \d+ samples"),
        (lambda x: 1.0, r"returned shape \(\)"),
        (lambda x: None, "returned None"),
    ],
)
def test_a_faulty_model_gets_a_clear_error(method, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(analysis, method)(model, normals(2), 400, 1, **METHODS[method])


def test_outputs_are_picked_by_goals_and_a_model_may_spoil_its_inputs():
    def spoiling(x):
        found = {"sum": x[:, 0] + 2 * x[:, 1], "first": x[:, 0].copy()}
        x[:] = np.nan
        return found

    found = analysis.sobol(
        spoiling, normals(2), 1024, 1, goal=ib.Output("sum") - ib.Output("first")
    )
    np.testing.assert_allclose(found.total, [0, 1], atol=0.02)
    single = analysis.sobol(ib.Simulator(lambda x: 2 * x[1]), normals(2), 1024, 1)
    np.testing.assert_allclose(single.total, found.total, atol=1e-9)


FIELD = ib.Field(ib.Exponential(1.0, 2.0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.sobol(ishigami, {"x": 3.0}, 64), "not a SciPy distribution"),
        (lambda: analysis.sobol(ishigami, [stats.norm()], 64), "must map names"),
        (lambda: analysis.sobol(lambda x: x[:, 0] * 0, normals(2), 64), "in every sample"),
        (lambda: analysis.sobol(ishigami, ISHIGAMI_INPUTS, 2**40), "at most"),
        (lambda: analysis.sobol(aquifer(4, 4), FIELD, 64), "needs a goal"),
        (lambda: analysis.sobol(aquifer(4, 4), normals(2), 64, goal=OUTFLOW), "takes a Field"),
        (lambda: analysis.sobol(log_mean, FIELD, 64), "needs its grid"),
        (lambda: analysis.sobol(ishigami, ISHIGAMI_INPUTS, 64, goal=OUTFLOW), "from Output"),
        (
            lambda: analysis.sobol(
                sum, stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]]), 64
            ),
            "use shapley",
        ),
        (lambda: analysis.Correlated(normals(2), [[1, 1], [1, 1]]), "not positive definite"),
        (lambda: analysis.Correlated(normals(2), [[2, 1], [1, 2]]), "ones on its diagonal"),
        (lambda: analysis.UncertainField(FIELD, {"range": stats.uniform()}), "unknown parameter"),
        (lambda: analysis.UncertainField(FIELD, {"length": stats.norm(5)}), "can be negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.slow
def test_it_loads_on_first_use_and_sobol_needs_no_extra():
    printed = python("""
        import sys
        sys.modules.update(dict.fromkeys(["arviz", "emcee", "sklearn", "matplotlib"]))
        import infobound as ib
        assert "infobound.analysis" not in sys.modules
        from scipy import stats
        inputs = {"a": stats.norm(), "b": stats.norm()}
        print(ib.analysis.sobol(lambda x: x[:, 1], inputs, 256, seed=1).total.round(1))
        try:
            ib.analysis.calibrate(lambda x: x, inputs, [0, 0], noise=1)
        except ImportError as error:
            print(error)
    """).stdout
    assert "[0. 1.]" in printed
    assert 'pip install ".[analysis]"' in printed


@pytest.mark.slow
@pytest.mark.parametrize("strongest", [0.95, 0.99])
def test_the_error_of_delta_covers_the_truth(strongest):
    slopes = np.array([strongest, 0.0, math.sqrt(1 - strongest**2)])
    trials = [analysis.delta(lambda x: x @ slopes, normals(3), 1000, seed) for seed in range(40)]
    truth = [gaussian_delta(each) for each in slopes]
    assert np.mean([abs(t.delta - truth) < 2 * t.delta_error for t in trials], axis=0).min() >= 0.87


@pytest.mark.parametrize("method", ["sobol", "shapley", "delta", "correlations"])
def test_an_input_that_hardly_varies_is_noted(method):
    inputs = {"a": stats.norm(), "b": stats.bernoulli(1e-4)}
    assert "b seldom leaves" in repr(
        getattr(analysis, method)(lambda x: x @ [1, 100], inputs, 512, 1)
    )


def test_inputs_in_scipys_other_forms():
    found = analysis.sobol(
        lambda x: x.sum(axis=1), stats.multivariate_normal([0, 0], np.diag([1, 2])), 1024, 1
    )
    np.testing.assert_allclose(found.total, [1 / 3, 2 / 3], atol=0.01)
    if hasattr(stats, "truncate"):
        inputs = {"a": stats.truncate(stats.Normal(), 0, 3)}
        mean = analysis.quasi_random(lambda x: x[:, 0], inputs, 1024, 1).mean
        assert mean == pytest.approx(stats.truncnorm(0, 3).mean(), abs=2e-3)
