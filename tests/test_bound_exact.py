import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import infobound as ib
from helpers import REFERENCE, coin_bounds, worst_means

EXACT = {
    "normal(1, sd 2)": [
        (stats.norm(1, 2), None),
        (ib.Cumulant(lambda c: c + 2 * c * c, None), None),
        (ib.Moments(1, sub_gaussian=2), None),
    ],
    "exponential(1)": [
        (stats.expon(), None),
        (ib.Cumulant(lambda c: -np.log(abs(1 - c)), (None, 1)), None),
    ],
    "uniform(0, 1)": [
        (stats.uniform(), None),
        (ib.Cumulant(lambda c: math.log(math.expm1(c) / c), None), None),
    ],
    "Bennett: mean 0.8, variance 0.06, support (0, 3)": [(ib.Moments(0.8, 0.06), (0, 3))],
    "Bennett-(a, b): mean 0.8, support (0, 3)": [
        (ib.Moments(0.8), (0, 3)),
        (ib.Moments(0.8, 0.06, inequality="bennett-ab"), (0, 3)),
    ],
}


@pytest.mark.parametrize("case", REFERENCE["exact_bounds"]["cases"], ids=lambda case: case["law"])
def test_reference_values(case):
    for law, support in EXACT[case["law"]]:
        b = ib.bound(law, case["kl"], support=support)
        assert (b.lower, b.upper) == pytest.approx(
            (case["lower"], case["upper"]), rel=REFERENCE["exact_bounds"]["rtol"]
        )
        assert b.estimate == (b.lower, b.upper)
        assert "exact" in str(b)


@pytest.mark.parametrize("kl", [0, 1e-6, 0.3, 8])
@pytest.mark.parametrize(
    ("law", "cumulant", "domain"),
    [
        (stats.norm(1e6, 0.01), lambda c: 1e6 * c + (0.01 * c) ** 2 / 2, None),
        (stats.norm(0, 1e-9), lambda c: (1e-9 * c) ** 2 / 2, None),
        (stats.gamma(0.3), lambda c: -0.3 * np.log1p(-c), (None, 1)),
        (stats.gamma(400, scale=2), lambda c: -400 * np.log1p(-2 * c), (None, 0.5)),
        (stats.laplace(3), lambda c: 3 * c - np.log1p(-c * c), (-1, 1)),
        (stats.gumbel_r(), lambda c: special.gammaln(1 - c), (None, 1)),
        (stats.invgauss(1), lambda c: 2 * c / (1 + np.sqrt(1 - 2 * c)), (None, 0.5)),
        (stats.poisson(4), lambda c: 4 * np.expm1(c), None),
        (stats.binom(20, 0.3), lambda c: 20 * np.logaddexp(np.log(0.7), np.log(0.3) + c), None),
    ],
)
def test_distributions_match_their_cumulant_functions(law, cumulant, domain, kl):
    found = ib.bound(law, kl)
    expected = ib.bound(ib.Cumulant(cumulant, domain), kl, support=law.support())
    allowed = 1e-7 * (expected.upper - expected.lower) + 1e-7 * law.std() + 1e-12 * abs(law.mean())
    assert found.estimate == pytest.approx(expected.estimate, abs=allowed, rel=0)


@pytest.mark.parametrize(
    "law",
    [
        stats.beta(0.5, 0.5),
        stats.beta(2, 5),
        stats.triang(0.3),
        stats.truncnorm(-1, 3),
        stats.weibull_min(2.5),
        stats.rv_histogram(([3, 0, 1, 5], [0.0, 1.1, 2.3, 2.9, 4.0]), density=False),
    ],
)
def test_awkward_densities_match_a_fine_quantile_grid(law):
    levels = np.sin(np.linspace(0, np.pi / 2, 200_001)) ** 2
    expected = worst_means(law.ppf((levels[1:] + levels[:-1]) / 2), 0.4, np.diff(levels))
    assert ib.bound(law, 0.4).estimate == pytest.approx(expected, abs=2e-5)


def test_huge_budgets_are_exact_or_err_wide_where_the_density_underflows():
    assert ib.bound(stats.norm(), 800).upper == pytest.approx(40, rel=1e-9)
    exact = ib.bound(ib.Cumulant(lambda c: -np.log1p(-c * c), (-1, 1)), 300).upper
    assert exact * (1 - 1e-9) <= ib.bound(stats.laplace(), 300).upper < 1.05 * exact


def test_far_tails_are_never_taken_for_certainties():
    b = ib.bound(stats.norm(), 1.0)
    assert b.probability(below=8.5).lower == pytest.approx(
        1 - coin_bounds(stats.norm.sf(8.5), 1)[1]
    )
    assert 0.96 < b.cdf([8.5]).lower[0] <= b.probability(below=8.5).lower
    assert 0.001 < b.probability(above=39).upper < 0.002
    rice = ib.bound(stats.rice(1), 0.1).probability(above=10)
    assert rice.nominal == pytest.approx(stats.ncx2(2, 1).sf(100), rel=1e-6, abs=0)


