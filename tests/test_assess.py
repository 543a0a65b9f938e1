import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import infobound as ib
from helpers import box_mesh, coin_bounds

GRID = ib.Grid((12, 12), (10.0, 10.0))
FLOW = ib.Darcy(GRID, head={"xmin": 1.0, "xmax": 0.0})
TRUTH = ib.Field(ib.Matern(1.5, 2.0), nugget=0.1)
POINTS = np.random.default_rng(0).uniform(0, 10, (50, 2))
VALUES = TRUTH.sample(POINTS, 1, seed=1)[0]
OUTFLOW = ib.Outflow("xmax")
THRESHOLD = float(
    np.quantile(
        ib.simulate(FLOW, TRUTH.condition(POINTS, VALUES), {"q": OUTFLOW}, 4000, 9).samples("q"),
        0.85,
    )
)
GOALS = {"leak": OUTFLOW > THRESHOLD, "outflow": OUTFLOW, "head": ib.Head((5.0, 5.0))}
QUICK = {"n": 3000, "refits": 39, "n_each": 200, "non_gaussian": False}


def assess(goals=GOALS, flow=FLOW, points=POINTS, values=VALUES, **options):
    return ib.assess(flow, points, values, goals, **{"seed": 1, **QUICK, **options})


def direct(field, goal, flow=FLOW, n=40_000):
    return ib.simulate(flow, field, {"goal": goal}, n, seed=77).samples("goal")


@pytest.fixture(scope="module")
def study():
    return assess(n=20_000, limits={"leak": 0.9, "outflow": ib.Limit(at_least=10.0)})


def test_an_events_interval_is_the_ball_of_its_budget_and_holds_the_alternatives(study):
    leak = study["leak"]
    assert isinstance(leak, ib.Bound)
    assert leak.estimate == pytest.approx(coin_bounds(leak.nominal, leak.budget))
    assert leak.lower <= leak.estimate[0] < 0.15 < leak.estimate[1] < leak.upper
    (values,) = leak.alternatives.values()
    assert np.mean((leak.lower <= values) & (values <= leak.upper)) >= 0.9
    assert leak.lower <= leak.spread[0] < leak.spread[1] <= leak.upper
    assert (leak.budget_kind, leak.approximate, leak.informative) == ("goal", True, True)
    assert "bootstrap refits (36 of 39)" in leak.covers


def test_the_nominal_values_are_those_of_the_exact_sampler(study):
    exact = direct(study.field, OUTFLOW)
    assert study["leak"].nominal == pytest.approx(np.mean(exact > THRESHOLD), abs=0.012)
    levels = [0.05, 0.5, 0.95]
    assert study["outflow"].quantile(levels).nominal == pytest.approx(
        np.quantile(exact, levels), rel=0.005
    )


def test_a_continuous_goal_leads_with_quantiles_that_each_have_budgets(study):
    outflow = study["outflow"]
    found = outflow.quantile([0.05, 0.5, 0.95])
    assert outflow.upper == math.inf
    assert np.all(
        (found.lower > 0) & (found.lower < found.spread[0]) & (found.spread[1] < found.upper)
    )
    assert np.all(np.diff(found.upper) > 0)
    assert np.all(found.budget == np.minimum(*found.budgets))
    assert found[2].upper == outflow.quantile(0.95).upper
    text = str(study)
    assert text.index("outflow: P5 ") < text.index("outflow: P50") < text.index("outflow: P95")
    assert "outflow: mean" not in text
    assert "head: mean" in text
    assert "guaranteed at" not in text


def test_a_quantiles_budget_is_the_divergence_at_its_end(study):
    median, outflows = study["outflow"].quantile(0.5), direct(study.field, OUTFLOW)
    passed = np.mean(outflows > median.upper)
    assert median.budgets[1] == pytest.approx(
        stats.entropy([0.5, 0.5], [passed, 1 - passed]), rel=0.15
    )


def test_the_band_and_probabilities_agree_with_the_quantiles(study):
    outflow = study["outflow"]
    top = outflow.quantile(0.9)
    band = outflow.cdf([top.lower, top.upper])
    assert (band.upper[0], band.lower[1]) == pytest.approx((0.9, 0.9), abs=0.01)
    derived = outflow.probability(above=THRESHOLD)
    assert (derived.lower, derived.upper) == pytest.approx(
        (study["leak"].lower, study["leak"].upper)
    )


