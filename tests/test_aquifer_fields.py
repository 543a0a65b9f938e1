import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import infobound as ib
from helpers import box_mesh, implied_covariance
from infobound.fields import divergence, embedding, methods
from infobound.fields.block_means import nested_sampler

GRID = ib.Grid((9, 7), size=(18.0, 7.0), origin=(5e5, 4e6))
WELLS = np.add(
    GRID.origin, [[3.3, 2.1], [1.0, 0.5], [17.9, 6.0], [-4.0, 3.0], [9.0, 12.5], [3.4, 2.1]]
)
VALUES = np.array([0.5, -1.0, 2.0, 0.1, 0.7, 0.45])


def test_rotation_turns_the_long_axis():
    flat = ib.Exponential(1.0, (10.0, 2.0), angles=30)
    along = np.array([np.cos(np.pi / 6), np.sin(np.pi / 6)])
    assert flat.at_lags(10 * along) == pytest.approx(np.exp(-1))
    assert flat.at_lags(2 * along[::-1] * (-1, 1)) == pytest.approx(np.exp(-1))
    solid = ib.Exponential(1.0, (5.0, 3.0, 1.0), angles=(40, 20, -70))
    axes = Rotation.from_euler("ZYX", (40, 20, -70), degrees=True).as_matrix()
    assert solid.at_lags(axes * (5, 3, 1)) == pytest.approx([np.exp(-1)] * 3)


def test_sums_and_the_spherical_model():
    both = ib.Spherical(2.0, 4.0) + ib.Exponential(1.0, 1.0)
    assert both([0, 2, 4, 9]) == pytest.approx(
        [3, 2 * (1 - 0.75 + 0.0625) + np.exp(-2), np.exp(-4), np.exp(-9)]
    )
    assert ib.Field(both).with_parameters({"length_1": 8.0}) == ib.Field(
        ib.Spherical(2.0, 8.0) + ib.Exponential(1.0, 1.0)
    )


@pytest.mark.parametrize("method", [None, "circulant", "banded"])
@pytest.mark.parametrize(
    ("covariance", "shape"),
    [
        (ib.Exponential(1.0, (3.0, 0.5), angles=30), (9, 7)),
        (ib.Matern(1.0, (0.4, 1.0), 2.5, angles=-60), (5, 12)),
        (ib.Spherical(2.0, (4.0, 2.0, 1.0), angles=(30, 10, 45)), (5, 4, 3)),
        (ib.Spherical(2.0, 5.0) + ib.Exponential(0.5, (30.0, 9.0), angles=10), (8, 8)),
        (ib.Exponential(1.0, 5000.0), (10, 7)),
        (ib.Exponential(1.0, 5.0), (3, 4, 3)),
    ],
)
def test_anisotropic_summed_and_long_range_fields_are_exact(covariance, shape, method):
    field, grid = ib.Field(covariance), ib.Grid(shape)
    expected = field.covariance_matrix(grid.centres)
    np.testing.assert_allclose(
        implied_covariance(field.sampler(grid, method)), expected, rtol=0, atol=5e-13
    )


@pytest.mark.parametrize(
    ("covariance", "most"),
    [
        (ib.Exponential(3.0, 3000.0), 40),
        (ib.Exponential(3.0, 300.0), 16),
        (ib.SquaredExponential(1.0, 300.0), 1),
        (ib.Matern(1.0, 100.0), 40),
    ],
)
def test_long_lengths_on_a_large_grid_need_few_normals(covariance, most):
    grid = ib.Grid((220, 60), size=(670.56, 365.76))
    sampler = ib.Field(covariance).sampler(grid)
    assert sampler.dimension < most * grid.cells
    fields = sampler.sample(400, seed=1)
    assert np.mean((fields[:, 0, 0] - fields[:, -1, -1]) ** 2) / 2 == pytest.approx(
        covariance(0) - covariance(np.hypot(667.5, 359.7)), rel=0.25
    )


