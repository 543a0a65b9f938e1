"""Markov chains and diffusions, solved without sampling."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, optimize, sparse, stats

from infobound import paths
from infobound.paths import resolvent
from path_cases import REFERENCE, cases, close

TWO = np.array([[-1.0, 1.0], [3.0, -3.0]])
DOUBT, x = paths.Ratios(0.8, 1.25), paths.state()


def triple(found):
    return found.lower, found.nominal, found.upper


def generator(rates):
    return rates - np.diag(rates.sum(axis=1))


def walk(count, up, down):
    moves = sparse.diags_array([np.full(count - 1, down), np.full(count - 1, up)], offsets=[-1, 1])
    return sparse.csr_array(moves - sparse.diags_array(moves.sum(axis=1)))


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("name", "case"), cases(*(key for key in REFERENCE if "tmc_" in key)))
def test_each_chain_matches_its_reference(name, case, wrap):
    p, start = case["params"], case["params"].get("initial_law", 0)
    chain = (
        paths.MarkovChain(wrap(p["transition_matrix"]), start)
        if name[0] == "d"
        else paths.ContinuousChain(wrap(p["generator"]), start)
    )
    goal = paths.TimeAverage(p["running_reward"])
    if "ergodic" not in name:
        goal = paths.Cost(
            p["running_reward"],
            p["terminal_reward"],
            horizon=p.get("horizon"),
            until=p.get("target_states"),
        )

    def solved(form):
        return paths.bound(chain, paths.Ratios(p["ratio_low"], p["ratio_high"], form=form), goal)

    found, best = solved("state"), solved("both")
    assert triple(found) == close(name, [case["lower"], case["baseline"], case["upper"]])
    assert found.details["penalty"] == close(name, case["penalty"])
    if name[0] == "c":
        chord = solved("chord")
        assert (chord.lower, chord.upper) == close(name, [case["lower_chord"], case["upper_chord"]])
        assert (best.lower, best.upper) == pytest.approx(
            (max(chord.lower, found.lower), min(chord.upper, found.upper))
        )
    assert all(best.lower <= model["value"] <= best.upper for model in case["containment"])


def true_values(rates, reward, start):
    """By dense linear algebra, in the order of GOALS."""
    whole, count = generator(rates), len(rates)
    total = linalg.expm(1.5 * np.block([[whole, reward[:, None]], [np.zeros(count + 1)]]))
    return [
        start @ total[:-1, -1] + start @ total[:-1, :-1] @ reward**2,
        start[1:] @ np.linalg.solve(-whole[1:, 1:], np.ones(count - 1)),
        1 - start[1:] @ linalg.expm(0.7 * whole[1:, 1:]).sum(axis=1),
        (law := linalg.null_space(whole.T)[:, 0]) @ reward / law.sum(),
        start @ np.linalg.solve(0.4 * np.eye(count) - whole, reward),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_random_chains_hold_their_alternatives(seed):
    rng, count = np.random.default_rng(seed), 2 + seed
    rates = rng.lognormal(0, 1.5, (count, count)) * (1 - np.eye(count))
    low, high = rng.uniform(0.8, 1, rates.shape), rng.uniform(1, 1.3, rates.shape)
    reward, start = rng.normal(size=count), rng.dirichlet(np.ones(count))
    others = [rates * np.where(rng.random(rates.shape) < 0.5, low, high) for _ in range(20)]
    truths = np.array([true_values(each, reward, start) for each in [rates, *others]]).T
    goals = [
        paths.Cost(reward, reward**2, horizon=1.5),
        paths.HittingTime(0),
        paths.Hits(0, 0.7),
        paths.TimeAverage(reward),
        paths.Discounted(reward, 0.4),
    ]
    chain, named = (
        paths.ContinuousChain(generator(rates), start),
        paths.Alternative(generator(others[0])),
    )
    for goal, true in zip(goals, truths, strict=True):
        found, one = (paths.bound(chain, doubt, goal) for doubt in (paths.Ratios(low, high), named))
        assert found.nominal == pytest.approx(true[0], rel=1e-8)
        assert found.lower <= true.min() < true.max() <= found.upper
        assert one.lower <= true[1] <= one.upper


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_a_rows_penalty_is_its_worst_corner(seed, count):
    rng = np.random.default_rng(seed)
    chances, low, high = (
        rng.dirichlet(np.ones(count)),
        rng.uniform(0, 1, count),
        rng.uniform(1, 3, count),
    )
    tiled = [np.tile(each, (count, 1)) for each in (chances, low, high)]
    found = paths.bound(
        paths.MarkovChain(tiled[0]), paths.Ratios(*tiled[1:]), paths.Cost(horizon=1)
    )
    corners = []
    for order in itertools.permutations(range(count)):
        row = chances * low
        for k in order:
            row[k] = min(chances[k] * high[k], row[k] + 1 - row.sum())
        corners.append(stats.entropy(row, chances))
    assert found.details["penalty"][0] == pytest.approx(max(corners), rel=1e-8, abs=1e-14)


def test_a_long_row_takes_the_chord():
    chain = paths.MarkovChain(np.full((40, 40), 1 / 40))
    found = paths.bound(chain, paths.Ratios(0.5, 1.5), paths.Cost(horizon=1))
    assert found.details["penalty"] == pytest.approx(stats.entropy([0.25, 0.75], [0.5, 0.5]))


def test_discounting_against_quadrature():
    tilted = TWO + np.diag(-np.diag(TWO) * (1.25 * math.log(1.25) - 0.25))

    def convex(c, time):
        return math.log(linalg.expm(time * tilted)[0] @ [1, math.exp(c)])

    def least(function):
        return optimize.minimize_scalar(
            lambda s: function(math.exp(s)) / math.exp(s), bounds=(-4, 3), options={"xatol": 1e-6}
        ).fun

    def weighed(function):
        return integrate.quad(lambda t: function(t) * math.exp(-2 * t), 0, 15, epsabs=1e-7)[0]

    each, pooled = (
        paths.bound(
            paths.ContinuousChain(TWO),
            paths.Ratios(0.8, 1.25, form="state"),
            paths.Discounted([0, 1], 2.0, pooled=p),
        )
        for p in (False, True)
    )
    assert each.upper == pytest.approx(weighed(lambda t: least(lambda c: convex(c, t))), rel=1e-5)
    assert pooled.upper == pytest.approx(least(lambda c: weighed(lambda t: convex(c, t))), rel=1e-6)


def test_discounting_in_steps_until_a_target():
    matrix = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4]])
    found = paths.bound(
        paths.MarkovChain(matrix), DOUBT, paths.Discounted([1, 2, 9], -math.log(0.9), until=2)
    )
    assert found.nominal == pytest.approx(
        np.linalg.solve(np.eye(2) - 0.9 * matrix[:2, :2], [1, 2])[0]
    )
    assert 0.6 * found.nominal < found.lower < found.nominal < found.upper < 1.6 * found.nominal


def test_doubt_about_the_initial_law_alone():
    chain = paths.MarkovChain(np.eye(2), [0.5, 0.5])
    found = paths.bound(chain, paths.Ratios(1, 1), paths.TimeAverage([0, 1], 7), initial_kl=0.1)
    assert found.upper == pytest.approx(0.71979462616)


def test_stiff_rates_and_tiny_probabilities():
    stiff = paths.bound(
        paths.ContinuousChain(1e7 * TWO),
        paths.Ratios(0.9999, 1.0001),
        paths.TimeAverage([0, 1], 10.0),
    )
    limit = paths.bound(
        paths.ContinuousChain(TWO), paths.Ratios(0.9999, 1.0001), paths.TimeAverage([0, 1])
    )
    assert triple(stiff) == pytest.approx(triple(limit), rel=1e-6)
    rare = paths.bound(paths.ContinuousChain(walk(61, 1.0, 0.0)), DOUBT, paths.Hits(60, 1.0))
    assert rare.nominal == pytest.approx(stats.poisson.sf(59, 1), rel=1e-9, abs=0)
    assert stats.poisson.sf(59, 1.25) < rare.upper < 1e-3


@pytest.mark.slow
def test_a_chain_whose_weights_overflow_a_double():
    count, size = 30_000, paths.Ratios(0.9, 1.1, form="state")
    far, near = (
        paths.bound(paths.ContinuousChain(walk(n, 1.0, 3.0), start), size, paths.HittingTime(0))
        for n, start in ((count, 20_000), (300, 1))
    )
    assert triple(far) == pytest.approx(20_000 * np.array(triple(near)), rel=1e-4)
    busy = [
        paths.bound(
            paths.ContinuousChain(walk(n, 1.0, 3.0)), size, paths.TimeAverage(np.arange(n) > 0)
        )
        for n in (count, 300)
    ]
    assert busy[0].nominal == pytest.approx(1 / 3)
    assert triple(busy[0]) == pytest.approx(triple(busy[1]), rel=1e-3)
    lengths = [
        paths.bound(
            paths.ContinuousChain(walk(n, 1.0, 3.0)), size, paths.TimeAverage(np.arange(n), 20.0)
        )
        for n in (count, 300)
    ]
    assert triple(lengths[0]) == pytest.approx(triple(lengths[1]), rel=1e-4)


def test_iteration_agrees_with_factoring(monkeypatch):
    rng = np.random.default_rng(0)
    chain = paths.ContinuousChain(
        generator(
            rng.random((150, 150)) * (rng.random((150, 150)) < 0.06) + np.roll(np.eye(150), 1, 1)
        )
    )
    goals = paths.HittingTime(np.arange(120, 150)), paths.TimeAverage(rng.random(150))
    direct = [triple(paths.bound(chain, paths.Ratios(0.9, 1.1), goal)) for goal in goals]
    monkeypatch.setattr(resolvent, "can_factor", lambda moves: False)
    for goal, expected in zip(goals, direct, strict=True):
        assert triple(paths.bound(chain, paths.Ratios(0.9, 1.1), goal)) == pytest.approx(
            expected, rel=1e-6
        )


def test_a_forbidden_move_leaves_only_the_goals_range():
    chain = paths.ContinuousChain(walk(3, 1.0, 0.0))
    other = paths.Alternative(walk(3, 1.0, 0.1))
    found = paths.bound(chain, other, paths.HittingTime(2))
    assert triple(found) == (0, 2, math.inf)
    assert "baseline forbids" in str(found)


def test_states_that_never_reach_the_target_count_as_a_miss():
    chain = paths.MarkovChain([[0.2, 0.3, 0.5], [0, 1, 0], [0, 0, 1]])
    found = paths.bound(chain, DOUBT, paths.Hits(1))
    assert found.nominal == pytest.approx(3 / 8)
    assert 0.2 < found.lower < found.nominal < found.upper < 0.55
    assert triple(paths.bound(paths.MarkovChain(np.eye(2)), DOUBT, paths.Hits(1))) == (0, 0, 0)
    with pytest.raises(ValueError, match="cannot be reached from state 2"):
        paths.bound(chain, DOUBT, paths.HittingTime(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: paths.ContinuousChain([[-1, 2], [1, -1]]),
            "row 0 of the generator sums to 1, not 0",
        ),
        (lambda: paths.ContinuousChain(TWO.T), "transpose it"),
        (lambda: paths.MarkovChain([[1.5, -0.5], [0, 1]]), "negative entry"),
        (lambda: paths.MarkovChain(np.eye(2), [0.5, 0.6]), "sum to 1"),
        (
            lambda: paths.bound(paths.MarkovChain(np.eye(2)), DOUBT, paths.TimeAverage([0, 1])),
            "reducible",
        ),
        (
            lambda: paths.bound(paths.MarkovChain(np.eye(2)), DOUBT, paths.Hits(1, 2.5)),
            "whole number",
        ),
        (
            lambda: paths.bound(paths.ContinuousChain(TWO), paths.Ratios(1.1, 1.2), paths.Hits(1)),
            "low <= 1",
        ),
        (lambda: paths.bound(paths.ContinuousChain(TWO), DOUBT, paths.Hits(2)), "from 0 to 1"),
        (
            lambda: paths.bound(
                paths.MarkovChain(np.full((2, 2), 0.5)),
                paths.Ratios({(0, 1): 0.5}, 1),
                paths.Hits(1),
            ),
            "doubt another too",
        ),
        (
            lambda: paths.bound(
                paths.Diffusion(1, 1), paths.Alternative(paths.Diffusion(1, 1.1)), paths.Hits(x > 1)
            ),
            "another diffusion coefficient",
        ),
        (
            lambda: paths.bound(
                paths.Diffusion(0, 1), paths.DriftChange(0.1), paths.TimeAverage(x)
            ),
            "no long run",
        ),
        (
            lambda: paths.bound(
                paths.Diffusion(-1, 1), paths.DriftChange(0.1), paths.HittingTime(x > 1)
            ),
            "may be infinite|too many moves",
        ),
        (
            lambda: paths.bound(
                paths.Diffusion(np.sqrt, 1), paths.DriftChange(0.1), paths.Hits(x > 1, 1.0)
            ),
            "give the Diffusion a domain",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def assert_just_wider(found, lower, nominal, upper, accuracy=1e-4):
    size = max(abs(each) for each in (lower, nominal, upper) if math.isfinite(each))
    assert triple(found) == pytest.approx((lower, nominal, upper), abs=2 * accuracy * size)
    assert found.lower <= lower <= upper <= found.upper
    assert not found.approximate


@pytest.mark.parametrize(("name", "case"), cases("hitting_time_cdf", "expected_hitting_time"))
def test_a_diffusion_meets_the_brownian_closed_forms(name, case):
    p = case["params"]
    target = x >= p["level"] if p["level"] > 0 else x <= p["level"]
    goal = paths.Hits(target, p["horizon"]) if "horizon" in p else paths.HittingTime(target)
    found = paths.bound(paths.Diffusion(p["drift"], 1), paths.DriftChange(p["drift_bound"]), goal)
    assert_just_wider(found, case["lower"], case["baseline"], float(case["upper"]))


def test_an_ornstein_uhlenbeck_process_has_sharp_bounds():
    process, doubt = paths.Diffusion(lambda y: 2 * (100 - y), 0.5, 100.0), paths.DriftChange(0.3)
    assert_just_wider(paths.bound(process, doubt, paths.TimeAverage(x - 100)), -0.15, 0, 0.15)
    # A linear goal's bound is sqrt(2 R variance).
    shift = math.sqrt(0.36 * 1.5 * 0.25 * -math.expm1(-6) / 4)
    assert_just_wider(
        paths.bound(process, doubt, paths.Cost(terminal=x - 100, horizon=1.5)), -shift, 0, shift
    )
    shift = integrate.quad(
        lambda t: math.exp(-t) * math.sqrt(0.09 * t * -math.expm1(-4 * t) / 4), 0, 60
    )[0]
    assert_just_wider(
        paths.bound(process, doubt, paths.Discounted(x - 100, 1.0), accuracy=1e-3),
        -shift,
        0,
        shift,
        1e-3,
    )


def test_a_jump_in_the_reward_a_random_start_and_noise_that_varies():
    chance = stats.norm.sf(0.7, scale=math.sqrt(1.25))
    found = paths.bound(
        paths.Diffusion(0, 1, stats.norm(0, 0.5)),
        paths.DriftChange(0.4),
        paths.Cost(terminal=x > 0.7, horizon=1),
        initial_kl=0.02,
        accuracy=1e-3,
    )
    assert_just_wider(found, *triple(paths.event(chance, kl=0.1)), 1e-3)
    # Geometric Brownian motion is Brownian in its logarithm.
    growing = paths.Diffusion(0.3 * x, 0.4 * x, 1.0, domain=(0, None))
    found = paths.bound(
        growing,
        paths.Alternative(paths.Diffusion(0.38 * x, 0.4 * x, 1.0, domain=(0, None))),
        paths.Hits(x > 2, 3.0),
    )
    assert_just_wider(
        found, *triple(paths.examples.hitting_time_cdf(0.55, math.log(2) / 0.4, 0.2, 3.0))
    )


def test_an_exit_from_an_interval():
    found = paths.bound(
        paths.Diffusion(0.5, 1),
        paths.DriftChange(0.2),
        paths.Hits(x.between(1, 1.001), avoid=x < -2),
    )

    def chance(drift):
        return math.expm1(-4 * drift) / math.expm1(-6 * drift)

    assert found.nominal == pytest.approx(chance(0.5), rel=1e-6)
    assert 0.75 < found.lower < chance(0.3) < chance(0.7) < found.upper < 1


def test_a_path_that_escapes_is_a_miss():
    ruin = paths.bound(paths.Diffusion(0.1, 1, 1), paths.DriftChange(0.01), paths.Hits(x <= 0))
    assert ruin.nominal == pytest.approx(math.exp(-0.2), rel=1e-4)
    # An endless path can spend any amount of entropy.
    assert (ruin.lower, ruin.upper) == (0, 1)
    assert paths.bound(
        paths.Diffusion(1, 1), paths.DriftChange(1.5), paths.Hits(x > 2)
    ).lower < math.exp(-2)


@pytest.mark.parametrize(
    ("process", "size", "goal", "true"),
    [
        (paths.Diffusion(0, 0.1), 1.5, paths.Cost(terminal=x > 1, horizon=1), 0.999),
        (paths.Diffusion(-x, 0.3), 2, paths.TimeAverage(x > 1.5), 0.99),
        (paths.Diffusion(-x * (x - 2) * (x - 5), 1), 0.01, paths.TimeAverage(x), 4.96),
        (
            paths.Diffusion(0, 1, domain=(0, 1)),
            0.1,
            paths.TimeAverage(x.between(0.5301, 0.5302)),
            1e-4,
        ),
        (paths.Diffusion(1, 1, 3), 0.1, paths.Hits(x >= 2, 1), 1),
    ],
)
def test_the_grid_finds_what_is_far_or_thin(process, size, goal, true):
    found = paths.bound(process, paths.DriftChange(size), goal, accuracy=1e-2)
    assert found.lower - 0.02 * true <= true <= found.upper


def test_uneven_discount_times_another_start_and_a_false_support():
    decay, law = (
        paths.ContinuousChain([[-1, 1], [0, 0]], [0.9, 0.1]),
        stats.rv_discrete(values=([0.5, 1, 2], [0.2, 0.3, 0.5])),
    )
    found = paths.bound(decay, DOUBT, paths.Discounted([1, 0], measure=law))
    assert found.nominal == pytest.approx(0.9 * law.pk @ np.exp(-law.xk))
    other = paths.Alternative(paths.ContinuousChain([[-1, 1], [0, 0]], [0.2, 0.8]))
    assert paths.bound(decay, other, paths.HittingTime(1)).lower <= 0.2
    with pytest.raises(ValueError, match="outside the declared support"):
        paths.bound(decay, DOUBT, paths.Cost(1, until=1, support=(0, 0.5)))
    with pytest.raises(ValueError, match="same start"):
        paths.bound(
            paths.Diffusion(0, 1), paths.Alternative(paths.Diffusion(0, 1, 3)), paths.Hits(x > 5, 1)
        )