def test_verdicts_and_the_budget_that_overturns_them(study):
    leak, met = study["leak"], study.verdicts["leak"]
    assert met.outcome == "met"
    assert met
    assert met.budget == leak.budget < met.overturning_budget
    assert coin_bounds(leak.nominal, met.overturning_budget)[1] == pytest.approx(0.9, abs=0.02)
    assert (study.verdicts["outflow"].outcome, study.verdicts["outflow"].subject) == (
        "not met",
        "P5",
    )
    undecided = leak.verdict((leak.nominal + leak.upper) / 2)
    assert (undecided.outcome, undecided.nominal_meets, bool(undecided)) == (
        "undecided",
        True,
        False,
    )
    assert (
        study["head"].verdict(ib.Limit(at_most=1.0, probability="mean")).overturning_budget
        == math.inf
    )


def test_the_worst_field_is_the_mean_field_where_the_event_happens(study):
    fields = study.field.sample(GRID, 20_000, seed=77)
    expected = fields[direct(study.field, OUTFLOW, n=20_000) > THRESHOLD].mean(
        axis=0
    ) - study.field.mean_at(GRID)
    found = study.worst_field("leak") - study.field.mean_at(GRID)
    assert found.mean() == pytest.approx(expected.mean(), rel=0.2)
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.7
    assert study.worst_field("outflow").mean() < study.worst_field("outflow", "upper").mean()


def test_the_mesh_shift_is_that_of_the_same_fields_on_split_cells(study):
    finer = replace(FLOW, grid=ib.Grid((24, 24), GRID.size))
    fields = np.exp(study.field.sample(GRID, 60, seed=3))
    shifts = [
        finer.solve(np.kron(k, np.ones((2, 2)))).outflow("xmax") - FLOW.solve(k).outflow("xmax")
        for k in fields
    ]
    assert study["outflow"].mesh_shift == pytest.approx(np.mean(shifts), rel=0.1)


def test_a_study_repeats_on_any_threads_and_its_findings_pickle():
    first, second = (assess(threads=n, non_gaussian=True) for n in (1, 3))
    assert str(first) == str(second)
    assert first["outflow"].quantile(0.3).upper == second["outflow"].quantile(0.3).upper
    assert assess(seed=2)["leak"].upper != assess()["leak"].upper
    assert str(pickle.loads(pickle.dumps(first["outflow"]))) == str(first["outflow"])
    assert str(pickle.loads(pickle.dumps(first))) == str(first)


def test_your_own_alternatives_are_covered(study):
    wetter = ib.Field(ib.SquaredExponential(0.2, 1.0), mean=1.0, nugget=1.0)
    steeper = replace(FLOW, head={"xmin": 1.5, "xmax": 0.0})
    realisations = ib.Field(ib.Exponential(0.3, 2.0), mean=-3.0).sample(GRID, 300, seed=1)
    dry = np.median([FLOW.solve(np.exp(each)).outflow("xmax") for each in realisations])
    for own, median in (
        (wetter, np.median(direct(wetter.condition(POINTS, VALUES), OUTFLOW))),
        (steeper, 1.5 * study["outflow"].quantile(0.5).nominal),
        (realisations, dry),
    ):
        found = assess(alternatives={"mine": own})["outflow"].quantile(0.5)
        assert (
            not study["outflow"].quantile(0.5).lower < median < study["outflow"].quantile(0.5).upper
        )
        assert found.lower < median < found.upper
        assert found.alternatives["mine"] == pytest.approx([median], rel=0.02)
        assert "mine" in found.covers


def test_a_scenario_is_run_with_the_refits_and_may_have_another_grid(study):
    shorter = replace(FLOW, grid=ib.Grid((8, 10), (7.0, 10.0)))
    found = assess({"q": OUTFLOW}, alternatives={"near": shorter})["q"].quantile(0.5)
    assert len(found.alternatives["near, with bootstrap refits"]) == 39
    assert found.upper > 1.03 * found.alternatives["near"][0]


def test_a_scenario_may_leave_the_nominal_range_of_a_goal():
    higher, head = replace(FLOW, head={"xmin": 4.0, "xmax": 0.0}), GOALS["head"]
    found = assess(
        {"flood": head > 1.2, "head": head}, alternatives=[higher], limits={"flood": 0.1}
    )
    assert found["flood"].upper >= np.mean(direct(found.field, head, higher, 4000) > 1.2) > 0.5
    assert found.verdicts["flood"].outcome == "undecided"
    assert found["head"].upper >= 4 * found["head"].nominal


def test_a_bare_pair_is_one_alternative():
    found = assess({"q": OUTFLOW}, alternatives=(replace(FLOW), TRUTH))
    assert list(found["q"].alternatives) == ["bootstrap refits", "alternative 1"]


