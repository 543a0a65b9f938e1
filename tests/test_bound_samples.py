import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import infobound as ib
from helpers import coin_bounds, worst_means
from infobound.bounds.binomial import least_hits

VALUES = np.random.default_rng(0).beta(2, 5, 2000)


def figures(b):
    return np.array([b.lower, b.estimate[0], b.estimate[1], b.upper])


@pytest.mark.parametrize("n", [50, 5000, 60_000])
@pytest.mark.parametrize(
    "law",
    [
        stats.norm(1e9),
        stats.lognorm(5),
        stats.cauchy(),
        stats.beta(5, 0.3),
        stats.poisson(3.0),
        stats.uniform(0, 1e-200),
    ],
)
def test_estimates_match_an_independent_solver(law, n):
    values = law.rvs(n, random_state=1).astype(float)
    scale = 1e200 if values.max() < 1e-100 else 1
    for kl in (1e-6, 0.1, 1.5):
        expected = np.divide(worst_means(values * scale, kl), scale)
        allowed = 1e-8 * (expected[1] - expected[0]) + np.spacing(np.abs(expected).max())
        np.testing.assert_allclose(ib.bound(values, kl).estimate, expected, rtol=0, atol=allowed)


def test_a_bound_near_the_end_of_many_decades_keeps_its_own_digits():
    values = 10 ** np.random.default_rng(1).uniform(-20, 0, 100_000)
    assert ib.bound(values, 3).estimate[0] == pytest.approx(
        worst_means(values, 3)[0], rel=1e-4, abs=0
    )


def test_tiny_budgets_follow_the_linearisation():
    b = ib.bound(VALUES, [1e-8, 1e-14, 1e-20])
    np.testing.assert_allclose(
        b.estimate[1] - b.nominal, np.sqrt(2 * b.budget * VALUES.var()), rtol=1e-4
    )
    np.testing.assert_allclose(b.estimate, b.linearised, rtol=1e-8)


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        pd.Series,
        lambda x: pd.Series(x, dtype="Float64"),
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(object),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x[::-1],
        lambda x: x[:, None],
        np.ma.masked_invalid,
    ],
)
def test_every_kind_of_array_gives_the_same_answer(form):
    values = np.round(100 * VALUES)
    expected = figures(ib.bound(values, 0.2, support=(0, 100)))
    np.testing.assert_allclose(
        figures(ib.bound(form(values), 0.2, support=(0, 100))), expected, rtol=1e-12
    )


def test_many_budgets_and_goals_go_in_one_call():
    budgets = np.array([[0.0, 0.1], [1.0, np.inf]])
    table = pd.DataFrame({"a": VALUES, "b": 2 * VALUES})
    both = ib.bound(table, budgets, support={"a": (0, 1), "b": (0, 2)})
    assert both["a"].upper.shape == (2, 2)
    for index, kl in np.ndenumerate(budgets):
        alone = figures(ib.bound(VALUES, kl, support=(0, 1)))
        assert np.array_equal(figures(both["a"][index]), alone)
        np.testing.assert_allclose(figures(both["b"][index]), 2 * alone, rtol=1e-12)
    assert ib.bound(table.to_numpy(), 0.1, axis=0)[1].estimate == ib.bound(2 * VALUES, 0.1).estimate
    assert ib.bound(table.to_numpy().T, 0.1, axis=1)[1].nominal == both["b"].nominal


@pytest.mark.parametrize("n", [3, 40, 3000])
@pytest.mark.parametrize("support", [(0, 1), (0, None), (-50, 1000)])
@pytest.mark.parametrize("name", ["kl", "chi_squared"])
def test_bounds_widen_with_the_budget_and_hold_the_estimate(n, support, name):
    b = ib.bound(
        np.random.default_rng(n).beta(2, 5, n),
        support=support,
        **{name: np.append(0, np.geomspace(1e-8, 50, 200))},
    )
    assert (b.lower[1:] <= b.lower[:-1]).all()
    assert (b.upper[1:] >= b.upper[:-1]).all()
    assert (b.lower <= b.estimate[0]).all()
    assert (b.upper >= b.estimate[1]).all()


def test_zero_and_infinite_budgets():
    none, everything = (ib.bound(VALUES, kl, support=(0, 1)) for kl in (0, np.inf))
    assert none.estimate == (none.nominal, none.nominal)
    assert none.nominal == pytest.approx(VALUES.mean(), rel=1e-14)
    assert 2 < (none.upper - none.nominal) / stats.sem(VALUES) < 7
    assert figures(everything).tolist() == [0, 0, 1, 1]