def test_a_mean_may_vary_and_a_mesh_holds_a_field():
    mesh = box_mesh(2, 4)[1]
    trend = ib.Field(ib.Exponential(1.0, 0.3), mean=lambda x: 2 * x[:, 0], nugget=0.1)
    listed = ib.Field(trend.covariance, mean=2 * mesh.centres[:, 0], nugget=0.1)
    assert np.array_equal(trend.sample(mesh, 3, seed=1), listed.sample(mesh, 3, seed=1))
    assert trend.sample(mesh, 9999, seed=1).mean(axis=0) == pytest.approx(listed.mean, abs=0.05)
    expected = np.exp(-cdist(mesh.centres, mesh.centres) / 0.3) + 0.1 * np.eye(32)
    np.testing.assert_allclose(implied_covariance(trend.sampler(mesh)), expected, atol=1e-13)


@pytest.mark.parametrize("method", [None, "circulant", "low-rank"])
@pytest.mark.parametrize(
    ("covariance", "nugget", "options"),
    [
        (ib.Exponential(2.0, 4.0), 0.0, {}),
        (ib.Exponential(2.0, 60.0), 0.0, {}),
        (ib.Matern(2.0, (3.0, 1.0), angles=20), 0.3, {}),
        (ib.SquaredExponential(2.0, 3.0), 0.3, {"nugget_is_error": True}),
        (ib.Spherical(2.0, 9.0), 0.1, {"error": np.linspace(0, 1, 6)}),
    ],
)
def test_conditioning_matches_the_gaussian_formulas(covariance, nugget, options, method):
    prior = ib.Field(covariance, mean=lambda x: 0.1 * (x[:, 0] - 5e5), nugget=nugget)
    field = prior.condition(WELLS, VALUES, **options)
    joint = prior.covariance_matrix(np.vstack([GRID.centres, WELLS]))
    cells = joint[:63, :63] - nugget * options.get("nugget_is_error", 0) * np.eye(63)
    gain = np.linalg.solve(
        joint[63:, 63:] + np.diag(np.zeros(6) + options.get("error", 0)), joint[63:, :63]
    ).T
    mean = prior.mean_at(GRID).ravel() + gain @ (VALUES - prior.mean_at(WELLS))
    expected = cells - gain @ joint[63:, :63]

    sampler = field.sampler(GRID, method)
    np.testing.assert_allclose(sampler.mean.ravel(), mean, atol=1e-10)
    np.testing.assert_allclose(implied_covariance(sampler), expected, atol=1e-9)
    np.testing.assert_allclose(field.covariance_matrix(GRID), expected, atol=1e-11)
    np.testing.assert_allclose(field.variance_at(GRID).ravel(), expected.diagonal(), atol=1e-11)


@pytest.mark.parametrize("nugget", [0.0, 0.3])
@pytest.mark.parametrize("moved", [0.0, 1e-3, 18.0])
@pytest.mark.parametrize("error", [0.0, 0.2])
def test_wells_at_cell_centres_are_conditioned_like_any_others(nugget, moved, error):
    prior, wells = (
        ib.Field(ib.Exponential(2.0, 4.0), nugget=nugget),
        GRID.centres[[0, 62, 17, 30, 31, 6]],
    )
    wells[1, 0] += moved
    joint = prior.covariance_matrix(np.vstack([GRID.centres, wells]))
    gain = np.linalg.solve(joint[63:, 63:] + error * np.eye(6), joint[63:, :63]).T
    sampler = prior.condition(wells, VALUES, error=error).sampler(GRID, "circulant")
    np.testing.assert_allclose(sampler.mean.ravel(), gain @ VALUES, atol=1e-10)
    np.testing.assert_allclose(
        implied_covariance(sampler), joint[:63, :63] - gain @ joint[63:, :63], atol=1e-9
    )