@pytest.mark.parametrize("law", [stats.exponnorm(1.5), stats.poisson(3), stats.f(9, 30)])
def test_far_quantiles_leave_the_right_tail_beyond_them(law):
    upper = ib.bound(law, 1.0).quantile(0.99).upper
    tail = np.exp(
        optimize.brentq(
            lambda x: special.rel_entr([0.01, 0.99], [np.exp(x), 1 - np.exp(x)]).sum() - 1, -300, -5
        )
    )
    assert law.sf(upper - 1) > tail >= law.sf(upper) * (1 - 1e-6)


@pytest.mark.parametrize(
    "law", [stats.yulesimon(11), stats.poisson(3), stats.hypergeom(30, 12, 6), stats.zipf(6.6)]
)
def test_discrete_probabilities_are_strict(law):
    b = ib.bound(law, 0.1)
    assert b.probability(below=2).nominal == pytest.approx(law.cdf(1))
    assert b.probability(above=2).estimate == pytest.approx(coin_bounds(law.sf(2), 0.1))
    assert b.cdf([2, 2.5]).nominal == pytest.approx([law.cdf(2)] * 2)


@pytest.mark.parametrize("p", [0.3, 1e-3, 1e-7])
def test_a_rare_event_s_cumulant_function_gives_its_bounds(p):
    b = ib.bound(ib.Cumulant(lambda c: np.log1p(p * np.expm1(c)), None), [0, p / 10])
    assert np.transpose(b.estimate) == pytest.approx(
        np.array([(p, p), coin_bounds(p, p / 10)]), rel=1e-6
    )


def test_a_kinked_upper_bound_keeps_both_slopes():
    assert ib.bound(ib.Cumulant(lambda c: abs(c) + c * c / 2, None), 0).estimate == pytest.approx(
        (-1, 1)
    )


@pytest.mark.parametrize("far", [1e3, 1e16, 1e200])
def test_a_distant_limit_does_not_collapse_a_moment_bound(far):
    b = ib.bound(ib.Moments(1, 1), 0.1, support=(0, far))
    assert b.lower == pytest.approx(ib.bound(ib.Moments(1, 1), 0.1, support=(0, None)).lower)
    assert b.upper > 1e-4 * far


def test_odd_laws_are_right_or_say_that_they_may_not_be():
    assert ib.bound(stats.gamma(0.05), 0.1).upper == pytest.approx(
        ib.bound(ib.Cumulant(lambda c: -0.05 * np.log1p(-c), (None, 1)), 0.1).upper
    )
    assert ib.bound(stats.bernoulli(0), 0.1).estimate == pytest.approx((0, 0), abs=1e-12)
    assert ib.bound(stats.levy_l(), 0.1).nominal == -np.inf
    assert ib.bound(stats.t(1), 0).estimate == (-np.inf, np.inf)
    for law in (stats.nct(300, 1), stats.johnsonsu(0, 50), stats.ncf(27, 27, 0.42)):
        b = ib.bound(law, 0.1)
        assert b.approximate or b.upper == np.inf
    if hasattr(stats, "Mixture"):
        law = stats.Mixture(
            [stats.Normal(), stats.Normal(mu=1000, sigma=0.01)], weights=[1 - 1e-9, 1e-9]
        )
        assert ib.bound(law, 0.1).upper == pytest.approx(6.79, abs=0.01)


def test_listed_values_and_newer_random_variables():
    law = stats.rv_discrete(values=([-1.5, 2.0, 7.25], [0.2, 0.7, 0.1]))
    assert ib.bound(law, 0.2).estimate == pytest.approx(worst_means(law.xk, 0.2, law.pk))
    assert ib.bound(law, 2.4).estimate == (-1.5, 7.25)
    if hasattr(stats, "Normal"):
        assert ib.bound(stats.Normal(mu=1, sigma=2), 0.5).estimate == pytest.approx((-1, 3))


@pytest.mark.parametrize(
    "law",
    [
        stats.lognorm(0.05),
        stats.lognorm(2),
        stats.t(30),
        stats.pareto(9),
        stats.pareto(0.8),
        stats.weibull_min(0.95),
        stats.invgamma(20),
        stats.zipf(6),
        stats.cauchy(),
    ],
)
def test_a_tail_heavier_than_exponential_has_no_bound(law):
    b = ib.bound(law, 1e-3)
    assert b.upper == np.inf
    assert np.isfinite(b.lower) == np.isfinite(law.support()[0])
    assert "quantile" in str(b)


@pytest.mark.parametrize("law", [stats.lognorm(1), stats.pareto(4), stats.expon()])
def test_chi_squared_bounds_are_finite_for_heavy_tails(law):
    assert ib.bound(law, chi_squared=0.3).upper == pytest.approx(
        law.mean() + (0.3 * law.var()) ** 0.5, rel=1e-8
    )
    assert ib.bound(stats.pareto(1.9), chi_squared=0.3).upper == np.inf


