"""The general path-space results, and the paper's worked examples."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers import coin_bounds
from infobound import paths
from path_cases import REFERENCE, cases, close

EXAMPLES = list(REFERENCE)[:11]
examples = paths.examples
PUT = {"strike": 1, "exercise_level": 0.5, "spot": 2}
VARIANTS = {
    "hitting_time_cdf": {"plain": {"plain": True}},
    "nonreversible_invariant_mean": {
        "plain": {"method": "plain"},
        "eigenvalue": {"method": "eigenvalue"},
    },
    "lq_control": {"pooled": {"pooled": True}},
    "queue_hypoexponential": {"sharp": {"sharp": True}},
}


@pytest.mark.parametrize(("name", "case"), cases(*EXAMPLES))
def test_each_example_matches_its_reference_and_holds_its_models(name, case):
    example = getattr(examples, name)
    found = example(**case["params"])
    expected = case["lower"], case["baseline"], case.get("upper_clipped", case["upper"])
    assert (found.lower, found.nominal, found.upper) == close(name, expected)
    for model in case.get("containment", ()):
        slack = 3 * model["se"] + 1e-9
        assert found.lower - slack <= model["value"] <= found.upper + slack
    for key in found.details.keys() & case.keys():
        assert found.details[key] == close(name, case[key])
    for suffix, options in VARIANTS.get(name, {}).items():
        if f"lower_{suffix}" in case:
            other = example(**case["params"], **options)
            assert (other.lower, other.upper) == close(
                name, [case[f"{end}_{suffix}"] for end in ("lower", "upper")]
            )
    if name == "vasicek_put":
        assert example(**case["params"], clipped=False).upper == close(name, case["upper"])
    if name == "bounded_rate_put_optimised":
        assert found.details["baselines"] == pytest.approx(
            (case["baseline_rate_lower"], case["baseline_rate_upper"]), abs=2e-3
        )


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0, 3), st.floats(0, 5))
def test_the_mean_hitting_time_is_its_closed_form(log_drift, log_level, share, offset):
    drift, level = 10**log_drift, 10**log_level
    found = examples.expected_hitting_time(-drift, -level, share * drift, offset)
    m = drift + offset / level
    root = math.sqrt(offset / level * (m + drift) + (share * drift) ** 2)
    slack = 1e-6 + 1e-7 / math.sqrt(drift * level)
    assert found.lower == pytest.approx(level / (m + root), rel=slack)
    if share < 0.999 or share >= 1:
        upper = level * (m + root) / (drift**2 * (1 - share**2)) if share < 1 else math.inf
        assert found.upper == pytest.approx(upper, rel=slack)


@given(
    st.floats(-30, 30), st.floats(0.01, 30), st.floats(0, 20), st.floats(-3, 4), st.floats(-1, 1)
)
def test_the_hitting_law_holds_every_constant_drift(drift, level, size, log_horizon, share):
    time, other = 10**log_horizon, drift + share * size
    found = examples.hitting_time_cdf(drift, level, size, time)
    true = stats.norm.cdf((other * time - level) / time**0.5) + math.exp(
        2 * other * level + stats.norm.logcdf(-(other * time + level) / time**0.5)
    )
    assert 0 <= found.lower <= true + 1e-12
    assert (
        true - 1e-12
        <= found.upper
        <= examples.hitting_time_cdf(drift, level, size, time, plain=True).upper + 1e-7
    )


@given(st.floats(1e-12, 1 - 1e-12), st.floats(1e-6, 30))
def test_an_event_is_the_ball_of_two_outcomes(probability, budget):
    found = paths.event(probability, kl=budget)
    assert (found.lower, found.upper) == pytest.approx(coin_bounds(probability, budget), abs=1e-9)


def test_infinite_and_trivial_bounds_far_from_the_figures():
    market = examples.vasicek_put(0.05, 0.2, **PUT, reversion=0.5, rate_volatility=0.01)
    assert (market.lower, market.upper, market.details["entropy_bound"]) == (0, 0.5, math.inf)
    assert "says nothing" in str(market)
    limits = [
        examples.vasicek_put(1.25, 4, **PUT, reversion=2, rate_volatility=x, clipped=False)
        for x in (7.83, 7.85, 8.0)
    ]
    assert [math.isinf(each.upper) for each in limits] == [False, True, True]
    assert [math.isinf(each.details["entropy_bound"]) for each in limits] == [False, False, True]
    rising = examples.bounded_rate_put_optimised(0.05, 0.2, 100, 80, 100, 0.01, 2.0)
    assert rising.lower < rising.nominal < rising.upper < 20
    assert rising.details["baselines"] == (0.05, 0.05)
    both = examples.bounded_rate_put(2, 3, **PUT, rate_excess=0.3, drop_time=5, intersect=True)
    assert (both.lower, both.upper) == both.details["comparison"]
    assert examples.queue_hypoexponential(500, 0.1, 0.5, 0.99).lower == 0
    assert examples.nonreversible_invariant_mean(0.01, 30).upper > 9e6 / 2
    zero = examples.event_probability(0, 5)
    assert (zero.lower, zero.upper) == (0, 0)


def test_control_whose_state_grows_more_slowly_than_the_discount():
    matrices = [[0.2]], [[0.0]], [[1.0]], [[1.0]], [[1.0]], [[0.0]]
    found, pooled = (
        examples.lq_control(*matrices, 1.0, 0.1, pooled=each) for each in (False, True)
    )
    assert found.nominal == pytest.approx(0.5 / 0.6)
    assert pooled.lower < found.lower < found.nominal < found.upper < pooled.upper == math.inf
    with pytest.raises(ValueError, match="no feedback"):
        examples.lq_control([[2.0]], *matrices[1:], 1.0, 0.1)


@pytest.mark.parametrize("measure", [stats.gamma(3), stats.uniform(1, 2), stats.poisson(4)])
def test_discounting_by_any_measure(measure):
    # Brownian motion's position, with its drift changed by up to 0.3.
    def at_time(time):
        return lambda c: (c * c + 0.09) * time / 2, None, 0.0

    for pooled in (False, True):
        found = paths.discounted(at_time, measure=measure, pooled=pooled)
        assert (found.lower, found.upper) == pytest.approx(
            (-0.3 * measure.mean(), 0.3 * measure.mean()), rel=1e-6
        )


def test_the_initial_law_fades_from_a_time_average():
    short, long = (
        paths.time_average(lambda c: c * c / 2, None, 0.5, nominal=0, horizon=t, initial_kl=3)
        for t in (2, math.inf)
    )
    assert (short.upper, long.upper) == pytest.approx((2, 1))
    with pytest.raises(ValueError, match="no model meets"):
        paths.goal_oriented(lambda c: c * c - 1, None, nominal=0)


def test_a_result_is_a_bound_that_prints():
    found = examples.hitting_time_cdf(drift=1, level=2, drift_bound=0.2, horizon=3)
    assert np.all(np.equal(found.estimate, (found.lower, found.upper)))
    assert "The probability under any process within the doubt\n(exact)" in str(found)
