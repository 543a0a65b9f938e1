import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import infobound as ib
from analysis_cases import (
    OUTFLOW,
    agrees,
    aquifer,
    log_mean,
    normals,
    within,
)
from helpers import box_mesh, coin_bounds, implied_covariance, worst_mean
from infobound import analysis
from infobound.analysis import Level, allocation
from infobound.fields.coarse import block_sampler

FIELD = ib.Field(ib.Exponential(1.5, 5.0), mean=0.3, nugget=0.2)
WELLS = FIELD.condition([[2.2, 3.1], [14.0, 9.5], [-3.0, 4.0]], [1.5, -1.0, 0.0])


def first(x):
    return x[:, 0]


def correlated(rho, column=1):
    return lambda x: rho * x[:, 0] + math.sqrt(1 - rho**2) * x[:, column]


@pytest.mark.parametrize("rho", [0.7, -0.9, 0.99])
def test_a_control_variate_leaves_one_minus_rho_squared(rho):
    level = Level(correlated(rho), cost=1e-9, mean=0.0)
    found = analysis.multilevel(first, normals(2), 40_000, 1, levels=[level], method="acv")
    assert found.standard_error**2 * found.count == pytest.approx(1 - rho**2, rel=0.03)
    assert within(found.mean, 0, found.standard_error)


@pytest.mark.parametrize("method", ["mfmc", "acv", "mlblue"])
def test_two_fidelities_reach_the_known_optimum(method):
    rho, cost = 0.95, 0.01
    best = (math.sqrt(1 - rho**2) + math.sqrt(cost) * rho) ** 2
    found = analysis.multilevel(
        first, normals(2), 40_000, 1, levels=[Level(correlated(rho), cost)], method=method
    )
    assert found.standard_error**2 * 0.95 * 40_000 == pytest.approx(best, rel=0.05)
    assert found.cost <= 40_000


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_every_scheme_is_unbiased_and_the_best_linear_one_is_best(seed, levels):
    random = np.random.default_rng(seed)
    values = np.cumsum(
        random.standard_normal((500, levels + 1)) * [1, *10 ** random.uniform(-2, 0, levels)],
        axis=1,
    )
    covariance = allocation.pilot_covariance(values, 0.0)
    costs, known = (
        np.append(1, np.sort(10 ** random.uniform(-3, -0.5, levels))[::-1]),
        np.zeros(levels + 1, bool),
    )
    variances = {}
    for method in allocation.METHODS:
        scheme = allocation.allocate(
            method, covariance, lambda g: costs[list(g)].sum(), known, 1e7, 10**5
        )
        variances[method] = scheme.variance(covariance) if scheme else covariance[0, 0] / 1e7
        if scheme:
            np.testing.assert_allclose(
                scheme.weights(covariance).sum(axis=0), np.eye(levels + 1)[0], atol=1e-12
            )
            assert (
                sum(
                    n * costs[list(g)].sum()
                    for g, n in zip(scheme.groups, scheme.counts, strict=True)
                )
                <= 1e7
            )
    assert variances["mlblue"] <= 1.02 * min(variances.values())


