"""The exact ways to sample a stationary field, and the choice between them.

Costs are rough cycles for one pack of samples. They are constants, never timings, so the choice
depends only on the problem.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _checks, _core, _memory
from .._checks import Floats, Indices
from ..grid import Grid
from .covariance import Covariance
from .embedding import NORMAL_COST, TOLERANCE, Embedding, embeddings, whole_spectrum
from .matrix import CovarianceMatrix, Where, WithPoints

METHODS = ("circulant", "banded", "dense", "low-rank")

# A plain Cholesky factor with smaller pivots would magnify rounding.
LEAST_PIVOT = 1e-5
MOST_FACTOR_ENTRIES = 2**28
ENTRY_COST = 0.6
# Covariances with measurements are kept to this share of the variance.
JOINT_TOLERANCE = 1e-10


class Joint(NamedTuple):
    """The kernel draws the cells, and then any points. To give the field at those, it may need
    independent noise of covariance `remainder`, which is a number if it is each one's own."""

    method: str
    kernel: _core.Sampler
    bytes: float
    remainder: Floats | float = 0.0


class Candidate(NamedTuple):
    cost: float
    method: str
    bytes: float
    build: Callable[[], Joint | None]


def cheapest(
    covariance: Covariance,
    nugget: float,
    where: Where,
    method: str | None,
    memory: float,
    points: Floats | None = None,
) -> Joint:
    """Tries the methods in order of cost. A low-rank factor's cost is known only once it exists,
    so along the way it is tried up to the rank at which it would stop being the cheapest."""
    if method is not None:
        _checks.choice(method, "sampling method", METHODS)
    own = CovarianceMatrix(covariance, where)
    matrix = own if points is None else WithPoints(own, points)
    size = matrix.size

    def candidates() -> Iterator[Candidate]:
        periodic = circulants(covariance, nugget, where, points) if isinstance(where, Grid) else ()
        merged = heapq.merge(_cholesky(matrix, nugget, method), periodic, key=lambda c: c.cost)
        return (each for each in merged if method in (None, each.method))

    room = _memory.available(memory)
    most_rank = (
        min(size, MOST_FACTOR_ENTRIES // size, int(min(memory, 1e18) / 16 / size))
        if method in (None, "low-rank")
        else -1
    )
    tried = -1

    def low_rank(cost: float, patience: int = 1) -> Joint | None:
        nonlocal tried
        spare = cost - NORMAL_COST * size * (nugget > 0)
        rank = int(min(most_rank, spare / (ENTRY_COST * size + NORMAL_COST)))
        if rank <= max(patience * tried, -1) and not tried < rank == most_rank:
            return None
        tried = rank
        return None if _exceeds_rank(own, rank) else _low_rank(matrix, nugget, rank)

    def search() -> Joint | None:
        for candidate in candidates():
            if candidate.bytes <= room:
                if found := low_rank(candidate.cost, 4 if candidate.method == "circulant" else 1):
                    return found
                if found := candidate.build():
                    return low_rank(candidate.cost) or found
            elif candidate.bytes <= memory:
                # Free memory must not change the plan, and so the samples.
                if found := low_rank(candidate.cost):
                    return found
                _memory.require(candidate.bytes, memory, "sampling this field")
        return low_rank(math.inf)

    if found := search():
        return found
    for candidate in sorted(candidates(), key=lambda c: c.bytes):
        _memory.require(candidate.bytes, memory, "sampling this field")
    if method:
        raise ValueError(
            f"the {method} method cannot sample this field exactly; "
            "leave `method` out to have one chosen"
        )
    raise ValueError(
        f"no exact way to sample this field on {own.size:,} values fits the size limits; use "
        "fewer cells or measurements, a shorter correlation length, or a MarkovField"
    )


def circulants(
    covariance: Covariance, nugget: float, grid: Grid, points: Floats | None, block: int = 1
) -> Iterator[Candidate]:
    """In order of cost."""
    # With no nugget, the field at a cell's centre is that cell's value, and need not be kriged.
    own = None if points is None or nugget > 0 or block > 1 else _centred_cells(grid, points)
    if own is not None:
        for plain in circulants(covariance, nugget, grid, None):
            yield plain._replace(build=partial(_with_copies, plain, grid.cells, own))
        return
    extra = 0 if points is None else len(points)
    for each in embeddings(covariance, grid, points, block):
        if (cells := math.prod(each.drawn)) * extra <= MOST_FACTOR_ENTRIES:
            needed = cells * (180 + 8 * extra if extra else 50)
            build = partial(_circulant, each, nugget, points, needed)
            yield Candidate(each.cost + ENTRY_COST * extra * cells, "circulant", needed, build)


def _centred_cells(grid: Grid, points: Floats) -> Indices | None:
    """The cells whose centres these points are, if they all are."""
    places = np.floor((points - grid.origin) / grid.spacing)
    if not ((places + 0.5) * grid.spacing + grid.origin == points).all():
        return None
    inside = ((places >= 0) & (places < grid.shape)).all()
    return (
        np.asarray(np.ravel_multi_index(tuple(places.astype(np.intp).T), grid.shape))
        if inside
        else None
    )


def _with_copies(plain: Candidate, cells: int, copied: Indices) -> Joint | None:
    if (found := plain.build()) is None:
        return None
    kernel = _core.gathered_sampler(found.kernel, np.append(np.arange(cells), copied))
    return found._replace(kernel=kernel)


def _exceeds_rank(matrix: CovarianceMatrix, rank: int) -> bool:
    """A cheap test that rules out most low-rank factors that would fail."""
    covariance, count = matrix.covariance, rank + 1
    if count > matrix.size or covariance.variance == 0:
        return False
    spacing = min(matrix.where.spacing) if isinstance(matrix.where, Grid) else 0
    for term in covariance.terms:
        # A cell's own share of a rough term is about its width in lengths, to twice the smoothness.
        width = min(spacing / max(_checks.sequence(term.length)), 1)
        power = 2 * (term._smoothness or 0.5)
        if power <= 5 and term.variance * width**power > 1e6 * TOLERANCE * covariance.variance:
            return True
    few = CovarianceMatrix(covariance, matrix.points(_scattered(count, matrix.size)))
    return bool(_core.banded_sampler(few.block, count, rank, 1e4 * TOLERANCE * covariance.variance))


def _low_rank(matrix: CovarianceMatrix | WithPoints, nugget: float, most_rank: int) -> Joint | None:
    variance, size = matrix.covariance.variance, matrix.size
    kernel = _core.pivoted_sampler(
        matrix.block, np.full(size, variance), nugget, TOLERANCE * variance, most_rank
    )
    return Joint("low-rank", kernel, 16 * size * (kernel.workspace - size)) if kernel else None


def _scattered(count: int, size: int) -> Indices:
    stride = next(s for s in range(int(0.618 * size), 2 * size) if math.gcd(s, size) == 1)
    return np.arange(count) * stride % size


def _cholesky(
    matrix: CovarianceMatrix | WithPoints, nugget: float, method: str | None
) -> Iterator[Candidate]:
    def block(top: int, bottom: int, left: int, right: int) -> Floats:
        entries = matrix.block(top, bottom, left, right)
        entries.flat[top - left :: right - left + 1] += nugget
        return entries

    def build() -> Joint | None:
        kernel = _core.banded_sampler(block, size, band, LEAST_PIVOT * sill)
        return Joint(name, kernel, needed) if kernel else None

    size, sill = matrix.size, matrix.covariance.variance + nugget
    band = size - 1 if method == "dense" else matrix.band(TOLERANCE / 10)
    name = "banded" if band < size - 1 or method == "banded" else "dense"
    entries = size * (band + 8) - band**2 // 2
    needed = 16 * entries + 500 * size
    if entries <= MOST_FACTOR_ENTRIES and sill > 0:
        yield Candidate(NORMAL_COST * size + ENTRY_COST * entries, name, needed, build)


def _is_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def _circulant(
    embedding: Embedding, nugget: float, points: Floats | None, needed: float
) -> Joint | None:
    if (half := embedding.spectrum(nugget)) is None:
        return None
    covariance, spectrum = embedding.covariance, whole_spectrum(half)
    if points is None:
        return Joint("circulant", _core.circulant_sampler(embedding.shape, spectrum), needed)
    kernel, error, explained = embedding.observed(spectrum, points)
    remainder = CovarianceMatrix(covariance, points).dense(nugget) - explained
    allowed = JOINT_TOLERANCE * covariance.variance
    if error > allowed or not _is_definite(remainder + allowed * np.eye(len(points))):
        return None
    return Joint("circulant", kernel, needed, remainder)