@pytest.mark.parametrize("count", [1, 8, 9, 33])
@pytest.mark.parametrize("shape", [(1,), (6,), (45,), (7, 1), (1, 5), (10, 9), (3, 4, 3)])
@pytest.mark.parametrize(
    "covariance",
    [
        ib.Exponential(2.0, 1.5),
        ib.Matern(1.0, 0.5, 2.5) + ib.Spherical(1.0, 3.0),
        ib.SquaredExponential(2.0, 0.3),
    ],
)
def test_an_embedding_holds_any_number_of_wells_between_centres(covariance, shape, count):
    prior, grid = ib.Field(covariance), ib.Grid(shape)
    wells = np.random.default_rng(count).uniform(-0.1, 1.1, (count, len(shape))) * shape
    joint = prior.covariance_matrix(np.vstack([wells, grid.centres]))
    across = joint[:count, count:]
    gain = np.linalg.solve(joint[:count, :count] + 1e-3 * np.eye(count), across)
    sampler = prior.condition(wells, np.zeros(count), error=1e-3).sampler(grid, "circulant")
    expected = joint[count:, count:] - across.T @ gain
    np.testing.assert_allclose(implied_covariance(sampler), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 9), (9, 7), (3, 1, 4), (300,)])
def test_a_cut_off_embedding_holds_wells(shape):
    thin = np.equal(shape, 1)
    prior = ib.Field(ib.Exponential(1.0, 2000.0), nugget=0.01)
    grid = ib.Grid(shape, np.where(thin, 100, shape))
    wells = np.random.default_rng(0).uniform(0, 1, (5, len(shape))) * shape + 50 * thin
    joint = prior.covariance_matrix(np.vstack([wells, grid.centres]))
    expected = joint[5:, 5:] - joint[5:, :5] @ np.linalg.solve(joint[:5, :5], joint[:5, 5:])
    cut = (each for each in embedding.embeddings(prior.covariance, grid, wells) if each.cut)
    found = next(filter(None, (methods._circulant(each, 0.01, wells, 0) for each in cut)))
    sampler = prior.condition(wells, np.zeros(5))._sampler(found, grid)
    np.testing.assert_allclose(implied_covariance(sampler), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("length", [2.0, 4.0])
def test_a_smooth_embedding_holds_wells_though_rounding_hides_most_frequencies(length):
    prior, grid = ib.Field(ib.SquaredExponential(1.0, length)), ib.Grid((60,))
    wells = np.linspace(-2.3, 59.1, 7)[:, None]
    across = prior.covariance(cdist(wells, grid.centres))
    gain = np.linalg.solve(prior.covariance(cdist(wells, wells)), across)
    sampler = prior.condition(wells, np.zeros(7)).sampler(grid, "circulant")
    expected = prior.covariance_matrix(grid) - across.T @ gain
    np.testing.assert_allclose(implied_covariance(sampler), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("repeats", [0, 3])
@pytest.mark.parametrize("count", [1, 8, 25, 203])
def test_a_kriging_map_is_right_for_any_number_of_wells(count, repeats):
    prior, grid = ib.Field(ib.Exponential(2.0, 4.0)), ib.Grid((31, 23))
    random = np.random.default_rng(count)
    wells, values = random.uniform(0, 25, (count, 2)), random.normal(size=count)
    joint = prior.covariance_matrix(np.vstack([wells, grid.centres]))
    gain = np.linalg.solve(joint[:count, :count], joint[:count, count:])
    rows = np.arange(count + repeats) % count
    field = pickle.loads(pickle.dumps(prior.condition(wells[rows], values[rows])))
    np.testing.assert_allclose(field.mean_at(grid).ravel(), values @ gain, atol=1e-10)
    explained = (gain * joint[:count, count:]).sum(axis=0)
    np.testing.assert_allclose(field.variance_at(grid).ravel(), 2 - explained, atol=1e-11)
    np.testing.assert_allclose(field.gain(grid.centres) @ values[rows], values @ gain, atol=1e-10)


def test_a_zero_nugget_honours_the_wells_and_allows_agreeing_repeats():
    field = ib.Field(ib.Exponential(2.0, 4.0)).condition(
        np.vstack([WELLS, WELLS[1]]), np.append(VALUES, -1)
    )
    np.testing.assert_allclose(field.sample(GRID, 5, seed=1)[:, 0, 0], -1, atol=1e-6)
    np.testing.assert_allclose(field.sample(WELLS, 5, seed=1), [VALUES] * 5, atol=1e-6)
    with pytest.raises(ValueError, match=r"measurement 6, .* conflicts"):
        field.prior.condition(field.points, np.append(VALUES, 3))


def plain_entropy(q, p, where, kept=slice(None)):
    sq, sp = (f.covariance_matrix(where)[kept, kept] for f in (q, p))
    shift = (q.mean_at(where) - p.mean_at(where)).ravel()[kept]
    ratio = np.linalg.solve(sp, sq)
    return (
        ratio.trace() - np.linalg.slogdet(ratio)[1] + shift @ np.linalg.solve(sp, shift) - len(sp)
    ) / 2


@pytest.mark.parametrize("count", [1, 7, 8, 9, 25, 200, 201])
def test_relative_entropy_is_right_for_any_number_of_points(count):
    points = np.random.default_rng(count).uniform(0, 9, (count, 2))
    p = ib.Field(ib.Exponential(1.0, 2.0), mean=lambda x: x[:, 0] / 9)
    others = [ib.Field(ib.Matern(1.3, 1.0), nugget=0.1), ib.Field(ib.Exponential(1.0, 2.1))]
    expected = [plain_entropy(q, p, points) for q in others]
    np.testing.assert_allclose(ib.relative_entropy(others, p, points), expected, rtol=1e-10)


def test_a_nearly_singular_alternative_spoils_no_later_one():
    points, p = np.arange(40.0), ib.Field(ib.Exponential(1.0, 2.0))
    others = [ib.Field(ib.SquaredExponential(1.0, 2.2)), ib.Field(ib.Exponential(1.0, 3.0))]
    expected = [plain_entropy(q, p, points) for q in others]
    np.testing.assert_allclose(ib.relative_entropy(others, p, points), expected, rtol=1e-6)


def lattice_field(mean=0.0, decay=0.3):
    line = [sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n)) for n in (7, 9)]
    return ib.MarkovField(sparse.kronsum(*line) + decay * sparse.eye(63), mean)