def exponentials(method, seed, **options):
    """exp(z), with biased and noisy cheaper models."""
    levels = [
        Level(lambda x: np.exp(0.95 * x[:, 0] + 0.05 * x[:, 1]) + 0.1, 0.05),
        Level(lambda x: 1 + x[:, 0] + x[:, 0] ** 2 / 2, 0.002),
    ]
    return analysis.multilevel(
        lambda x: np.exp(x[:, 0]), normals(2), 1500, seed, levels=levels, method=method, **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", allocation.METHODS)
def test_errors_cover_the_truth_over_repeated_trials(method):
    trials = [exponentials(method, seed) for seed in range(100)]
    assert {each.method for each in trials} == {method}
    for estimate, truth in [
        (lambda t: t.expect(lambda x: x), math.exp(0.5)),
        (lambda t: t.probability(above=5), stats.norm.sf(math.log(5))),
        (lambda t: t.cgf(-1), math.log(stats.lognorm(1).expect(lambda x: np.exp(-x)))),
    ]:
        low, high = np.transpose([estimate(each).interval() for each in trials])
        assert np.mean((low < truth) & (truth < high)) >= 0.89


def test_focus_moves_the_budget_to_a_probability():
    plain, aimed = exponentials("mlblue", 1), exponentials("mlblue", 1, focus=lambda x: x > 2)
    assert aimed.samples != plain.samples
    assert within(
        aimed.probability(above=2).value,
        stats.norm.sf(math.log(2)),
        aimed.probability(above=2).standard_error,
    )


@pytest.mark.parametrize("method", allocation.METHODS)
@pytest.mark.parametrize("useless", [lambda x: x[:, 1], lambda x: np.ones(len(x))])
def test_a_useless_level_falls_back_to_plain_sampling(method, useless):
    found = analysis.multilevel(
        first, normals(2), 2000, 3, levels=[Level(useless, 0.01)], method=method
    )
    assert found.method == "plain"
    assert "plain sampling" in repr(found)
    run = ib.simulate(
        ib.Simulator(first, vectorised=True), normals(2), {"x": ib.Output()}, found.count, 3
    )
    assert found.count > 1990
    assert found.mean == pytest.approx(run["x"].mean, abs=1e-12)


def test_a_useless_level_beside_a_good_one_is_left_out():
    levels = [Level(lambda x: x[:, 2], 0.3), Level(correlated(0.99), 0.01)]
    found = analysis.multilevel(first, normals(3), 4000, 1, levels=levels)
    assert not any(1 in group for group in found.samples)


def test_levels_that_agree_on_an_event_so_far_do_not_make_it_certain():
    level = Level(lambda x: x[:, 0] > 1.001, 0.001)
    found = analysis.multilevel(lambda x: x[:, 0] > 1, normals(1), 500, 1, levels=[level])
    fine = sum(n for group, n in found.samples.items() if 0 in group)
    assert found.standard_error > 1 / fine


@pytest.mark.parametrize(
    ("field", "shape", "block"),
    [
        (FIELD, (24, 16), 2),
        (FIELD, (24, 12), 3),
        (WELLS, (24, 16), 4),
        (
            ib.Field(ib.Exponential(1.0, 1.0)).condition(
                [[1.2, 3.3, 0.4], [9.0, 7.7, 5.1]], [0, 1]
            ),
            (12, 8, 6),
            2,
        ),
        (FIELD.condition([3.3, 290.1, 511.9], [0, 1, 2]), (512,), 8),
        (ib.Field(ib.Exponential(1.0, (9.0, 3.0), angles=30)), (24, 24), 4),
        (ib.Field(ib.Exponential(1.0, 60.0)), (32, 32), 4),
        (ib.Field(ib.Matern(1.0, 1.5), mean=lambda p: p[:, 0] / 9), (12, 8, 8), 2),
        (ib.Field(ib.SquaredExponential(1.0, 20.0), nugget=0.1), (24, 16), 4),
        (FIELD, (512,), 8),
    ],
)
def test_block_means_are_drawn_directly_with_their_exact_law(field, shape, block):
    grid = ib.Grid(shape)
    smooth = "Squared" in repr(field)
    cells = field.sampler(grid, None if smooth else "circulant")
    sampler = block_sampler(field, grid, block, cells)
    averaging = ib.BlockMeans(grid, [n // block for n in shape]).averaging()
    exact = averaging @ field.covariance_matrix(grid) @ averaging.T
    np.testing.assert_allclose(implied_covariance(sampler), exact, atol=1e-8)
    np.testing.assert_allclose(
        sampler.mean.ravel(), averaging @ field.mean_at(grid).ravel(), atol=1e-12
    )
    assert sampler.dimension < cells.dimension / 1.9


ACTIVE = np.ones((32, 16), bool)
ACTIVE[9:16, :7] = False
PUMPED = {"W": ib.Well((20.0, 9.0), stats.uniform(0.1, 0.2), 0.05)}


@pytest.mark.parametrize(
    ("flow", "field", "goal"),
    [
        (aquifer(32, 16), FIELD, OUTFLOW),
        (aquifer(32, 16, active=ACTIVE, recharge=np.full((32, 16), 1e-3)), WELLS, ib.MeanHead()),
        (aquifer(32, 16, wells=PUMPED), FIELD, ib.Function(np.tanh, ib.Drawdown((10.0, 8.0)))),
        (aquifer(32, 16, coarsen=2), FIELD, OUTFLOW > 0.8),
        (aquifer(32, 16), FIELD, ib.Function(lambda h: h.mean(axis=(1, 2)), ib.Heads()) * OUTFLOW),
        (aquifer(8, 8, 8), FIELD, OUTFLOW),
    ],
)
def test_coarser_grids_agree_with_plain_sampling(flow, field, goal):
    found = analysis.multilevel(flow, field, 3000, 1, goal=goal)
    assert found.method == "mlblue"
    assert agrees(found, ib.simulate(flow, field, {"g": goal}, 30_000, 2)["g"])


def test_coarser_grids_cut_the_error_and_the_bound_follows():
    flow = aquifer(32, 32)
    found = analysis.multilevel(flow, FIELD, 3000, 1, goal=OUTFLOW.clip(0, 6), threads=1)
    tally = ib.simulate(flow, FIELD, {"g": OUTFLOW.clip(0, 6)}, 60_000, 2)["g"]
    assert found.standard_error**2 < tally.variance / 3000 / 10
    ours, plain = ib.bound(found, kl=0.2), ib.bound(tally, kl=0.2)
    assert ours.approximate
    assert within(
        ours.estimate, plain.estimate, np.hypot(ours.standard_error, plain.standard_error)
    )
    assert ours.lower < ours.estimate[0] < ours.estimate[1] < ours.upper
    same_cost = ib.bound(ib.simulate(flow, FIELD, {"g": OUTFLOW.clip(0, 6)}, 3000, 2)["g"], kl=0.2)
    assert max(np.divide(ours.standard_error, same_cost.standard_error)) < 0.4
    again = analysis.multilevel(flow, FIELD, 3000, 1, goal=OUTFLOW.clip(0, 6), threads=2)
    assert pickle.loads(pickle.dumps(again)).mean == found.mean


def test_own_levels_of_a_flow_and_grids_that_cannot_be_coarsened():
    flow = aquifer(16, 16)
    levels = [4, replace(flow, coarsen=2), Level(lambda k: np.exp(log_mean(k)), 0.05)]
    tally = ib.simulate(flow, FIELD, {"g": OUTFLOW}, 30_000, 2)["g"]
    for each in levels:
        found = analysis.multilevel(flow, FIELD, 2000, 1, goal=OUTFLOW, levels=[each])
        assert agrees(found, tally)
        assert found.correlations[1] > 0.9
    prime = analysis.multilevel(aquifer(7, 11), FIELD, 500, 1, goal=OUTFLOW)
    assert prime.method == "plain"
    assert "share a factor" in repr(prime)


def test_sobol_points_converge_faster_than_chance():
    errors = []
    for n in (2**10, 2**16):
        found = analysis.quasi_random(
            lambda x: np.exp(x.sum(axis=1)), dict.fromkeys("abc", stats.uniform()), n, 1
        )
        assert within(found.mean, (math.e - 1) ** 3, found.standard_error)
        errors.append(found.standard_error)
    assert errors[1] < errors[0] / 64


@pytest.mark.parametrize("field", [FIELD, WELLS])
def test_sobol_points_steer_a_fields_modes(field):
    flow = aquifer(16, 12)
    found, tally = (
        analysis.quasi_random(flow, field, 4096, 1, goal=OUTFLOW),
        ib.simulate(flow, field, {"g": OUTFLOW}, 50_000, 2)["g"],
    )
    assert agrees(found, tally)
    assert found.standard_error**2 < tally.variance / 4096 / 4


@pytest.mark.parametrize("space", [ib.Grid((14, 9)), ib.Grid((40,)), "mesh"])
@pytest.mark.parametrize("conditioned", [False, True])
def test_karhunen_loeve_modes_match_a_dense_decomposition(space, conditioned):
    space = box_mesh(2, 6)[1] if space == "mesh" else space
    field = FIELD.condition(space.centres[[3, 20]] + 0.01, [1.0, 0.0]) if conditioned else FIELD
    modes, covariance = analysis.KarhunenLoeve(field, space, 6), field.covariance_matrix(space)
    values = np.linalg.eigvalsh(covariance)[::-1]
    np.testing.assert_allclose(modes.variances[:3], values[:3], rtol=0.01)
    assert modes.explained == pytest.approx(values[:6].sum() / values.sum(), rel=0.02)
    reading = modes.coefficients(np.eye(space.cells) + modes.mean.ravel())
    np.testing.assert_allclose(reading.T @ covariance @ reading, np.eye(6), atol=1e-9)
    np.testing.assert_allclose(modes.coefficients(modes.fields(np.eye(6))), np.eye(6), atol=1e-9)


def total(x):
    return x.sum(axis=1) / math.sqrt(x.shape[1])


@pytest.mark.parametrize(
    ("model", "count", "aim", "truth"),
    [
        (total, 10, {"above": 6}, stats.norm.sf(6)),
        (total, 100, {"below": -4}, stats.norm.sf(4)),
        (lambda x: np.abs(total(x)), 4, {"above": 5}, 2 * stats.norm.sf(5)),
        (lambda x: x.max(axis=1), 10, {"above": 4.5}, 10 * stats.norm.sf(4.5)),
        (lambda x: np.abs(x).max(axis=1), 2, {"above": 4.5}, 4 * stats.norm.sf(4.5)),
    ],
)
def test_importance_sampling_finds_rare_events_in_every_region(model, count, aim, truth):
    found = analysis.importance(model, normals(count), 8000, 1, **aim).probability(**aim)
    assert within(found.value, truth, found.standard_error)
    assert found.standard_error < 0.08 * truth


@pytest.mark.slow
def test_importance_sampling_covers_the_truth_over_repeated_trials():
    event = (100 * ib.Output(0) > 400) | ~(ib.Output(1) > -4.2)
    truth = stats.norm.sf(4) + stats.norm.sf(4.2)
    bounds = [
        ib.bound(analysis.importance(lambda x: x, normals(3), 3000, s, goal=event), kl=0.0)
        for s in range(50)
    ]
    assert np.mean([b.lower < truth < b.upper for b in bounds]) >= 0.9
    assert np.median([b.upper / b.lower for b in bounds]) < 1.5


def test_importance_sampling_resolves_a_large_tilt():
    found = analysis.importance(total, normals(3), 10_000, 1, kl=15)
    bound = ib.bound(found, kl=15)
    assert within(bound.estimate, [-math.sqrt(30), math.sqrt(30)], bound.standard_error)
    assert max(bound.standard_error) < 0.01
    assert within(found.cgf(5).value, 12.5, found.cgf(5).standard_error)


def test_importance_sampling_of_a_field():
    grid = ib.Grid((16, 12))
    deviation = math.sqrt(FIELD.covariance_matrix(grid).mean())
    model = ib.Simulator(log_mean, grid, vectorised=True)
    found = analysis.importance(model, FIELD, 4000, 1, goal=ib.Output() > 0.3 + 5 * deviation)
    assert within(found.mean, stats.norm.sf(5), found.standard_error)
    assert found.standard_error < 0.15 * found.mean
    flow, leak = aquifer(16, 12), OUTFLOW > 4
    assert agrees(
        analysis.importance(flow, FIELD, 4000, 1, goal=leak),
        ib.simulate(flow, FIELD, {"g": leak}, 100_000, 2)["g"],
    )


def test_a_target_out_of_reach_is_noted_and_not_called_impossible():
    found = analysis.importance(lambda x: x[:, 0] > 30, normals(2), 1000, 1, above=0.5)
    assert "stopped short" in repr(found)
    assert ib.bound(found, kl=0.0, support=(0, 1)).upper > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("method", ["quasi_random", "multilevel", "importance"])
def test_bounds_hold_the_exact_bound_over_repeated_trials(method):
    law, kl = stats.beta(2, 5), 0.5
    options = {
        "multilevel": {"levels": [Level(lambda x: 1.1 * x[:, 0] + 0.02 * x[:, 1], 0.01)]},
        "importance": {"kl": kl},
    }.get(method, {})
    exact, held = ib.bound(law, kl=kl), []
    questions = [lambda b: b, lambda b: b.quantile(0.6), lambda b: b.probability(above=0.5)]
    for seed in range(40):
        found = getattr(analysis, method)(
            first, {"x": law, "y": stats.norm()}, 1024, seed, **options
        )
        bound = ib.bound(found, kl=kl, support=(0, 1))
        held.append(
            [
                q(bound).lower <= q(exact).lower and q(exact).upper <= q(bound).upper
                for q in questions
            ]
        )
        assert bound.upper - bound.lower < 1.25 * (exact.upper - exact.lower)
    assert np.mean(held, axis=0).min() >= 0.9
    band = ib.bound(found, kl=0.0).cdf()
    assert np.all(
        (band.lower <= law.cdf(band.thresholds)) & (law.cdf(band.thresholds) <= band.upper)
    )


def test_an_open_side_stays_infinite_and_an_event_is_bounded_as_one():
    found = analysis.quasi_random(first, normals(1), 2**14, 1)
    bound = ib.bound(found, kl=[0.0, 0.5, np.inf])
    assert np.all(np.isinf(bound.upper))
    assert bound.estimate[1][1] == pytest.approx(1, abs=0.01)
    assert "Sobol points" in repr(bound)
    event = ib.bound(
        analysis.quasi_random(first, normals(1), 2**14, 1, goal=ib.Output() > 1), kl=0.1
    )
    low, high = coin_bounds(stats.norm.sf(1), 0.1)
    assert low - 0.005 < event.lower < low < high < event.upper < high + 0.005
    reached = optimize.brentq(lambda kl: coin_bounds(stats.norm.sf(1), kl)[1] - 0.5, 0.01, 1)
    assert event.least_budget(0.5).estimate == pytest.approx(reached, rel=0.01)
    constant = ib.bound(
        analysis.quasi_random(lambda x: 0 * x[:, 0] + 2, normals(1), 256, 1), kl=0.1, support=(0, 3)
    )
    assert 0 < constant.lower < 2 < constant.upper < 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analysis.multilevel(first, normals(2), 500), "needs its cheaper models"),
        (
            lambda: analysis.multilevel(first, normals(2), 500, levels=[first]),
            "cost of level 1 is unknown",
        ),
        (lambda: analysis.multilevel(first, normals(2), 30, levels=[Level(first, 0.5)]), "raise n"),
        (
            lambda: analysis.multilevel(first, normals(2), 500, levels=[Level(first, 0.1, 4.0)]),
            "pilot run gives",
        ),
        (
            lambda: analysis.multilevel(
                first, normals(2), 500, levels=[Level(first, 0.1, 0)], method="mlmc"
            ),
            "known mean",
        ),
        (
            lambda: analysis.multilevel(
                first, normals(2), 500, levels=[Level(lambda x: x[:, 0] * np.nan, 0.1)]
            ),
            "level 1 gave NaN",
        ),
        (
            lambda: analysis.multilevel(
                aquifer(8, 8), FIELD, 500, goal=OUTFLOW, levels=[aquifer(4, 4)]
            ),
            "same grid",
        ),
        (
            lambda: analysis.multilevel(aquifer(8, 8), FIELD, 500, goal=OUTFLOW, levels=[3]),
            "must divide",
        ),
        (
            lambda: analysis.multilevel(
                aquifer(8, 8), replace(FIELD, mean=800.0), 500, goal=OUTFLOW
            ),
            "natural logarithms",
        ),
        (lambda: analysis.importance(first, normals(2), 500), "needs a target"),
        (lambda: Level(first, 0), "must be positive"),
        (
            lambda: ib.bound(analysis.quasi_random(first, normals(1), 64), 0.1, support=(0, 1)),
            "outside the declared",
        ),
        (lambda: analysis.quasi_random(first, normals(1), 64, 1).cgf(50), "do not resolve"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def covers(estimates, truth):
    low, high = np.transpose([each.interval() for each in estimates])
    return np.mean((low < truth) & (truth < high))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "inputs", "level", "truth"),
    [
        (lambda x: x.max(axis=1), normals(6), 4.5, 6 * stats.norm.sf(4.5)),
        (
            lambda x: np.maximum(x[:, 0], 10 * x[:, 1] - 35.5),
            normals(2),
            4.5,
            stats.norm.sf(4.5) + stats.norm.sf(4),
        ),
        (
            lambda x: x.sum(axis=1),
            dict.fromkeys("abcd", stats.bernoulli(0.01)),
            2.5,
            stats.binom(4, 0.01).sf(2),
        ),
    ],
    ids=["many regions", "one that steepens late", "discrete"],
)
def test_importance_sampling_loses_no_region(model, inputs, level, truth):
    trials = [analysis.importance(model, inputs, 3000, seed, above=level) for seed in range(30)]
    assert covers([each.probability(above=level) for each in trials], truth) >= 0.86


@pytest.mark.slow
def test_what_only_the_model_rarely_does_is_within_the_bound():
    def low(x):
        return 0.1 * x[:, 0]

    inputs, chance = dict.fromkeys("ab", stats.uniform()), 0.01
    shares = np.append(np.full(500, (1 - chance) / 500), chance)
    truth = worst_mean(np.append((np.arange(500) + 0.5) / 5000, 1), 0.01, shares)
    trials = [
        analysis.multilevel(
            lambda x: np.where(x[:, 1] < chance, 1, low(x)),
            inputs,
            2000,
            seed,
            levels=[Level(low, 0.01)],
        )
        for seed in range(60)
    ]
    assert np.mean([ib.bound(each, 0.01, support=(0, 1)).upper > truth for each in trials]) >= 0.95
    assert covers([each.expect(np.positive) for each in trials], 0.0595) >= 0.88


def test_sobol_points_that_all_agree_about_a_jump_keep_an_error():
    trials = [
        analysis.quasi_random(lambda x: 5 * (x[:, 0] > 2.14) + 0.01 * x[:, 0], normals(1), 1024, s)
        for s in range(30)
    ]
    assert covers([each.expect(np.positive) for each in trials], 5 * stats.norm.sf(2.14)) >= 0.9


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    for method, options in [
        ("quasi_random", lambda s: {}),
        ("importance", lambda s: {"above": 3 * s}),
        ("multilevel", lambda s: {"levels": [Level(lambda x: s * correlated(0.9)(x), 0.01)]}),
    ]:
        plain, scaled = (
            getattr(analysis, method)(lambda x, s=s: s * x[:, 0], normals(2), 512, 1, **options(s))
            for s in (1.0, scale)
        )
        assert scaled.standard_error / scale == pytest.approx(plain.standard_error, rel=1e-3)
        assert "times as efficient" in repr(scaled)


def test_a_level_that_costs_more_than_the_model_is_left_out():
    found = analysis.multilevel(first, normals(1), 100, 1, levels=[Level(first, 50)])
    assert (found.method, found.count) == ("plain", 100)
    assert "no cheaper" in repr(found)
