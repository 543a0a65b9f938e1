"""How to share a budget among models of several fidelities, and how to combine their means.

Model 0 is the one whose mean is wanted. Every method draws independent samples for some groups of
models, and adds up weighted means. The weights of each model sum to 1 for model 0, and to 0 for any
other whose mean is unknown, so the result is unbiased whatever the covariance was taken to be.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats

METHODS = ("mlblue", "mlmc", "mfmc", "acv")
# Fewer samples of a group would not tell its variance.
LEAST_IN_GROUP = 24
# Only model 0 can show what it rarely does and no other does, so it keeps this share of the budget.
_LEAST_SHARE = 0.2

type Group = tuple[int, ...]


class Scheme(NamedTuple):
    """`known` marks the models whose means are known."""

    method: str
    groups: tuple[Group, ...]
    counts: Floats
    known: NDArray[np.bool_]

    def weights(self, covariance: Floats) -> Floats:
        """A row for each group, and a column for each model."""
        found: Floats = np.zeros((len(self.groups), len(covariance)))
        if self.method == "mlmc":
            for row, group in zip(found, self.groups, strict=True):
                row[list(group)] = (1, -1)[: len(group)]
            return found
        if self.method == "mfmc":
            totals = np.cumsum(self.counts)
            for k, model in enumerate(self.groups[0]):
                slope = covariance[0, model] / covariance[model, model]
                found[: k + 1, model] = slope * self.counts[: k + 1] / totals[k]
                found[:k, model] -= slope * self.counts[:k] / totals[k - 1]
            return np.asarray(found)
        deviations = np.sqrt(covariance.diagonal())
        inverses = _inverses(covariance, self.groups)
        found = _best_linear(inverses, self.counts, self.known) * deviations[0] / deviations
        # Rounding must not leave a bias.
        for model in np.flatnonzero(~self.known).tolist():
            if holders := [k for k, group in enumerate(self.groups) if model in group]:
                largest = max(holders, key=lambda k: self.counts[k])
                found[largest, model] += (model == 0) - found[:, model].sum()
        return np.asarray(found)

    def spreads(self, covariance: Floats) -> Floats:
        """The deviation of one sample's term, for each group."""
        weights = self.weights(covariance)
        return np.asarray(np.einsum("gi,ij,gj->g", weights, covariance, weights).clip(0) ** 0.5)

    def variance(self, covariance: Floats) -> float:
        return float((self.spreads(covariance) ** 2 / self.counts).sum())


def pilot_covariance(values: Floats, jump: float) -> Floats:
    """In a unit of its own. Models that agree on a `jump` in every pilot sample need not always."""
    centred = values - values.mean(axis=0)
    unit = max(float(np.abs(centred[:, 0]).max()), jump) or 1.0
    centred = (centred / unit).clip(-1e100, 1e100)
    covariance = np.einsum("ni,nj->ij", centred, centred) / (len(values) - 1)
    floor = 1e-10 * covariance.diagonal() + 1e-30 + (jump / unit) ** 2 / (2 * len(values))
    return np.asarray(covariance + np.diag(floor))


def allocate(
    method: str,
    covariance: Floats,
    cost: Callable[[Group], float],
    known: NDArray[np.bool_],
    budget: float,
    pilot: int,
) -> Scheme | None:
    """The scheme with the least variance, unless chance in the pilot could explain its gain over
    plain sampling."""

    def promise(scheme: Scheme) -> float:
        others = len({model for group in scheme.groups for model in group}) - 1
        return scheme.variance(covariance) * (1 + 4 * others / pilot)

    search = {"mlmc": _telescoping, "mfmc": _nested}.get(method, _best_groups)
    fitted = (_fitted(each, cost, budget) for each in search(method, covariance, cost, known))
    best = min(filter(None, fitted), key=promise, default=None)
    plain = covariance[0, 0] * cost((0,)) / (budget + pilot * cost((0,)))
    return best if best and best.groups != ((0,),) and promise(best) < plain else None


def _fitted(scheme: Scheme, cost: Callable[[Group], float], budget: float) -> Scheme | None:
    """With whole counts in about the same proportions, that spend the budget."""
    costs = np.array([cost(group) for group in scheme.groups])
    counts, least = scheme.counts + 1e-300, np.full(len(costs), float(LEAST_IN_GROUP))
    finest = int(
        np.argmax([(0 in group) * n for group, n in zip(scheme.groups, counts, strict=True)])
    )
    least[finest] = max(least[finest], _LEAST_SHARE * budget / costs[finest])
    if least @ costs > budget:
        return None
    held = np.zeros(len(counts), dtype=bool)
    for _ in counts:
        counts = (
            counts * (budget - least[held] @ costs[held]) / ((counts * costs)[~held].sum() or 1)
        )
        held |= counts < least
    return scheme._replace(counts=np.floor(np.where(held, least, counts)))