def test_a_budget_that_reaches_the_extreme_sample_gives_the_support():
    values = np.array([0.2, 0.2, 0.5, 0.6, 0.9])
    b = ib.bound(values, np.log(5 / 2) + np.array([-1e-6, 1e-6]), support=(0, 1))
    assert b.estimate[0].tolist() == pytest.approx([0.2, 0], abs=1e-6)
    assert ib.bound(values, np.log(5.001)).estimate == (-np.inf, np.inf)


def test_constant_and_single_values():
    constant = ib.bound(np.full(20_000, 0.4), 0.01, support=(0, 1))
    assert (constant.nominal, constant.estimate) == (0.4, (0, 1))
    assert 0.39 < constant.lower < 0.4 < constant.upper < 0.41
    single = ib.bound([0.4], 0.0, support=(0, 1))
    assert single.lower < 0.4 * 0.025
    assert single.upper > 1 - 0.6 * 0.025
    assert figures(ib.bound([2, 2], 5.0, support=(2, 2))).tolist() == [2] * 4


@pytest.mark.parametrize("hits", [0, 1, 30, 1000])
def test_events_use_clopper_pearson_limits(hits):
    flags = np.random.default_rng(0).permutation(1000) < hits
    low, high = stats.binomtest(hits, 1000).proportion_ci(0.9)
    expected = (
        coin_bounds(low, 0.05)[0] if low else 0,
        coin_bounds(high, 0.05)[1] if high < 1 else 1,
    )
    for b in (
        ib.bound(flags, 0.05, confidence=0.9),
        ib.bound(flags.tolist(), 0.05, confidence=0.9),
        ib.bound(flags + VALUES[:1000], 0.05, confidence=0.9).probability(above=1),
    ):
        assert (b.lower, b.upper) == pytest.approx(expected, rel=1e-7)
        if 0 < hits < 1000:
            assert b.estimate == pytest.approx(coin_bounds(hits / 1000, 0.05), abs=1e-12)
    as_floats = ib.bound(flags * 1.0, 0.05, support=(0, 1), confidence=0.9)
    assert expected[1] <= as_floats.upper + 1e-9 < expected[1] + 0.01


def test_threads_change_no_bit():
    values = np.random.default_rng(2).standard_normal(3_000_000)
    results = {
        figures(ib.bound(values, 0.3, support=(-9, 9), threads=t)).tobytes() for t in (1, 2, 5)
    }
    assert len(results) == 1


@pytest.mark.parametrize("order", [1.5, 2, 6])
def test_renyi_bounds_match_the_primal_problem(order):
    values = VALUES[:25]

    def spare(q):
        return 0.4 - np.log(np.mean((25 * np.abs(q)) ** order)) / (order - 1)

    constraints = [{"type": "ineq", "fun": spare}, {"type": "eq", "fun": lambda q: q.sum() - 1}]
    best = optimize.minimize(
        lambda q: -q @ values,
        np.full(25, 0.04),
        bounds=[(0, 1)] * 25,
        constraints=constraints,
        tol=1e-13,
    )
    b = ib.bound(values, renyi=0.4, order=order)
    assert b.estimate[1] == pytest.approx(-best.fun, rel=1e-7)
    assert spare(b.weights()) == pytest.approx(0, abs=1e-6)
    assert b.weights() @ values == pytest.approx(b.estimate[1], rel=1e-6)


@pytest.mark.parametrize("budget", [1e-12, 0.05])
def test_a_small_chi_squared_budget_moves_the_mean_by_its_root(budget):
    b = ib.bound(VALUES, chi_squared=budget)
    assert b.estimate[1] - b.nominal == pytest.approx(np.sqrt(budget * VALUES.var()), rel=1e-7)


@pytest.mark.parametrize(("side", "index"), [("lower", 0), ("upper", 1)])
def test_the_worst_case_spends_the_budget_and_attains_the_estimate(side, index):
    b = ib.bound(VALUES, 0.3)
    weights = b.weights(side)
    assert special.rel_entr(weights, 1 / 2000).sum() == pytest.approx(0.3, rel=1e-6)
    assert weights @ VALUES == pytest.approx(b.estimate[index], rel=1e-7)
    np.testing.assert_allclose(weights, special.softmax(b.tilt[index] * VALUES), rtol=1e-10)
    assert b.effective_sample_size[index] == pytest.approx(1 / np.sum(weights**2))
    event = b.probability(above=0.3)
    assert event.weights(side) @ (VALUES > 0.3) == pytest.approx(event.estimate[index])


