import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import infobound as ib
from helpers import ROOT, worst_means

LAWS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "offset": lambda rng, n: 1e9 + rng.standard_normal(n),
    "tiny": lambda rng, n: 1e-12 * rng.standard_normal(n),
    "ten decades": lambda rng, n: 10 ** rng.uniform(-5, 5, n),
    "log-normal": lambda rng, n: -rng.lognormal(0, 3, n),
    "crowded": lambda rng, n: rng.beta(5, 0.5, n),
    "clipped": lambda rng, n: np.minimum(rng.lognormal(-1, 0.7, n), 4),
}


def tally_of(*chunks, support=None):
    tally = ib.Tally(support)
    for chunk in chunks:
        tally.update(chunk)
    return tally


@pytest.mark.parametrize("n", [20_000, 300_000])
@pytest.mark.parametrize("name", LAWS)
def test_estimates_match_the_stored_samples(name, n):
    values = LAWS[name](np.random.default_rng(1), n)
    tally = tally_of(*np.array_split(values, 7))
    shifted = values - values[0]
    assert tally.count == n
    assert tally.mean == pytest.approx(
        values[0] + shifted.mean(), rel=1e-15, abs=1e-13 * values.std()
    )
    assert tally.variance == pytest.approx(shifted.var(), rel=1e-12, abs=0)
    for kl in (1e-3, 0.5, 5):
        lower, upper = worst_means(values, kl)
        allowed = (1e-6 if name != "crowded" else 1e-4) * (upper - lower) + np.spacing(values.max())
        np.testing.assert_allclose(
            ib.bound(tally, kl).estimate, (lower, upper), rtol=0, atol=allowed
        )


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("n", [6000, 100_000])
def test_guarantees_err_outward_and_barely(name, n):
    values = LAWS[name](np.random.default_rng(2), n)
    support = values.min() - 0.1 * values.std(), values.max() + 0.1 * values.std()
    for budget in ({"kl": [0, 0.01, 0.3, 2, 5]}, {"chi_squared": [0.01, 1, 30]}):
        stored, tallied = (
            ib.bound(each, support=support, **budget) for each in (values, tally_of(values))
        )
        slack = np.array([stored.lower - tallied.lower, tallied.upper - stored.upper])
        slack /= stored.upper - stored.lower
        assert slack.max() < 1e-3
        assert slack.min() >= (0 if "kl" in budget else -1e-3)


def test_the_cumulant_function_is_never_understated():
    values = np.random.default_rng(3).standard_normal(200_000)
    tilts = np.array([-1e4, -30, -3, -1e-9, 0, 0.5, 3, 30, 1e4])
    exact = np.array([logsumexp(c * values) - np.log(len(values)) for c in tilts])
    found = tally_of(values).cgf(tilts)
    np.testing.assert_allclose(found, exact, rtol=1e-8, atol=1e-14)
    assert (found >= exact - 1e-14 * (1 + np.abs(exact))).all()


@given(st.sampled_from(list(LAWS)), st.lists(st.integers(0, 30_000), max_size=6), st.randoms())
def test_any_split_and_order_of_merging_gives_the_same_bits(name, cuts, random):
    values = LAWS[name](np.random.default_rng(4), 30_000)
    parts = [tally_of(chunk) for chunk in np.split(np.sort(values), sorted(cuts))]
    while len(parts) > 1:
        random.shuffle(parts)
        parts[0].merge(parts.pop())
    assert pickle.dumps(parts[0]) == pickle.dumps(tally_of(values))


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=40), st.floats(0, 10))
def test_any_finite_numbers_give_an_ordered_bound(values, kl):
    support = min(values), max(values)
    for law in (values, tally_of(values)):
        b = ib.bound(law, kl, support=support)
        assert support[0] <= b.lower <= b.nominal <= b.upper <= support[1]
        assert support[0] <= b.estimate[0] <= b.nominal <= b.estimate[1] <= support[1]


def test_every_exponent_fits():
    values = np.random.default_rng(5).integers(0, 2**64, 100_000, np.uint64).view(np.float64)
    values = values[np.abs(np.nan_to_num(values, nan=np.inf)) < 1e300]
    tally = tally_of(values)
    assert tally.count == len(values)
    assert tally.mean == pytest.approx(values.mean(), abs=1e287)
    assert len(pickle.dumps(tally)) < 400_000


def test_a_pickled_tally_carries_on():
    first, second = np.random.default_rng(6).uniform(0, 1, (2, 20_000))
    restored = pickle.loads(pickle.dumps(tally_of(first, support=(0, 1))))
    restored.update(second)
    assert restored == tally_of(first, second, support=(0, 1))
    assert restored != tally_of(first, support=(0, 1))


