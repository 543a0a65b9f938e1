import mpmath
import numpy as np
import pytest
from scipy import stats

import infobound as ib
from infobound import _core

WHITE = ib.Field(ib.Exponential(variance=0.0, length=1.0), nugget=1.0)
MASK = 2**64 - 1


def normals(n, width, seed, first=0):
    return WHITE.sampler(ib.Grid((width,)), "low-rank").sample(n, seed=seed, first=first)


def plain_normals(seed, index, count):
    """The documented algorithm, in Python integers and library functions."""
    golden = 0x9E3779B97F4A7C15

    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
        return z ^ z >> 31

    def rotate(x, k):
        return (x << k | x >> 64 - k) & MASK

    key = np.random.SeedSequence(seed, spawn_key=(0,)).generate_state(5, np.uint64).tolist()
    *words, tail = (mix(index * golden + word & MASK) for word in key)

    def xoshiro(s):
        result, shifted = s[0] + s[3] & MASK, s[1] << 17 & MASK
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 45)
        return result

    pairs, redrawn = [], 0
    drawn = np.array([xoshiro(words) for _ in range(count)], np.uint64).reshape(-1, 2, 4)
    for radius, word in drawn.transpose(0, 2, 1).reshape(-1, 2).tolist():
        uniform, scale = (radius % 2**52 + 0.5) / 2**52, 1.0
        while uniform < 2**-12:
            tail, redrawn = tail + golden & MASK, redrawn + 1
            uniform, scale = (mix(tail) % 2**52 + 0.5) / 2**52, scale * 2**-12
        angle = np.pi / 2 * (word % 2**52 / 2**52 - 0.5)
        along, across = np.cos(angle) * (-1) ** (word >> 62 & 1), np.sin(angle)
        direction = np.array([along, across] if word >> 63 else [across, along])
        pairs.append(np.sqrt(-2 * np.log(scale * uniform)) * direction)
    return np.reshape(pairs, (-1, 4, 2)).transpose(0, 2, 1).ravel(), redrawn


@pytest.mark.parametrize(("seed", "index"), [(0, 0), (7, 13), (2**70, 2**52 + 5)])
def test_normals_are_the_documented_ones_to_full_precision(seed, index):
    expected, redrawn = plain_normals(seed, index, 40_000)
    assert redrawn > 0
    np.testing.assert_allclose(normals(1, 40_000, seed, index)[0], expected, rtol=2e-15)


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
    n = 100_000
    z = normals(n + 1, 16, seed=1)
    columns = np.hstack([z[:-1], z[1:], normals(n, 16, seed=2)]) ** power
    assert np.abs(np.corrcoef(columns.T) - np.eye(48)).max() < 4.6 / np.sqrt(n)


def test_the_distribution_function_is_accurate_far_into_the_tail():
    z = np.linspace(-37, 9, 1531)
    exact = np.array([float(mpmath.ncdf(each)) for each in z.tolist()])
    # Rounding z^2 alone costs this much.
    assert np.all(np.abs(_core.normal_cdf(z) / exact - 1) < 2e-16 * (4 + z**2))
    assert _core.normal_cdf(np.array([[-np.inf, -50], [50, np.inf]])).tolist() == [[0, 0], [1, 1]]
