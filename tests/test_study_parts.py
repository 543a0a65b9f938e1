"""The pieces under `assess`, each against an independent calculation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

import infobound as ib
from helpers import box_mesh, implied_covariance
from infobound import _core
from infobound.fields.sequential import Planned, SequentialPlan
from infobound.flow.refinement import Refinement
from infobound.study.connected import connected
from infobound.study.evidence import Evidence, Outcomes, Statistic, Tails

GRID = ib.Grid((24, 16), (48.0, 32.0))
WELLS = np.vstack([np.random.default_rng(0).uniform(-4, 36, (30, 2)), GRID.centres[[5, 200]]])
PLAN = SequentialPlan(GRID, WELLS, ib.Exponential(1.0, 1.0), 2)


@given(
    st.sampled_from([0.5, 1.0, 1.5, 2.5]),
    st.tuples(st.floats(0, 4.5), st.floats(0, 4.5)),
    st.floats(-90, 90),
    st.sampled_from([1e-3, 0.3]),
    st.booleans(),
)
def test_the_shared_plan_has_the_exact_mean_and_nearly_the_covariance(
    smoothness, logs, angle, nugget, is_error
):
    prior = ib.Field(ib.Matern(2.0, np.exp(logs), smoothness, angles=angle), 1.0, nugget)
    field = Planned(prior, np.sin(WELLS[:, 0] / 9), is_error, PLAN)
    sampler, exact = field.sampler(GRID), field.conditioned()
    found, expected = implied_covariance(sampler), exact.covariance_matrix(GRID)
    assert sampler.method == "sequential"
    assert sampler.mean == pytest.approx(exact.mean_at(GRID))
    assert np.abs(found - expected).max() < 0.08 * expected.max()
    assert found.mean() == pytest.approx(expected.mean(), rel=0.03)


def test_the_shared_plan_gives_common_random_numbers_and_leaves_smooth_fields_exact():
    def planned(covariance):
        return Planned(ib.Field(covariance, 0.0, 0.1), np.zeros(32), False, PLAN)

    first, second = (
        planned(c).sample(GRID, 50, seed=1).ravel()
        for c in (ib.Exponential(1.0, 5.0), ib.Matern(2.0, (4.0, 8.0)))
    )
    assert np.corrcoef(first, second)[0, 1] > 0.8
    assert planned(ib.SquaredExponential(1.0, 5.0)).sampler(GRID).method != "sequential"


@pytest.mark.parametrize("length", [3.3, 7.1, 19.7])
def test_the_last_digits_of_a_fit_do_not_change_the_shared_plan(length):
    def sample(covariance):
        plan = SequentialPlan(GRID, WELLS, covariance, 1)
        return Planned(ib.Field(covariance), np.zeros(32), False, plan).sample(GRID, 4, seed=1)

    first, second = (sample(ib.Exponential(1.0, length * (1 + gap))) for gap in (0, 1e-14))
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_signs_are_drawn_from_their_conditional_law():
    covariance, sizes = (
        ib.Field(ib.Exponential(1.0, 2.0)).covariance_matrix([0, 1, 3]),
        np.array([1.0, 0.5, 0.8]),
    )
    rng = np.random.default_rng(0)
    draws = np.array(
        [
            _core.draw_signs(np.linalg.inv(covariance), sizes, rng.random((3, 60)))[:, 0]
            for _ in range(6000)
        ]
    )
    patterns, counts = np.unique(draws, axis=0, return_counts=True)
    density = stats.multivariate_normal(cov=covariance).pdf(patterns)
    assert stats.chisquare(counts, 6000 * density / density.sum()).pvalue > 0.001


def test_connected_fields_connect_the_right_extreme_and_honour_the_wells():
    grid = ib.Grid((64, 64))
    cells = np.random.default_rng(0).choice(grid.cells, 40, replace=False)
    gaussian = ib.Field(ib.Exponential(1.0, 4.0))
    wells = gaussian.sample(grid.centres[cells], 6, seed=1)
    plan = SequentialPlan(grid, grid.centres[cells], gaussian.covariance, 1)

    def largest_zone(mask):
        return np.bincount(ndimage.label(mask)[0].ravel())[1:].max() / mask.sum()

    for high in (True, False):
        by_site = np.array(
            [
                connected(gaussian, values, plan, high, seed).sample(grid, 20, seed)
                for seed, values in enumerate(wells)
            ]
        )
        fields = np.concatenate(by_site)
        tops, bottoms = (
            np.mean([largest_zone(s * f > np.quantile(s * f, 0.65)) for f in fields])
            for s in (1, -1)
        )
        assert (tops > 2 * bottoms) if high else (bottoms > 2 * tops)
        misfits = by_site.reshape(6, 20, -1)[..., cells] - wells[:, None]
        assert np.abs(np.median(misfits, axis=1)).max() < 0.6
        assert np.median(np.abs(misfits)) < 0.1
        assert fields.var() == pytest.approx(gaussian.covariance.variance, rel=0.3)


@pytest.mark.parametrize("statistic", [Statistic(inside=(2.5, np.inf)), Statistic(level=0.9)])
def test_the_reach_of_the_alternatives_keeps_its_confidence(statistic):
    shifts, rng, excess = np.linspace(-0.5, 0.5, 20)[:, None], np.random.default_rng(0), []
    farthest = stats.norm(0.5)
    truth = farthest.sf(2.5) if statistic.level is None else farthest.ppf(0.9)
    for _ in range(150):
        nominal = rng.normal(size=4000)
        values = shifts + 0.8 * nominal[:200] + 0.6 * rng.normal(size=200)
        evidence = Evidence(
            nominal,
            (-np.inf, np.inf),
            False,
            (Outcomes("shifted", Tails(0, 0), values),),
            None,
            None,
            0.025,
        )
        excess.append(evidence.reach(statistic, 1).limit - truth)
    assert np.mean(np.greater_equal(excess, 0)) >= 0.95
    assert np.median(excess) < (0.05 if statistic.level is None else 0.4)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_split_mesh_fills_its_parents_and_keeps_its_boundaries(dimension):
    mesh = box_mesh(dimension, 3)[1]
    finer = Refinement(ib.Darcy(mesh, head={"xmin": 1.0, "xmax": 0.0}))
    split = finer.flow.grid
    assert split.volumes == pytest.approx(mesh.volumes[finer.parents] / 2**dimension)
    assert split.centres.reshape(mesh.cells, -1, dimension).mean(axis=1) == pytest.approx(
        mesh.centres
    )
    assert len(split.outer_facets) == 2 ** (dimension - 1) * len(mesh.outer_facets)
    assert finer.flow.solve(np.ones(split.cells)).outflow("xmax") == pytest.approx(1.0)


def test_refinement_carries_arrays_in_problems_and_goals():
    grid, rng = ib.Grid((6, 4, 2)), np.random.default_rng(0)
    recharge, active = rng.uniform(0, 1, (6, 4)), np.ones(grid.shape, bool)
    active[2, 1] = False
    flow = ib.Darcy(grid, head={"xmax": 0.0}, recharge=recharge, active=active)
    finer = Refinement(flow)
    solution = finer.flow.solve(np.ones((12, 8, 4)))
    assert solution.outflow("xmax") == pytest.approx(recharge.sum() - recharge[2, 1])
    goal = 2 * ib.MeanHead(grid.centres[:, 0].reshape(grid.shape) < 2)
    assert solution.value(finer.goal(goal)) == pytest.approx(
        flow.solve(np.ones(grid.shape)).value(goal), rel=0.05
    )
    assert Refinement(ib.Darcy(ib.Grid((36,)), head={"xmin": 0.0}, coarsen=9)).flow.coarsen == 3