@pytest.mark.parametrize(("order", "size"), [(2, 0.01), (2, 3.0), (5, 0.5), (1.3, 0.5)])
def test_renyi_bounds_on_a_normal_match_quadrature(order, size):
    power = order / (order - 1)

    def dual(cut):
        moment = integrate.quad(
            lambda x: (x - cut) ** power * stats.norm.pdf(x), cut, 15, epsabs=1e-13
        )
        return cut + (np.exp(size) * moment[0]) ** (1 / power)

    expected = optimize.minimize_scalar(dual, bounds=(-14, 4), options={"xatol": 1e-7}).fun
    b = ib.bound(stats.norm(), renyi=size, order=order)
    assert b.estimate == pytest.approx((-expected, expected), rel=1e-8)
    assert np.sqrt(2 * size / order) <= b.upper <= np.sqrt(2 * size)


def test_a_renyi_budget_keeps_a_rare_event_rare():
    p, shift = stats.norm.sf(9), 0.5
    entropy = ib.bound(stats.norm(), shift**2 / 2).probability(above=9)
    renyi = ib.bound(stats.norm(), renyi=18 * shift**2 / 2, order=18).probability(above=9)
    assert entropy.upper == pytest.approx(coin_bounds(p, shift**2 / 2)[1], rel=1e-9)
    assert (
        stats.norm.sf(9 - shift)
        < renyi.upper
        <= (p * np.exp(18 * shift**2 / 2)) ** (17 / 18) * (1 + 1e-12)
        < 1e-16
        < 1e-3
        < entropy.upper
    )


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_a_quantile_bound_inverts_the_event_bound(level):
    law = stats.lognorm(1.5)
    b = ib.bound(law, 0.2).quantile(level)
    assert b.nominal == pytest.approx(law.ppf(level))
    assert coin_bounds(law.cdf(b.upper), 0.2)[0] == pytest.approx(level)
    assert coin_bounds(law.cdf(b.lower), 0.2)[1] == pytest.approx(level)
    band = ib.bound(law, 0.2).cdf([b.lower, b.upper])
    assert (band.upper[0], band.lower[1]) == pytest.approx((level, level))
    assert b.least_budget(b.upper) == pytest.approx((0.2, 0.2))


def test_less_knowledge_gives_wider_bounds():
    law, budgets = stats.beta(2, 5), [0.01, 0.3, 2.0]
    results = [ib.bound(law, budgets)] + [
        ib.bound(ib.Moments(law.mean(), law.var(), inequality=name), budgets, support=(0, 1))
        for name in ("bennett", "bennett-ab", "hoeffding")
    ]
    assert (np.diff([b.upper for b in results], axis=0) >= 0).all()
    assert (np.diff([b.lower for b in results], axis=0) <= 0).all()
    assert results[-1].upper[0] == pytest.approx(law.mean() + np.sqrt(0.01 / 2))


def test_a_variance_alone_needs_a_limit_or_a_chi_squared_budget():
    law = ib.Moments(2.0, 9.0)
    assert ib.bound(law, 0.1).estimate == (-np.inf, np.inf)
    assert 0 < ib.bound(law, 0.1, support=(0, None)).lower < 2
    assert ib.bound(law, chi_squared=0.25).estimate == pytest.approx((0.5, 3.5))
    linear = ib.bound(ib.Moments(2.0, 9.0, inequality="linearised"), 0.02)
    assert linear.approximate
    assert linear.estimate == pytest.approx((1.4, 2.6))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ib.bound(stats.gamma, 0.1), "freeze"),
        (lambda: ib.bound(stats.norm(0, -1), 0.1), "not valid"),
        (lambda: ib.bound(stats.norm([0, 1]), 0.1), "array parameters"),
        (lambda: ib.bound(stats.norm(), 0.1, support=(0, 1)), "outside the declared support"),
        (lambda: ib.bound(stats.norm(), 0.1, weights=[1]), "go with an array"),
        (lambda: ib.bound(ib.Moments(0.5, 0.3), 0.1, support=(0, 1)), "no law on"),
        (lambda: ib.bound(ib.Moments(0.5, inequality="bennett"), 0.1), "needs a variance"),
        (lambda: ib.bound(ib.Moments(0.5, 0.1), 0.1).quantile(0.5), "does not determine"),
        (lambda: ib.Moments(0.5, -1), "variance cannot be negative"),
        (lambda: ib.bound(ib.Cumulant(np.exp, None), 0.1), "log missing"),
        (lambda: ib.bound(ib.Cumulant(np.square, (1, 2)), 0.1), "extend from 0"),
        (lambda: ib.bound(ib.Cumulant(lambda c: np.nan, None), 0.1), "not finite near 0"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