def _subsets(models: list[int]) -> Iterator[Group]:
    for size in range(1, len(models) + 1):
        yield from itertools.combinations(models, size)


def _telescoping(
    method: str, covariance: Floats, cost: Callable[[Group], float], known: NDArray[np.bool_]
) -> Iterator[Scheme]:
    """Giles (2008), for every choice of levels."""
    for lower in _subsets(sorted(range(1, len(known)), key=lambda k: -cost((k,)))):
        groups = (*itertools.pairwise((0, *lower)), lower[-1:])
        scheme = Scheme(method, groups, np.ones(len(groups)), known)
        yield scheme._replace(counts=scheme.spreads(covariance) / np.sqrt(list(map(cost, groups))))


def _nested(
    method: str, covariance: Floats, cost: Callable[[Group], float], known: NDArray[np.bool_]
) -> Iterator[Scheme]:
    """Peherstorfer, Willcox and Gunzburger (2016), for every choice of models that it allows."""
    squares = covariance[0] ** 2 / covariance[0, 0] / covariance.diagonal()
    for lower in _subsets(sorted(range(1, len(known)), key=lambda k: -squares[k])):
        groups = tuple((0, *lower)[k:] for k in range(len(lower) + 1))
        gains = -np.diff(squares[[0, *lower]], append=0)
        costs = -np.diff(list(map(cost, groups)), append=0)
        if (
            costs.min() > 0
            and (counts := np.diff(np.sqrt(gains.clip(0) / costs), prepend=0)).min() > 0
        ):
            yield Scheme(method, groups, counts, known)


def _best_groups(
    method: str, covariance: Floats, cost: Callable[[Group], float], known: NDArray[np.bool_]
) -> Iterator[Scheme]:
    """The best linear unbiased estimator (Schaden and Ullmann, 2020), over any groups; or over
    those of approximate control variates with independent samples (Gorodetsky and others, 2020)."""
    models = list(range(len(known)))
    choices = [[each for each in _subsets(models) if not known[list(each)].all()]]
    if method == "acv":
        choices = [
            [(0, *lower), *((k,) for k in lower if not known[k])] for lower in _subsets(models[1:])
        ]
    for groups in choices:
        inverses, costs = _inverses(covariance, groups), np.array(list(map(cost, groups)))
        shares = np.full(len(groups), 1 / len(groups))
        while True:
            shares = _best_shares(inverses, costs, known, shares)
            if len(groups) <= 2 * len(models):
                yield Scheme(method, tuple(groups), shares / costs, known)
            # A group with hardly any share would still cost its least count, so it goes.
            order = np.argsort(-shares, kind="stable")
            needed = next(k for k in order if 0 in groups[k])
            kept = [k for k in order if k != needed][: min(len(groups) - 2, 2 * len(models) - 1)]
            if method == "acv" or len(groups) == 1:
                break
            kept = sorted([needed, *kept])
            groups, inverses, costs, shares = (
                [groups[k] for k in kept],
                inverses[kept],
                costs[kept],
                shares[kept],
            )


def _best_shares(
    inverses: Floats, costs: Floats, known: NDArray[np.bool_], shares: Floats
) -> Floats:
    """Of the budget. The best weights for some counts, and the best counts for those weights, are
    taken in turn; the problem is convex, so that converges."""
    for _ in range(400):
        pull = _pull(inverses, shares / costs, known)
        spreads = np.sqrt(np.einsum("i,gij,j->g", pull, inverses, pull).clip(0) / costs) * shares
        earlier, shares = shares, np.maximum(spreads / spreads.sum(), 1e-12)
        if np.abs(shares - earlier).max() < 1e-5:
            break
    return shares


def _inverses(covariance: Floats, groups: list[Group] | tuple[Group, ...]) -> Floats:
    """Of each group's correlation matrix, with zeros for the other models."""
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(deviations, deviations)
    found = np.zeros((len(groups), *covariance.shape))
    for inverse, group in zip(found, groups, strict=True):
        inverse[np.ix_(group, group)] = np.linalg.inv(correlation[np.ix_(group, group)])
    return found


def _pull(inverses: Floats, counts: Floats, known: NDArray[np.bool_]) -> Floats:
    information = np.einsum("g,gij->ij", counts, inverses)
    free = np.flatnonzero(~known & (information.diagonal() > 0))
    scale = 1 / np.sqrt(information.diagonal()[free])
    scaled = information[np.ix_(free, free)] * np.outer(scale, scale) + 1e-14 * np.eye(len(free))
    pull = np.zeros(len(known))
    pull[free] = scale * np.linalg.solve(scaled, scale * (free == 0))
    return pull


def _best_linear(inverses: Floats, counts: Floats, known: NDArray[np.bool_]) -> Floats:
    return np.asarray(counts[:, None] * (inverses @ _pull(inverses, counts, known)))