def test_a_tally_saved_in_the_first_format_still_opens():
    saved = pickle.loads((ROOT / "tests/reference/tally-format-1.pickle").read_bytes())
    assert saved == tally_of([2.0, 0.5, 2.0], support=(0, 3))


def test_threads_can_share_a_tally():
    chunks, tally = np.random.default_rng(7).standard_normal((40, 20_000)), ib.Tally()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda chunk: (tally.update(chunk), tally.mean), chunks))
    assert tally == tally_of(chunks)


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        ([0.5, np.nan, np.nan], "2 NaN values, the first at position 1"),
        ([0.5, np.inf], "1 infinite value"),
        ([0.5, 3.5], r"position 1 \(3.5\), outside the declared support"),
    ],
)
def test_a_bad_chunk_is_refused_whole(chunk, message):
    tally = tally_of([1.0], support=(0, 3))
    with pytest.raises(ValueError, match=message):
        tally.update(chunk)
    assert tally.count == 1


def test_misuse_is_refused():
    tally = ib.Tally((0, 1))
    with pytest.raises(ValueError, match="empty"):
        ib.bound(tally, 0.1)
    with pytest.raises(ValueError, match="share their support"):
        tally.merge(ib.Tally((0, 2)))
    with pytest.raises(ValueError, match="itself"):
        tally.merge(tally)
    with pytest.raises(ValueError, match="0 or 1"):
        ib.Tally(event=True).update([0.5])
    with pytest.raises(ValueError, match="damaged"):
        tally.__setstate__({**tally.__getstate__(), "bins": bytes(96)})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("start", [1.0, 1.4, 2 - 2**-36])
def test_power_sums_are_exact_through_many_carries(start, sign):
    rng = np.random.default_rng(0)
    crowd = start + rng.integers(0, 2**16, 5003) * 2.0**-52
    values = sign * np.concatenate([np.geomspace(4, 1e30, 9000), crowd])
    tally = ib.Tally(independent=True)
    tally.update(values)
    rows = np.frombuffer(tally.__getstate__()["bins"], "<u8").reshape(-1, 12)
    words = rows[0 if sign > 0 else -1].tolist()
    found = [
        sum(word << 64 * k for k, word in enumerate(words[a:b]))
        for a, b in [(2, 3), (3, 5), (5, 8), (8, 12)]
    ]
    # The order-preserving pattern of a negative number is its complement.
    mantissas = [int((x - 1) * 2**52) ^ (sign < 0) * (2**52 - 1) for x in crowd.tolist()]
    assert found == [sum(m**power for m in mantissas) for power in range(4)]


def exact_state(values):
    """The documented bins, in Python's integers."""
    bits = (np.asarray(values) + 0.0).view(np.uint64)
    patterns = np.sort(np.where(bits >> 63, ~bits, bits | np.uint64(2**63)))
    shift = next(s for s in range(53) if len(np.unique(patterns >> np.uint64(s))) <= 4096)
    rows = []
    for _, group in groupby(patterns.tolist(), lambda pattern: pattern >> shift):
        own = list(group)
        rows.append([own[0], own[-1], *(sum((p % 2**52) ** k for p in own) for k in range(4))])
    return shift, rows, [int((patterns == patterns[end]).sum()) for end in (0, -1)]


@pytest.mark.parametrize(
    "draw",
    [
        *LAWS.values(),
        lambda rng, n: rng.choice([0.0, 1.0], n, p=[0.99, 0.01]),
        lambda rng, n: rng.choice([-np.pi, np.e], n),
        lambda rng, n: np.repeat(rng.standard_normal(n // 100), 100),
        lambda rng, n: np.sort(rng.poisson(3, n) / 3),
        lambda rng, n: np.where(rng.random(n) < 0.5, 0.3, rng.random(n)),
    ],
)
@pytest.mark.parametrize("n", [4100, 30_000])
def test_bins_are_the_documented_ones_exactly(draw, n):
    values = draw(np.random.default_rng(4), n)
    tally = tally_of(values[: n // 3], values[n // 3 : n // 2])
    tally.merge(tally_of(values[n // 2 :]))
    state = tally.__getstate__()
    rows = [
        [int.from_bytes(row[8 * a : 8 * b], "little") for a, b in pairwise([0, 1, 2, 3, 5, 8, 12])]
        for row in map(bytes, np.frombuffer(state["bins"], np.uint8).reshape(-1, 96))
    ]
    assert (state["shift"], rows, state["ties"]) == exact_state(values)
    assert tally.count == n