@pytest.mark.parametrize(
    "make",
    [
        lambda x: ib.bound(x, 0.2),
        lambda x: ib.bound(x, chi_squared=0.5),
        lambda x: ib.bound(x, 0.2, weights=np.exp(-4 * x)),
        lambda x: ib.bound(x, penalty=x**2),
        lambda x: ib.bound(x, 0.2).probability(above=0.5),
        lambda x: ib.bound(x, 0.05).quantile(0.7),
    ],
)
def test_standard_errors_match_the_spread_over_trials(make):
    trials = [make(row) for row in np.random.default_rng(3).beta(2, 5, (400, 3000))]
    stated = np.mean([b.standard_error[1] for b in trials])
    assert stated == pytest.approx(np.std([b.estimate[1] for b in trials]), rel=0.13)


def test_the_tail_index_is_the_weights_pareto_shape():
    b = ib.bound(np.random.default_rng(4).exponential(1, 1_000_000), 0.1)
    assert b.tail_index[1] == pytest.approx(b.tilt[1], abs=0.06)
    assert b.tail_index[0] == pytest.approx(-1, abs=0.1)


def test_the_least_budget_is_the_legendre_transform():
    b = ib.bound(VALUES, 0.1, support=(0, 1))
    for limit in (0.15, 0.45):
        rate = optimize.minimize_scalar(
            lambda c, t=limit: np.log(np.mean(np.exp(c * (VALUES - t))))
        )
        guaranteed, estimate = b.least_budget(limit)
        assert estimate == pytest.approx(-rate.fun, rel=1e-8)
        at = ib.bound(VALUES, guaranteed, support=(0, 1))
        assert (
            at.lower <= limit <= at.upper
            or min(abs(at.lower - limit), abs(at.upper - limit)) < 1e-9
        )
        assert 0.4 * estimate < guaranteed < estimate
    assert b.least_budget(1.0) == (np.inf, np.inf)
    assert b.least_budget(b.nominal + 1e-4).guaranteed == 0
    assert ib.bound(VALUES, 0.1).least_budget(0.45).guaranteed == 0


@pytest.mark.parametrize("n", [500, 30_000])
def test_weights_act_as_repeats(n):
    rng = np.random.default_rng(5)
    values, repeats = rng.beta(2, 5, n), rng.integers(0, 5, n)
    weighted = ib.bound(values, 0.2, support=(0, 1), weights=repeats)
    repeated = ib.bound(np.repeat(values, repeats), 0.2, support=(0, 1), independent=True)
    assert weighted.approximate
    assert weighted.estimate == pytest.approx(repeated.estimate, rel=1e-8)
    assert weighted.upper > repeated.upper
    assert weighted.quantile(0.8).estimate == repeated.quantile(0.8).estimate
    assert weighted.probability(above=0.4).estimate == pytest.approx(
        repeated.probability(above=0.4).estimate
    )
    assert weighted.weights() @ values == pytest.approx(weighted.estimate[1], rel=1e-6)


def test_the_penalty_form_matches_direct_minimisation():
    penalty = 0.3 * VALUES + np.random.default_rng(6).uniform(0, 0.2, 2000)

    def direct(sign):
        def ratio(c):
            return np.log(np.mean(np.exp(sign * c * VALUES + penalty))) / c

        return (
            sign * optimize.minimize_scalar(ratio, bounds=(0.01, 50), options={"xatol": 1e-9}).fun
        )

    b = ib.bound(VALUES, penalty=penalty, support=(0, 1))
    assert b.estimate == pytest.approx((direct(-1), direct(1)), rel=1e-10)
    assert (b.lower, b.upper) == (0, 1)
    assert "penalty_limit" in str(b)
    assert ib.bound(VALUES, 0.5, penalty=np.full(2000, -0.1)).estimate == pytest.approx(
        ib.bound(VALUES, 0.4).estimate
    )
    constant = ib.bound(VALUES, penalty=np.full(2000, 0.1), penalty_limit=0.1, support=(0, 1))
    np.testing.assert_allclose(
        figures(constant), figures(ib.bound(VALUES, 0.1, support=(0, 1))), atol=1e-3
    )


