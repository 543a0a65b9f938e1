import re
from pathlib import Path

import mpmath
import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy import stats

import infobound as ib
from infobound import _core

WHITE = ib.Field(ib.Exponential(variance=0.0, length=1.0), nugget=1.0)

HEADER = (Path(__file__).parents[1] / "cpp/lanes/normal_pieces.hpp").read_text()
TAIL, LEFT_OUT = (
    float(re.search(rf"{name} = (.*);", HEADER)[1]) for name in ("kTailStart", "kLeftOut")
)
ROWS = np.array(re.findall(r"-?\d+\.\d+(?:e[-+]\d+)?", HEADER.split("= {{")[1]), float).reshape(
    16, 7
)
PIECES = [Polynomial(row[:6]) for row in ROWS]
EDGES = np.minimum(2.0 ** np.arange(-16, 1), 1 - LEFT_OUT)


def normals(n, width, seed, first=0):
    return WHITE.sampler(ib.Grid((width,)), "low-rank").sample(n, seed=seed, first=first)


def words(seed, samples, count):
    """The documented generator, with a row for each sample."""

    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
        z = (z ^ z >> 27) * 0x94D049BB133111EB
        return z ^ z >> 31

    key = np.random.SeedSequence(seed, spawn_key=(0,)).generate_state(4, np.uint64)
    s = mix(np.array(samples, np.uint64) * 0x9E3779B97F4A7C15 + key[:, None])
    drawn = np.empty((count, len(samples)), np.uint64)
    for row in drawn:
        row[:], shifted = s[0] + s[3], s[1] << 17
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = s[3] << 45 | s[3] >> 19
    return drawn.T


def uniforms(drawn):
    return (drawn % 2**52) / 2**52 - LEFT_OUT


@pytest.mark.parametrize(("seed", "first"), [(0, 0), (7, 13), (2**70, 2**52 + 5)])
def test_normals_are_the_documented_ones_to_full_precision(seed, first):
    drawn, found = words(seed, range(first, first + 300), 1000), normals(300, 1000, seed, first)
    v, signs = uniforms(drawn), np.where(drawn >> 63, -1, 1)
    for f, low in zip(PIECES, EDGES, strict=False):
        own = (low <= v) & (v < 2 * low)
        assert own.any()
        np.testing.assert_allclose(found[own], signs[own] * f(v[own]), rtol=0, atol=4e-15)


def test_the_pieces_join_and_are_nowhere_denser_than_the_normal_law():
    starts, ends = np.transpose([f(EDGES[k : k + 2]) for k, f in enumerate(PIECES)])
    np.testing.assert_allclose([*starts, 0], [TAIL, *ends], rtol=0, atol=1e-14)
    for k, f in enumerate(PIECES):
        v = np.linspace(EDGES[k], EDGES[k + 1], 100_001)
        excess = -f.deriv()(v) * 2 * stats.norm.pdf(f(v)) - 1
        assert 1e-9 < excess.min() < excess.max() < ROWS[k, 6]


def test_the_redrawn_normals_have_just_the_law_that_the_pieces_lack():
    redrawn = np.concatenate(
        [
            normals(20_000, 250, seed)[uniforms(words(seed, range(20_000), 250)) < EDGES[0]]
            for seed in range(10)
        ]
    )
    v = np.unique([np.linspace(EDGES[k], EDGES[k + 1], 1001) for k in range(16)])
    x = np.choose(np.searchsorted(EDGES[1:-1], v), [f(v) for f in PIECES])

    def beyond(size):
        lacking = np.interp(size, x[::-1], (2 * stats.norm.sf(x) - (v - EDGES[0]))[::-1])
        return np.where(size > TAIL, 2 * stats.norm.sf(size), lacking) / (LEFT_OUT + EDGES[0])

    shares = beyond(np.abs(redrawn))
    tail = shares[np.abs(redrawn) > TAIL] / beyond(TAIL)
    assert len(tail) > 600
    assert stats.kstest(shares, "uniform").pvalue > 1e-3
    assert stats.kstest(tail, "uniform").pvalue > 1e-3
    assert stats.binomtest(int(np.sum(redrawn > 0)), len(redrawn)).pvalue > 1e-3


def test_a_sample_depends_only_on_its_seed_and_index():
    whole = normals(50, 24, seed=3)
    assert np.array_equal(normals(7, 24, seed=3, first=19), whole[19:26])
    assert not np.isin(normals(50, 24, seed=4), whole).any()


def test_the_law_is_normal_out_into_the_tails():
    edges = np.array([-np.inf, -5, -4.5, -4.1, -3.5, -2, -1, 0, 1, 2, 3.5, 4.1, 4.5, 5, np.inf])
    counts = sum(np.histogram(normals(5000, 2000, seed), edges)[0] for seed in range(5))
    assert counts[0] > 0
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * counts.sum()).pvalue > 1e-3
    assert stats.kstest(normals(2000, 500, seed=9).ravel(), "norm").pvalue > 1e-3


@pytest.mark.parametrize("power", [1, 2])
def test_places_samples_and_seeds_are_uncorrelated(power):
    n = 400_000
    z = normals(n + 1, 16, seed=1)
    columns = np.hstack([z[:-1], z[1:], normals(n, 16, seed=2)]) ** power
    assert np.abs(np.corrcoef(columns.T) - np.eye(48)).max() < 4.6 / np.sqrt(n)


def test_the_distribution_function_is_accurate_far_into_the_tail():
    z = np.linspace(-37, 9, 1531)
    exact = np.array([float(mpmath.ncdf(each)) for each in z.tolist()])
    # Rounding z^2 alone costs this much.
    assert np.all(np.abs(_core.normal_cdf(z) / exact - 1) < 2e-16 * (4 + z**2))
    assert _core.normal_cdf(np.array([[-np.inf, -50], [50, np.inf]])).tolist() == [[0, 0], [1, 1]]
