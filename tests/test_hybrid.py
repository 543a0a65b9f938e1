import numpy as np
import pytest
from scipy import stats

import infobound as ib
from helpers import column
from infobound.fields.block_means import nested_sampler

FIELD = ib.Field(ib.Exponential(1.0, 0.03), mean=0.2, nugget=0.1)


def test_doubting_one_input_is_tighter_and_few_inner_draws_err_wide():
    rng = np.random.default_rng(0)
    outputs = rng.standard_normal((40_000, 1)) + 3 * rng.standard_normal((40_000, 64))
    for inner in (1, 4, 64):
        found = ib.bound(ib.Nested(outputs[:, :inner]), 0.1).estimate[1]
        assert found == pytest.approx(np.sqrt(0.2 * (1 + 9 / inner)), rel=0.04)


def test_a_hybrid_probability_holds_its_exact_bound_and_quantiles_are_refused():
    rng = np.random.default_rng(1)
    b = ib.bound(ib.Nested(rng.standard_normal((5000, 1)) + rng.standard_normal((5000, 50))), 0.1)
    exact, found = ib.bound(stats.uniform(), 0.1), b.probability(above=0)
    assert (
        exact.lower - 0.04
        < found.lower
        < exact.lower
        < exact.upper
        < found.upper
        < exact.upper + 0.04
    )
    with pytest.raises(ValueError, match="does not determine a quantile"):
        b.quantile(0.9)


@pytest.mark.parametrize(("shape", "blocks"), [((23,), 4), ((7, 6), (3, 2)), ((3, 4, 5), 2)])
@pytest.mark.parametrize(
    "covariance", [ib.Exponential(1.0, 3.0), ib.SquaredExponential(1.0, 300.0)]
)
def test_nested_samples_share_block_means_and_keep_the_law(shape, blocks, covariance):
    field, doubted = ib.Field(covariance, mean=0.5), ib.BlockMeans(ib.Grid(shape), blocks)
    sampler = nested_sampler(field, field.sampler(doubted.grid), doubted, 5)
    factor = (sampler.transform(np.eye(sampler.dimension)) - 0.5).reshape(sampler.dimension, -1)
    np.testing.assert_allclose(factor.T @ factor, field.covariance_matrix(doubted.grid), atol=1e-9)
    means = (sampler.sample(20, seed=1).reshape(20, -1) @ doubted.averaging().T).reshape(4, 5, -1)
    assert np.ptp(means, axis=1).max() < 1e-4 < np.ptp(means, axis=0).min()


def test_the_budget_is_that_of_the_block_means():
    doubted = ib.BlockMeans(ib.Grid((9, 8), size=(0.2, 0.1)), (2, 3))
    other, averaging = FIELD.with_parameters({"mean": 0.4, "length": 0.05}), doubted.averaging()
    q, p = (averaging @ f.covariance_matrix(doubted.grid) @ averaging.T for f in (other, FIELD))
    shift, inverse = np.full(6, 0.2), np.linalg.inv(p)
    expected = (
        np.trace(inverse @ q) - np.linalg.slogdet(inverse @ q)[1] + shift @ inverse @ shift - 6
    )
    assert ib.relative_entropy(other, FIELD, doubted) == pytest.approx(expected / 2, rel=1e-10)


def test_a_native_hybrid_bound_holds_a_shifted_mean_and_beats_the_field_bound():
    flow = column(128, 2)
    goals, doubted = {"high": ib.Head(1.0) > 2}, ib.BlockMeans(flow.grid, 1)
    hybrid = ib.simulate(flow, FIELD, goals, 10_000, seed=1, doubted=doubted, inner=24)
    plain = ib.simulate(flow, FIELD, goals, 200_000, seed=2)
    assert hybrid["high"].mean == pytest.approx(plain["high"].mean, abs=0.015)
    assert hybrid == ib.simulate(
        flow, FIELD, goals, 10_000, 1, doubted=doubted, inner=24, threads=3
    )

    other = FIELD.with_parameters({"mean": 0.1})
    budget = ib.relative_entropy(other, FIELD, doubted)
    tight = ib.bound(hybrid["high"], budget)
    loose = ib.bound(plain["high"], ib.relative_entropy(other, FIELD, flow.grid))
    truth = ib.simulate(flow, other, goals, 200_000, seed=3)["high"].mean
    assert loose.estimate[0] < tight.estimate[0] < truth < tight.estimate[1] < loose.estimate[1]
    assert hybrid.worst_field("high", tight).mean() < 0.15
    with pytest.raises(ValueError, match="does not determine"):
        tight.quantile(0.5)