def test_a_log_normal_goal_has_no_upper_bound_and_says_what_to_do():
    b = ib.bound(np.random.default_rng(7).lognormal(0, 1, 20_000), 0.1, support=(0, None))
    assert 0.9 < b.lower < b.estimate[0]
    assert b.upper == np.inf
    assert "upper side is infinite" in str(b)
    assert ".quantile(0.9)" in str(b)
    assert np.isfinite(b.quantile(0.9).upper)


def test_an_unresolved_side_says_how_many_samples_it_needs():
    b = ib.bound(VALUES, 4.0, support=(0, 1))
    needed = b.samples_needed[1]
    assert b.effective_sample_size[1] < 100 < 2000 < needed
    assert "upper estimate is unresolved" in str(b)
    more = ib.bound(np.random.default_rng(8).beta(2, 5, int(2 * needed)), 4.0)
    assert more.samples_needed[1] == 0
    assert ib.bound(VALUES, 0.1, support=(0, 1)).notes == []


def test_results_print_pickle_and_stay_fixed():
    values = VALUES.copy()
    bounds = ib.bound({"<script>": values}, [0.1, 0.2], support=(0, 1))
    b = bounds["<script>"]
    expected = ib.bound(VALUES, 0.1).quantile(0.5).estimate
    values[:] = 0
    assert b[0].quantile(0.5).estimate == expected
    assert pickle.loads(pickle.dumps(b[0])).least_budget(0.5) == b[0].least_budget(0.5)
    assert "&lt;script&gt;" in bounds._repr_html_()
    assert "<script>" not in bounds._repr_html_()
    shown = [float(word) for word in str(b[0]).splitlines()[3].split()[1:]]
    assert shown[0] <= b.lower[0]
    assert b.upper[0] <= shown[2] < b.upper[0] + 1e-3
    with pytest.raises(AttributeError):
        b.upper = 1.0


def test_a_large_array_that_changes_afterwards_is_noticed():
    values = np.random.default_rng(9).uniform(0, 1, 2_000_000)
    b = ib.bound(values, 0.1)
    values[7] = 0.5
    with pytest.raises(ValueError, match="has changed"):
        b.quantile(0.5)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "empty"),
        ([1, np.nan, 2, np.nan], {}, "2 NaN values, the first at position 1"),
        (np.append(np.ones(70), [np.nan] + [1] * 99), {}, "1 NaN value, at position 70"),
        (pd.Series([1, None, 2], dtype="Int64"), {}, "1 NaN value, at position 1"),
        (pd.Series([True, None], dtype="boolean"), {}, "1 NaN value, at position 1"),
        ([1, -np.inf], {}, "1 infinite value"),
        (np.ma.masked_equal([1, 2, 3], 2), {}, "1 masked value, at position 1"),
        (["1", "2"], {}, "real numbers"),
        ([1j], {}, "real numbers"),
        (np.ones((3, 2)), {}, "axis=0"),
        ([-1.7e308, 1.7e308], {}, "rescale"),
        ([1, 5], {"support": (0, 3)}, "outside the declared support"),
        ([1], {"support": (3, 0)}, "is empty"),
        ([1], {"support": 3}, "must be a pair"),
        ([1], {"kl": -0.1}, "kl cannot be negative"),
        ([1], {"kl": [0.1, np.nan]}, "kl must be"),
        ([1], {"kl": None}, "exactly one budget"),
        ([1], {"chi_squared": 1}, "exactly one budget"),
        ([1], {"kl": None, "renyi": 1}, "go together"),
        ([1], {"kl": None, "renyi": 1, "order": 0.5}, "at least 1"),
        ([1], {"confidence": 95}, "between 0 and 1"),
        ([1, 2], {"weights": [1, -1]}, "1 negative value"),
        ([1, 2], {"weights": [1]}, "give one each"),
        ([1, 2], {"penalty": [-1, -1]}, "no model meets"),
        ([1, 2], {"penalty": [1, 2], "penalty_limit": 1}, "outside"),
        ({"a": [1], "b": [np.nan]}, {}, "goal 'b'"),
        ({"a": [1]}, {"support": {"c": (0, 1)}}, "not among the goals"),
    ],
)
def test_bad_input_names_its_cause(values, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ib.bound(values, **{"kl": 0.1, **options})


@given(st.floats(0, 1), st.integers(1, 3000), st.floats(1e-12, 0.499))
def test_a_quantile_takes_the_last_rank_within_its_risk(chance, count, risk):
    short = stats.binom.cdf(np.arange(count), count, chance)
    found = least_hits(chance, count, risk)
    assert np.sum(short < risk * (1 - 1e-9)) <= found <= np.sum(short < risk * (1 + 1e-9))
