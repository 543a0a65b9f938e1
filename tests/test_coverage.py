"""Repeated trials against exact answers."""

import numpy as np
import pytest
from scipy import signal, stats

import infobound as ib
from helpers import coin_bounds, worst_means


def listed(values, chances):
    return stats.rv_discrete(values=(values, chances))


LAWS = {
    "skewed": stats.beta(0.2, 8),
    "smooth": stats.beta(2, 5),
    "coin": listed([0, 1], [0.9, 0.1]),
    "spike": listed([0.01, 0.02, 1], [0.5, 0.498, 0.002]),
    "unseen": listed([0, 0.5, 1], [1 - 2e-5, 1e-5, 1e-5]),
}


def assert_covers(held, confidence):
    misses = len(held) - int(np.sum(held))
    assert stats.binomtest(misses, len(held), 1 - confidence, alternative="greater").pvalue > 1e-3


@pytest.mark.parametrize("n", [1, 7, 100, 1500])
@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("budget", [{"kl": [0, 0.02, 0.5, 3]}, {"chi_squared": [0.1, 10]}])
def test_means_hold_for_every_size_and_all_budgets_at_once(name, n, budget):
    exact = ib.bound(LAWS[name], **budget)
    draws = LAWS[name].rvs(size=(300, n), random_state=n).astype(float)
    trials = [ib.bound(row, support=(0, 1), confidence=0.8, **budget) for row in draws]
    assert_covers(
        [np.all((b.lower <= exact.lower) & (exact.upper <= b.upper)) for b in trials], 0.8
    )


def test_the_estimate_alone_would_not_cover():
    exact = ib.bound(LAWS["spike"], 0.02).upper
    draws = LAWS["spike"].rvs(size=(200, 100), random_state=0)
    assert np.mean([ib.bound(row, 0.02).estimate[1] >= exact for row in draws]) < 0.4


@pytest.mark.parametrize("n", [5, 2000])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_single_limit_guarantees_its_own_side(n, scale):
    law = stats.lognorm(1, scale=scale)
    exact = ib.bound(law, 0.2).lower
    lowers = np.array([ib.bound(row, 0.2, support=(0, None)).lower for row in law.rvs((200, n), 1)])
    assert_covers(lowers <= exact, 0.975)
    assert n == 5 or np.median(lowers) > 0.8 * exact


@pytest.mark.parametrize("seed", range(5))
def test_the_interval_is_little_wider_than_the_exact_one(seed):
    exact = ib.bound(stats.beta(2, 5), 0.1)
    b = ib.bound(np.random.default_rng(seed).beta(2, 5, 100_000), 0.1, support=(0, 1))
    assert 1 < (b.upper - b.lower) / (exact.upper - exact.lower) <= 1.06


@pytest.mark.parametrize("n", [10, 300, 9000])
@pytest.mark.parametrize("law", [stats.lognorm(2), stats.poisson(5)])
def test_quantiles_probabilities_and_bands_hold(law, n):
    exact, thresholds = ib.bound(law, 0.05), law.ppf(np.linspace(0.001, 0.999, 40))
    questions = (
        lambda b: b.quantile(0.9),
        lambda b: b.probability(above=2, below=7),
        lambda b: b.cdf(thresholds),
    )
    truths, held = [ask(exact) for ask in questions], []
    for k, row in enumerate(law.rvs((200, n), random_state=2)):
        tally = ib.Tally()
        tally.update(row)
        b = ib.bound(tally if k % 2 else row, 0.05, confidence=0.8)
        answers = zip((ask(b) for ask in questions), truths, strict=True)
        held.append([np.all((a.lower <= t.lower) & (t.upper <= a.upper)) for a, t in answers])
    for each in np.transpose(held):
        assert_covers(each, 0.8)


@pytest.mark.parametrize("support", [(0, 1), (0, None), (None, 1), (-3, 1)])
@pytest.mark.parametrize("budget", [{"kl": [0, 0.01, 1]}, {"chi_squared": [0.01, 1]}])
def test_the_guarantee_stays_close_when_samples_touch_the_support(support, budget):
    values = np.random.default_rng(0).normal(0.5, 0.3, 50_000).clip(0, 1)
    b = ib.bound(values, support=support, **budget)
    margins = np.array([b.estimate[0] - b.lower, b.upper - b.estimate[1]])
    assert margins[[end in (0, 1) for end in support]].max() < 0.015