@pytest.mark.slow
def test_wells_in_one_patch_bring_fields_that_vary_beyond_them(study):
    truth = ib.Field(ib.Matern(0.3, 0.4) + ib.Matern(1.0, 4.0), nugget=0.05)
    points, held, by_refits = POINTS[:25] / 6, [], []
    for trial in range(32):
        values = truth.sample(points, 1, seed=trial)[0]
        true = np.quantile(direct(truth.condition(points, values), OUTFLOW, n=2000), [0.05, 0.95])
        found = assess({"q": OUTFLOW}, FLOW, points, values)
        band = found["q"].quantile([0.05, 0.95])
        held.append(band.lower[0] < true[0] and true[1] < band.upper[1])
        low, high = (each.alternatives["bootstrap refits"] for each in (band[0], band[1]))
        by_refits.append(low.min() < true[0] and true[1] < high.max())
    assert sum(held) >= 24 > 20 > sum(by_refits)
    assert "far from every well" in str(found)
    assert "far from every well" not in str(study)


def test_no_refit_swings_wildly_between_two_close_wells():
    points = np.random.default_rng(6).uniform(0, 1, (80, 2)) * 20
    flow = ib.Darcy(ib.Grid((20, 20)), head=FLOW.head)
    found = assess({"q": OUTFLOW}, flow, points, TRUTH.sample(points, 1, seed=6)[0], seed=6)["q"]
    assert found.alternatives["bootstrap refits"].max() < 1.5 * found.nominal


def test_a_lone_outlier_gives_finite_intervals():
    values = np.append(0.3 * VALUES[:11], 8.0)
    band = assess({"q": OUTFLOW}, FLOW, POINTS[:12], values, non_gaussian=None)["q"].quantile(0.95)
    assert band.nominal < band.upper < 1e5


def test_a_limit_within_the_mesh_shift_is_undecided(study):
    low = study["outflow"].quantile(0.05)
    near, far = (
        study["outflow"].verdict(ib.Limit(at_least=low.lower + k * low.mesh_shift))
        for k in (0.5, 1.5)
    )
    assert (near.outcome, near.mesh_decides, far.outcome) == ("undecided", True, "met")
    with pytest.raises(ValueError, match="a finding on P5"):
        low.verdict(ib.Limit(at_most=1.0, probability=0.99))


def test_greater_confidence_widens_the_interval():
    low, high = (assess(confidence=each)["leak"] for each in (0.6, 0.995))
    assert high.lower <= low.lower < low.upper < high.upper


def test_an_event_that_only_an_alternative_sees_is_not_called_impossible():
    steeper = replace(FLOW, head={"xmin": 3.0, "xmax": 0.0})
    found = assess({"leak": OUTFLOW > 3 * THRESHOLD}, alternatives=[steeper])["leak"]
    assert found.nominal == 0
    assert found.upper > 0.15
    assert found.count > QUICK["n"]
    assert "never happened" in str(found)


def test_a_rare_event_gets_more_samples_and_a_limit_above_zero():
    found = assess({"never": OUTFLOW > 100.0})["never"]
    assert found.count == 16 * QUICK["n"]
    assert 2 / 1600 < found.upper < 5 / 1600


def test_an_interval_that_says_nothing_says_so():
    scenarios = [replace(FLOW, head={"xmin": x, "xmax": 0.0}) for x in (0.1, 10.0)]
    found = assess({"leak": GOALS["leak"]}, alternatives=scenarios)
    assert not found["leak"].informative
    assert "says nothing" in str(found)


def test_two_facies_bring_connected_alternatives_that_honour_the_wells():
    values = 2 * np.tanh(3 * VALUES) + 0.1 * VALUES
    found = assess({"q": OUTFLOW}, values=values, non_gaussian=None)
    assert "reject a Gaussian law" in str(found)
    assert "do not reject" not in str(found)
    assert len(found["q"].alternatives) == 3
    assert "too narrow" in str(assess({"q": OUTFLOW}, values=values))


def test_other_kinds_of_budget():
    goals = {name: GOALS[name] for name in ("leak", "head")}
    fixed, field, hybrid = (
        assess(goals, budget=b) for b in (0.001, "field", ib.BlockMeans(GRID, 3))
    )
    plain = ib.bound(ib.simulate(FLOW, fixed.field, goals, 3000, seed=1)["leak"], kl=0.001)
    assert (fixed["leak"].lower, fixed["leak"].upper) == (plain.lower, plain.upper)
    assert "too small for them" in str(fixed)
    assert fixed["head"].quantile(0.9).budget == 0.001
    assert assess(goals)["leak"].budget < hybrid["leak"].budget < field["leak"].budget
    assert hybrid["leak"].subject == "mean (hybrid)"
    assert "head: mean (hybrid)" in str(hybrid)
    assert "says nothing" in str(field)
    with pytest.raises(ValueError, match="bounds no quantile"):
        hybrid["head"].verdict(0.9)


