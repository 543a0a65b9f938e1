import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import infobound as ib
from analysis_cases import (
    ISHIGAMI_INPUTS,
    OUTFLOW,
    agrees,
    aquifer,
    ishigami,
    normals,
    within,
)
from infobound import analysis
from infobound.analysis import Level

FIELD = ib.Field(ib.Exponential(0.7, 8.0), mean=0.2)


def test_a_polynomial_of_any_inputs_is_recovered_exactly():
    inputs = {"a": stats.gamma(3), "b": stats.binom(2, 0.4), "c": stats.uniform(1e3, 1)}

    def model(x):
        return x[:, 0] ** 2 * x[:, 1] - 40 * (x[:, 2] - 1e3) ** 3

    surrogate = analysis.polynomial_chaos(model, inputs, 300, 1)
    rows = np.array([[2.5, 2, 1000.1], [0.3, 0, 1000.9]])
    np.testing.assert_allclose(surrogate.predict(rows), model(rows), atol=1e-6)
    assert surrogate.error.value < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gaussian_process", "polynomial_chaos"])
def test_a_surrogate_states_its_error_and_serves_as_a_level(kind):
    surrogate = getattr(analysis, kind)(ishigami, ISHIGAMI_INPUTS, 200, 1)
    rows = np.random.default_rng(0).uniform(-np.pi, np.pi, (4000, 3))
    error = np.sqrt(np.mean((surrogate.predict(rows) - ishigami(rows)) ** 2))
    assert surrogate.error.value / 4 < error < min(4 * surrogate.error.value, 1)
    found = analysis.multilevel(ishigami, ISHIGAMI_INPUTS, 400, 2, levels=[surrogate])
    assert within(found.mean, 3.5, found.standard_error)
    assert found.standard_error < 3.72 / 20 / 3


@pytest.mark.slow
def test_a_gaussian_process_does_not_take_a_wave_for_noise():
    for seed in range(2, 7):
        assert analysis.gaussian_process(ishigami, ISHIGAMI_INPUTS, 200, seed).error.value < 1.5


def test_a_wrong_surrogate_leaves_no_bias_and_is_no_model():
    surrogate = analysis.polynomial_chaos(
        lambda x: 2 * ishigami(x) + 9, ISHIGAMI_INPUTS, 100, 1, degree=4
    )
    found = analysis.multilevel(ishigami, ISHIGAMI_INPUTS, 4000, 2, levels=[surrogate])
    assert within(found.mean, 3.5, found.standard_error)
    with pytest.raises(TypeError, match="belongs in the levels"):
        analysis.sobol(surrogate, ISHIGAMI_INPUTS, 64)
    with pytest.raises(ValueError, match="other inputs"):
        analysis.multilevel(ishigami, normals(3), 400, levels=[surrogate])


@pytest.mark.parametrize("kind", ["gaussian_process", "polynomial_chaos", "active_subspace"])
def test_a_surrogate_learns_the_gap_between_two_fidelities(kind):
    def rough(x):
        return np.sin(40 * x[:, 0] * x[:, 1])

    def model(x):
        return rough(x) + 0.3 * x[:, 0]

    alone = getattr(analysis, kind)(model, normals(2), 60, 1)
    gap = getattr(analysis, kind)(model, normals(2), 60, 1, low=Level(rough, 0.05))
    assert gap.error.value < 0.01 < 0.3 < alone.error.value
    assert gap.cost == pytest.approx(0.051)


def test_the_active_subspace_of_a_ridge_function():
    direction = np.array([3, -2, 1, 0, 0, 0.5]) / np.sqrt(14.25)
    found = analysis.active_subspace(lambda x: np.sin(x @ direction), normals(6), 4000, 1)
    np.testing.assert_allclose(found.directions[0], direction, atol=1e-4)
    assert within(found.eigenvalues[0], (1 + np.exp(-2)) / 2, found.eigenvalues_error[0])
    assert found.dimension == 1
    assert found.error.value < 0.02


@pytest.mark.parametrize(
    "kind",
    ["gaussian_process", "polynomial_chaos", "active_subspace", "truncation", "reduced_flow"],
)
def test_every_surrogate_of_a_flow_serves_as_a_level(kind):
    flow = ib.Darcy(ib.Grid((16, 12)), head={"xmin": stats.uniform(1, 0.5), "xmax": 0.0})
    options = {} if kind == "reduced_flow" else {"modes": 6}
    made = getattr(analysis, kind)(flow, FIELD, 150, 1, goal=OUTFLOW, **options)
    surrogate = pickle.loads(pickle.dumps(made))
    assert surrogate.correlation > 0.9
    assert "held-out error" in repr(surrogate)
    fields = np.exp(FIELD.sample(flow.grid, 30, 5))
    truth = [flow.solve(each, {"head.xmin": 1.2}).outflow("xmax") for each in fields]
    assert np.corrcoef(surrogate.predict(fields, np.full((30, 1), 1.2)), truth)[0, 1] > 0.9
    # On another field its modes are not independent normals, so they must come from true draws.
    for field in (FIELD, replace(FIELD, mean=0.5)):
        found = analysis.multilevel(
            flow, field, 600, 2, goal=OUTFLOW, levels=[Level(surrogate, 0.03)]
        )
        assert found.method == "mlblue"
        assert agrees(found, ib.simulate(flow, field, {"g": OUTFLOW}, 30_000, 3)["g"])


def test_a_truncation_with_every_mode_is_exact():
    flow = aquifer(4, 4)
    assert analysis.truncation(flow, FIELD, 40, 1, goal=OUTFLOW, modes=16).error.value < 1e-9
    coarse = analysis.truncation(
        flow, FIELD, 40, 1, goal=OUTFLOW, modes=4, low=replace(flow, coarsen=2)
    )
    assert 1e-3 < coarse.error.value < 0.3


@pytest.mark.parametrize(
    "goal",
    [
        OUTFLOW,
        ib.Head((1.3, 2.2)),
        ib.Drawdown("W"),
        ib.MaxHead(),
        ib.Function(lambda h: h.sum(axis=(1, 2)), ib.Heads()),
    ],
)
def test_a_reduced_flow_converges_to_the_full_one(goal):
    flow = ib.Darcy(
        ib.Grid((5, 4)),
        head={"xmin": stats.uniform(11, 1), "xmax": 10.0},
        recharge=0.2,
        wells={"W": ib.Well((2.2, 1.9), 0.3, 0.01)},
    )
    few, all_ = (
        analysis.reduced_flow(flow, FIELD, 80, 1, goal=goal, basis=k).error.value for k in (3, 30)
    )
    assert all_ < 1e-7 < few


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.truncation(ishigami, ISHIGAMI_INPUTS, 50), "needs a field"),
        (lambda: analysis.reduced_flow(ishigami, ISHIGAMI_INPUTS, 50), "needs a Darcy"),
        (lambda: analysis.active_subspace(ishigami, normals(30), 50), "need n >= 248"),
        (lambda: analysis.active_subspace(ishigami, {"a": stats.poisson(3)}, 50), "discrete"),
        (lambda: analysis.gaussian_process(ishigami, ISHIGAMI_INPUTS, 10**5), "at most 4,000"),
        (
            lambda: analysis.polynomial_chaos(ishigami, ISHIGAMI_INPUTS, 50, low=ishigami),
            "cost is unknown",
        ),
        (
            lambda: analysis.polynomial_chaos(ishigami, ISHIGAMI_INPUTS, 50).predict([[1, 2]]),
            "give a row",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