def test_quantiles_converge_and_a_tally_errs_outward():
    law = stats.norm(3, 2)
    values, tally = law.rvs(400_000, random_state=3), ib.Tally()
    tally.update(values)
    levels = [0.05, 0.5, 0.9]
    exact, stored, tallied = (
        ib.bound(each, [0, 0.1]).quantile(levels) for each in (law, values, tally)
    )
    np.testing.assert_allclose(
        stored.nominal[0], np.quantile(values, levels, method="inverted_cdf")
    )
    np.testing.assert_allclose([stored.lower, stored.upper], [exact.lower, exact.upper], atol=0.1)
    np.testing.assert_allclose(tallied.estimate, stored.estimate, atol=0.01)
    assert (tallied.lower <= stored.lower).all()
    assert (stored.upper <= tallied.upper).all()
    bands = [ib.bound(each, 0.1).cdf(np.linspace(-9, 15, 99)) for each in (values, tally)]
    assert (bands[1].lower <= bands[0].lower).all()
    assert (bands[0].upper <= bands[1].upper).all()
    np.testing.assert_allclose(bands[1].nominal, bands[0].nominal, atol=2e-4)


def test_a_quantile_beyond_the_samples_is_the_support():
    b = ib.bound(np.random.default_rng(4).uniform(0, 1, 200), 1.0, support=(0, 5)).quantile(0.9)
    assert b.estimate[1] == b.upper == 5
    assert b.samples_needed[1] > 1e5


@pytest.mark.parametrize("n", [3, 20_000])
def test_the_penalty_form_holds(n):
    values, chances = np.array([0.0, 0.3, 0.6, 1.0]), np.array([0.4, 0.5, 0.09, 0.01])
    penalties = np.array([0.01, 0.02, 0.1, 1.5])
    tilted = chances * np.exp(penalties)
    lower, upper = worst_means(values, np.log(tilted.sum()), tilted)
    draws = np.random.default_rng(5).choice(4, (200, n), p=chances)
    trials = [
        ib.bound(values[i], penalty=penalties[i], penalty_limit=1.5, support=(0, 1)) for i in draws
    ]
    assert_covers([b.lower <= lower and upper <= b.upper for b in trials], 0.95)
    assert n == 3 or np.median([b.upper - b.lower for b in trials]) < 2 * (upper - lower)


def test_importance_weights_hold_approximately():
    exact, held = ib.bound(stats.beta(2, 5), 0.1), []
    for row in np.random.default_rng(6).uniform(0, 1, (200, 1000)):
        b = ib.bound(row, 0.1, support=(0, 1), weights=stats.beta(2, 5).pdf(row))
        held.append(b.lower <= exact.lower and exact.upper <= b.upper)
    assert_covers(held, 0.95)


def chains(count, n, coefficient, seed):
    """Stationary autoregressive series with a uniform marginal."""
    noise = np.random.default_rng(seed).standard_normal((count, n + 1000))
    series = signal.lfilter([np.sqrt(1 - coefficient**2)], [1, -coefficient], noise)
    return stats.norm.cdf(series[:, 1000:])


@pytest.mark.parametrize(("n", "coefficient"), [(500, 0.8), (2000, 0.99), (20_000, 0.99)])
def test_serial_correlation_widens_the_interval(n, coefficient):
    exact, draws = ib.bound(stats.uniform(), 0.05), chains(150, n, coefficient, seed=7)
    trials = [ib.bound(row, 0.05, support=(0, 1)) for row in draws]
    assert all(b.approximate for b in trials)
    assert "serially correlated" in str(trials[0])
    assert_covers([b.lower <= exact.lower and exact.upper <= b.upper for b in trials], 0.95)
    events = [b.probability(above=0.7) for b in trials]
    lower, upper = coin_bounds(0.3, 0.05)
    assert_covers([b.lower <= lower and upper <= b.upper for b in events], 0.95)
    naive = ib.bound(draws[0], 0.05, support=(0, 1), independent=True)
    assert not naive.approximate
    assert naive.upper < trials[0].upper


def test_bursts_of_a_rare_event_are_noticed_and_a_lone_hit_is_not():
    positions = np.arange(10_000)
    assert ib.bound((positions >= 5000) & (positions < 5006), 0).approximate
    assert not any(ib.bound(positions[:1000] == k, 0).approximate for k in range(1000))


def test_interleaved_chains_and_tallied_chains_are_noticed():
    walkers = chains(32, 3000, 0.95, seed=8)
    tally = ib.Tally()
    for chain in walkers:
        tally.update(chain)
    for law in (walkers.T.ravel(), tally):
        worth = ib.bound(law, 0).effective_sample_size[1]
        assert 0.4 < worth / (walkers.size * 0.05 / 1.95) < 1.3


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.cauchy(), stats.bernoulli(0.003), stats.lognorm(3)]
)
def test_independent_or_sorted_draws_are_not_marked(law):
    for n in (60, 5000):
        draws = law.rvs((300, n), random_state=9)
        assert not any(ib.bound(row, 0.1).approximate for row in [*draws, np.sort(draws[0])])
