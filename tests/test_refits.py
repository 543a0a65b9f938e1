import itertools
import pickle

import numpy as np
import pytest

import infobound as ib
from helpers import python


def fitted(n, family=ib.Exponential, **options):
    points = np.random.default_rng(n).uniform(0, 100, (n, 2))
    values = ib.Field(ib.Exponential(2.0, 15.0), 1.0, 0.2).sample(points, 1, n)[0]
    return ib.fit(points, values, family, **options)


@pytest.mark.parametrize(
    ("n", "family", "options"),
    [
        (50, ib.Exponential, {}),
        (130, ib.Exponential, {}),
        (130, ib.Matern, {"restricted": True, "trend": "linear"}),
        (130, ib.Matern, {"anisotropy": True}),
    ],
)
def test_each_bootstrap_refit_is_the_fit_to_its_own_draw(n, family, options):
    fit = fitted(n, family, **options)
    refits = fit.bootstrap(12, seed=4)
    endless = 0
    for k, values in enumerate(fit.field.sample(fit.points, 12, seed=4)):
        direct = ib.fit(fit.points, values, family, **options)
        # A restricted likelihood may level out as the length grows, and so have no maximum.
        if options.get("restricted") and direct.parameters["length"] > 2000:
            assert refits.parameters["length"][k] > 2000
            endless += 1
            continue
        assert refits.converged[k]
        assert refits.log_likelihood[k] == pytest.approx(direct.log_likelihood, abs=1e-4)
        assert ib.relative_entropy(refits[k], direct.field, fit.points) < 1e-3
    assert endless < 3


def test_the_bootstrap_spreads_as_the_fisher_information_says():
    fit = fitted(300, fixed={"length": 15.0, "nugget": 0.0})
    found = fit.bootstrap(4000, seed=1).parameters
    precision = np.linalg.inv(fit.field.covariance_matrix(fit.points))
    assert found["mean"].std() == pytest.approx(precision.sum() ** -0.5, rel=0.04)
    assert found["variance"].std() == pytest.approx(
        fit.parameters["variance"] * (2 / 300) ** 0.5, rel=0.04
    )


@pytest.mark.parametrize("n", [40, 110])
def test_a_refit_depends_only_on_its_seed_and_index(n):
    fit = fitted(n)
    many = fit.bootstrap(700, seed=2, threads=1)
    assert many[:9] == fit.bootstrap(9, seed=2, threads=3)
    assert many == fit.bootstrap(700, seed=2, threads=2)
    assert many[0] != fit.bootstrap(1, seed=3)[0]
    assert pickle.loads(pickle.dumps(many)) == many
    assert "700 bootstrap refits" in str(many)


def every_fit(points, values, kept, size):
    rest = itertools.combinations(range(kept, len(values)), size - kept)
    sets = [[*range(kept), *each] for each in rest]
    return np.array([ib.fit(points[s], values[s], ib.Exponential).log_likelihood for s in sets])


def test_subsets_and_enlargements_are_fits_to_evenly_chosen_rows():
    whole = fitted(40)
    points, values = whole.points, whole.values
    part = ib.fit(points[:35], values[:35], ib.Exponential)
    for refits, expected in (
        (whole.subsets(800, 39, seed=1), every_fit(points, values, 0, 39)),
        (part.enlargements(800, 37, points, values, seed=1), every_fit(points, values, 35, 37)),
    ):
        distances = np.abs(refits.log_likelihood[:, None] - expected)
        assert distances.min(axis=1).max() < 1e-4
        counts = np.bincount(distances.argmin(axis=1), minlength=len(expected))
        assert np.abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5


def test_refits_of_uncorrelated_data_still_explore_lengths():
    points = np.random.default_rng(0).uniform(0, 100, (120, 2))
    fit = ib.fit(points, np.random.default_rng(6).normal(size=120), ib.Exponential)
    found = fit.bootstrap(100, seed=1).parameters
    assert np.sum((found["length"] > 3) & (found["variance"] > 0.02)) >= 5


def test_bad_sizes_and_subsets_without_a_likelihood():
    fit = fitted(40)
    with pytest.raises(ValueError, match="at most 40"):
        fit.subsets(5, 41)
    with pytest.raises(ValueError, match="at most 40"):
        fit.enlargements(5, 41, fit.points, fit.values)
    flat = ib.fit(np.arange(30.0), [0.0] * 29 + [1.0], ib.Exponential, fixed={"mean": 0.0})
    with pytest.raises(ValueError, match="has no likelihood"):
        flat.subsets(50, 5, seed=1)


def test_budgets_for_a_sequence_of_fields():
    fit, grid = fitted(40), ib.Grid((8, 8), (100, 100))
    refits = fit.bootstrap(5, seed=1)
    expected = [ib.relative_entropy(each, fit.field, grid) for each in refits]
    assert ib.relative_entropy(refits, fit.field, grid) == pytest.approx(expected)


@pytest.mark.slow
def test_ctrl_c_stops_a_long_bootstrap():
    result = python("""
        import os, signal, threading, numpy as np, infobound as ib
        points = np.random.default_rng(0).uniform(0, 100, (400, 2))
        values = ib.Field(ib.Exponential(2.0, 15.0), 0, 0.2).sample(points, 1, 1)[0]
        fit = ib.fit(points, values, ib.Exponential, anisotropy=True)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            fit.bootstrap(10**6, seed=1)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert result.stdout == "stopped\n"
