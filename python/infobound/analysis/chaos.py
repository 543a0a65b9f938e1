"""Sparse regression on polynomials that are orthonormal under the inputs' own laws."""

import itertools
import math
import warnings
from collections.abc import Sequence

import numpy as np

from .._checks import Floats
from .._distributions import Frozen
from .._extras import needs

MOST_DEGREE = 16
_MOST_TERMS, _MOST_ENTRIES, _MOST_CHOSEN = 4000, 2**25, 200


class Polynomials:
    """By Stieltjes's recurrence. A law on a few values has only a few of them."""

    def __init__(self, law: Frozen) -> None:
        normals = np.linspace(-7, 7, 561)
        nodes, weights = law.from_normals(normals), np.exp(-(normals**2) / 2)
        weights /= weights.sum()
        self._steps: list[tuple[float, float]] = []
        before, current, norm = np.zeros_like(nodes), np.ones_like(nodes), 0.0
        while len(self._steps) < min(MOST_DEGREE, len(np.unique(nodes)) - 1):
            centre = float((weights * nodes * current**2).sum())
            following = (nodes - centre) * current - norm * before
            norm = math.sqrt((weights * following**2).sum())
            self._steps.append((centre, norm))
            before, current = current, following / norm
        self.degree = len(self._steps)

    def __call__(self, x: Floats, degree: int) -> list[Floats]:
        found, last = [np.zeros_like(x), np.ones_like(x)], 0.0
        for centre, norm in self._steps[:degree]:
            found.append(((x - centre) * found[-1] - last * found[-2]) / norm)
            last = norm
        return found[1:]


# The (input, degree) pairs whose polynomials a term multiplies.
type Term = tuple[tuple[int, int], ...]


class Chaos:
    """The degree and the terms are those that best predict a fifth of the samples from the rest."""

    def __init__(self, laws: Sequence[Frozen], x: Floats, y: Floats, most_degree: int) -> None:
        with needs("analysis"):
            from sklearn.linear_model import orthogonal_mp

        known = {law: Polynomials(law) for law in set(laws)}
        self._bases = [known[law] for law in laws]
        self.terms: list[Term] = []
        self.degree, least, split = 0, math.inf, len(y) - len(y) // 5
        scaled = (y - y[:split].mean()) / (np.ptp(y) or 1)
        for degree in range(1, most_degree + 1):
            count = math.comb(len(laws) + degree, degree)
            if degree > self.degree + 3 or (
                degree > 1 and count > min(_MOST_TERMS, _MOST_ENTRIES / len(y))
            ):
                break
            terms = self._up_to(degree)
            table = self._columns(x, terms)
            table -= table[:split].mean(axis=0)
            table /= np.linalg.norm(table[:split], axis=0).clip(1e-300)
            steps = min(len(terms), split // 2, _MOST_CHOSEN)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended")
                path = orthogonal_mp(
                    table[:split], scaled[:split], n_nonzero_coefs=steps, return_path=True
                )
            path = path.reshape(len(terms), -1) if np.size(path) else np.zeros((len(terms), 1))
            errors = ((table[split:] @ path - scaled[split:, None]) ** 2).mean(axis=0)
            if errors.min() < 0.95 * least:
                chosen = np.flatnonzero(path[:, errors.argmin()])
                self.terms, self.degree, least = [terms[k] for k in chosen], degree, errors.min()
        self.terms.insert(0, ())
        table = self._columns(x, self.terms)
        norms = np.linalg.norm(table, axis=0)
        self._coefficients = np.linalg.lstsq(table / norms, y, rcond=None)[0] / norms

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(np.einsum("ij,j->i", self._columns(x, self.terms), self._coefficients))

    def _up_to(self, degree: int) -> list[Term]:
        found = (
            tuple((k, len(list(repeats))) for k, repeats in itertools.groupby(inputs))
            for order in range(1, degree + 1)
            for inputs in itertools.combinations_with_replacement(range(len(self._bases)), order)
        )
        return [term for term in found if all(d <= self._bases[k].degree for k, d in term)]

    def _columns(self, x: Floats, terms: Sequence[Term]) -> Floats:
        degrees: dict[int, int] = {}
        for k, degree in itertools.chain(*terms):
            degrees[k] = max(degrees.get(k, 0), degree)
        values = {k: self._bases[k](x[:, k], degree) for k, degree in degrees.items()}
        table = np.ones((len(terms), len(x)))
        for row, term in zip(table, terms, strict=True):
            for k, degree in term:
                row *= values[k][degree]
        return table.T
