"""Sparse matrices, as the core takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import sparse
lazy from scipy.sparse import csr_array

from . import _checks
from ._checks import Floats, Indices


def matrix(pieces: Sequence[tuple[Any, Any, Any]], shape: tuple[int, int]) -> csr_array:
    """The sum of pieces, each (rows, columns, values), which broadcast together."""
    spread = [np.broadcast_arrays(*piece) for piece in [*pieces, (0, 0, np.empty(0))]]
    rows, columns, values = (np.concatenate(each) for each in zip(*spread, strict=True))
    result = csr_array((values, (rows, columns)), shape=shape)
    result.eliminate_zeros()
    return result


def parts(rows: csr_array) -> tuple[Indices, Indices, Floats]:
    return rows.indptr, rows.indices, rows.data


def row(columns: ArrayLike = (), values: ArrayLike = ()) -> tuple[Indices, Indices, Floats]:
    places = np.asarray(columns, dtype=np.int32)
    return (
        np.array([0, len(places)]),
        places,
        np.broadcast_to(np.asarray(values, dtype=float), places.shape),
    )


def checked(given: Any, name: str) -> csr_array:
    """A finite copy of a user's dense or sparse matrix."""
    table: Any = given if sparse.issparse(given) else np.atleast_2d(_checks.finite(given, name))
    if table.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but has shape {table.shape}")
    found: csr_array = sparse.csr_array(table).astype(np.float64, copy=True)
    found.sum_duplicates()
    _checks.finite(found.data, f"the entries of {name}")
    return found