FIELDS = [
    ib.Field(ib.Exponential(2.0, 4.0), mean=np.linspace(0, 1, 63).reshape(9, 7)),
    ib.Field(ib.Matern(1.0, (3.0, 1.0), angles=20) + ib.Spherical(1.0, 3.0), nugget=0.1),
    ib.Field(ib.Exponential(2.0, 4.0), nugget=0.2).condition(WELLS, VALUES),
    lattice_field(0.4),
]


@pytest.mark.parametrize("q", FIELDS)
@pytest.mark.parametrize("p", [*FIELDS[1:], ib.Field(ib.Exponential(1.0, 3.0))])
def test_relative_entropy_between_any_kinds_of_field(q, p):
    assert ib.relative_entropy(q, p, GRID) == pytest.approx(plain_entropy(q, p, GRID), abs=1e-9)


@pytest.mark.parametrize(
    "where", [ib.Grid((17, 14)), np.random.default_rng(0).uniform(0, 30, (601, 2))]
)
def test_relative_entropy_is_right_when_it_is_worked_in_parts_or_tiles(where):
    q, p = (
        ib.Field(ib.Matern(1.0, 2.0), lambda x: x[:, 0] / 30, 0.1),
        ib.Field(ib.Exponential(1.0, 3.0)),
    )
    assert ib.relative_entropy(q, p, where) == pytest.approx(plain_entropy(q, p, where), rel=1e-10)