def test_your_own_fits_a_trend_and_a_nugget_that_is_error():
    fit = ib.fit(POINTS, VALUES, ib.Spherical)
    assert assess({"q": OUTFLOW}, fits=[fit]).field.prior == fit.field
    sloped = assess(
        {"q": OUTFLOW},
        values=VALUES + POINTS[:, 0],
        trend="linear",
        nugget_is_error=True,
        non_gaussian=True,
    )
    assert sloped.fits[0].parameters["trend_x"] == pytest.approx(1, abs=0.4)
    assert sloped.field.nugget == 0
    medians = [np.median(each) for each in sloped["q"].quantile(0.5).alternatives.values()]
    assert max(medians) < 2 * min(medians)


@pytest.mark.parametrize("kind", ["line", "block", "triangles", "far origin"])
def test_other_spaces(kind):
    space = {
        "line": ib.Grid((60,), (1.0,)),
        "block": ib.Grid((5, 5, 4), (1.0, 1.0, 1.0)),
        "triangles": box_mesh(2, 6)[1],
        "far origin": ib.Grid((8, 8), (1.0, 1.0), (7e5, 3.2e6)),
    }[kind]
    points = np.random.default_rng(1).uniform(0, 1, (30, space.dimension)) + getattr(
        space, "origin", 0
    )
    values = ib.Field(ib.Exponential(1.0, 0.3), -12.0).sample(points, 1, 1)[0]
    flow = ib.Darcy(space, head={"xmin": stats.uniform(1, 0.2), "xmax": 0.0})
    found = assess({"q": OUTFLOW}, flow, points, values, non_gaussian=True)
    median = found["q"].quantile(0.5)
    assert median.nominal == pytest.approx(
        np.median(direct(found.field, OUTFLOW, flow, 8000)), rel=0.03
    )
    assert 0 < median.lower < median.nominal < median.upper < 4 * median.lower
    assert -0.2 * median.nominal < median.mesh_shift < 1e-9 * median.nominal


def test_a_goal_on_whole_arrays_has_no_finer_mesh():
    found = assess({"top": ib.Function(lambda h: h[:, 6].max(axis=1), ib.Heads()), "q": OUTFLOW})
    assert found["top"].mesh_shift is None
    assert found["q"].mesh_shift < 0
    assert "top: no finer mesh was tried" in str(found)


def test_a_failure_names_its_alternative():
    with pytest.raises(ib.SampleError, match="in the alternative 'still"):
        assess(
            {"inverse": 1 / OUTFLOW},
            alternatives={"still": replace(FLOW, head={"xmin": 0.0, "xmax": 0.0})},
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"points": POINTS[:6], "values": VALUES[:6]},
            "too few measurements: this needs at least 10",
        ),
        ({"values": np.ones(50)}, "all the values are equal"),
        ({"points": POINTS + 500}, "all the wells lie far from the grid"),
        ({"points": POINTS / 1000}, "share their units"),
        ({"points": POINTS[:, 0]}, "1 coordinate"),
        ({"values": 100 * np.exp(VALUES)}, "pass np.log"),
        ({"limits": {"lek": 0.1}}, "unknown goal in limits 'lek'"),
        ({"limits": {"leak": 5}}, "is a probability"),
        ({"budget": "hybrid"}, "BlockMeans"),
        ({"budget": "field", "alternatives": [replace(FLOW)]}, "cannot cover the alternative"),
        ({"alternatives": 200}, "use refits="),
        ({"alternatives": {"mine": np.zeros((3, 5, 5))}}, r"'mine'.*need \(count, 12, 12\)"),
        ({"alternatives": {"bootstrap refits": TRUTH}}, "rename it"),
        ({"fits": [ib.fit(POINTS, -VALUES, ib.Exponential)]}, "other measurements"),
        ({"values": POINTS[:, 0], "trend": "linear"}, "linear trend exactly"),
        ({"points": POINTS * [1, 0.002], "trend": "linear"}, "cannot decide this trend"),
        ({"points": POINTS[:10], "values": VALUES[:10], "trend": "quadratic"}, "too few for a"),
        ({"n_each": 3}, "at least 50"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        assess(**options)


@pytest.mark.slow
def test_coverage_over_repeated_trials():
    held, bars = [], []
    for trial in range(40):
        points = np.random.default_rng(trial).uniform(0, 10, (50, 2))
        values = TRUTH.sample(points, 1, seed=trial)[0]
        threshold = np.quantile(direct(TRUTH.condition(points, values), OUTFLOW, n=4000), 0.85)
        leak = assess({"leak": threshold < OUTFLOW}, FLOW, points, values, seed=trial)["leak"]
        held.append(leak.lower <= 0.15 <= leak.upper < leak.lower + 0.9)
        bars.append(abs(leak.nominal - 0.15) < 2 * math.sqrt(0.15 * 0.85 / leak.count))
    assert np.mean(held) >= 0.85
    assert np.mean(bars) < 0.4