def test_a_cell_that_both_fields_fix_adds_nothing_to_the_budget():
    q, p = (ib.Field(ib.Exponential(2.0, each)).condition(WELLS, VALUES) for each in (4.0, 5.0))
    assert ib.relative_entropy(q, p, GRID) == pytest.approx(
        plain_entropy(q, p, GRID, slice(1, None))
    )
    assert ib.relative_entropy(q.prior.condition(WELLS, VALUES + 0.1), p, GRID) == np.inf
    assert ib.relative_entropy(q.prior, p, GRID) == np.inf


@pytest.mark.parametrize("order", [1, 1.5])
@pytest.mark.parametrize("length", [1.0, 6.0, 300.0])
def test_the_large_grid_budget_is_an_upper_bound(order, length):
    grid, p = ib.Grid((24, 18)), ib.Field(ib.Exponential(1.0, length), nugget=0.05)
    q = ib.Field(ib.Exponential(0.9, 1.1 * length), mean=lambda x: x[:, 0] / 200, nugget=0.05)
    exact = ib.renyi_divergence(q, p, grid, order)
    assert exact < divergence._embedded(q, p, grid, order) < 60 * exact


def test_a_grid_too_large_for_a_dense_factor_gets_a_bound_or_a_refusal():
    grid, p = ib.Grid((300, 300)), ib.Field(ib.Exponential(1.0, 2.0))
    scaled = p.with_parameters({"variance": 1.1})
    exact = grid.cells * (0.1 - np.log(1.1)) / 2
    assert exact < ib.relative_entropy(scaled, p, grid) < 1.7 * exact
    with pytest.raises(ValueError, match="is not a bound"):
        ib.relative_entropy(scaled.condition([[1, 1]], [0]), p, grid)


def test_a_markov_field_has_the_inverse_of_its_precision():
    field = lattice_field(mean=1.5)
    sampler = field.sampler(GRID)
    assert sampler.sample(2, seed=1).shape == (2, 9, 7)
    np.testing.assert_allclose(
        implied_covariance(sampler), np.linalg.inv(field.precision.toarray()), atol=1e-13
    )
    for precision in ([[1, -1], [-1, 1]], [[1, 2], [2, 1]]):
        with pytest.raises(ValueError, match="not positive definite"):
            ib.MarkovField(precision).sample([0, 1], 1)
    with pytest.raises(ValueError, match="not symmetric"):
        ib.MarkovField([[2, 1], [0, 2]])
    with pytest.raises(ValueError, match="63 rows, but there are 4 cells"):
        field.sample(ib.Grid(4), 1)


@pytest.mark.parametrize("field", FIELDS[1:])
def test_every_kind_of_field_can_have_its_block_means_doubted(field):
    doubted = ib.BlockMeans(GRID, (3, 2))
    sampler = nested_sampler(field, field.sampler(GRID), doubted, 4)
    np.testing.assert_allclose(
        implied_covariance(sampler), field.covariance_matrix(GRID), atol=1e-9
    )
    assert np.ptp(doubted.of(sampler.sample(4, seed=1)), axis=0).max() < 1e-8


def test_screening_a_conditioned_rotated_field_gives_the_curvature():
    field = ib.Field(ib.Exponential(2.0, (4.0, 2.0), angles=25), 0.5, 0.2).condition(WELLS, VALUES)
    for name, index in ib.screening(field, GRID).index.items():
        moved = field.with_parameters({name: field.parameters[name] * (1 + 1e-4)})
        assert np.sqrt(2 * ib.relative_entropy(moved, field, GRID)) == pytest.approx(
            1e-4 * index, rel=1e-3
        )


def test_a_spectrum_with_real_negative_values_is_refused_not_clipped():
    covariance, grid = ib.SquaredExponential(1.0, 10.0), ib.Grid((12, 12))
    assert embedding.Embedding(covariance, grid, (22, 22), None).spectrum(0.0) is None
    assert ib.Field(covariance).sampler(grid, "circulant").dimension > 100**2
