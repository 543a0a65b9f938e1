"""Ranks possible measurements by what they would tell, from joint samples of them and a goal."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats import differential_entropy

from .. import _checks, _core
from .._checks import Floats, Indices
from .._tables import Table, Tabular, figure
from .candidates import Wells

_FOLDS, _PIECE = 8, 2**17


class Ranking(Tabular):
    """Each array has a value for every candidate, taken on its own, and its standard errors are
    under the same name with `_error` added.

    Attributes:
        candidates: their points, or for a function their positions in its outputs.
        information: the expected information gain about the inputs, in nats.
        reduction: the share of the goal's variance that it is expected to remove, given a goal.
        chosen: the positions of the best few, each chosen given the ones before: by the reduction,
            or without a goal by the information.
        combined: the share of the goal's variance that the first one, two, ... of those remove,
            judged on samples that did not choose them.
    """

    def __init__(
        self,
        wells: Wells | None,
        information: Sequence[Floats],
        measured: Floats,
        noise: Floats,
        errors: Floats,
        goal: Floats | None,
    ) -> None:
        """`measured` has a row of samples for each candidate, and is overwritten. `errors` has a
        row of standard normals for each choice to be made."""
        self._wells, self.candidates = wells, wells.points if wells else np.arange(len(measured))
        self.information, self.information_error = map(_checks.frozen, information)
        self._samples, self._has_goal = measured.shape[1], goal is not None
        # From here on, the noise has a deviation of 1.
        measured /= noise[:, None]
        measured -= measured.mean(axis=1, keepdims=True)
        errors = errors[: len(measured)] - errors[: len(measured)].mean(axis=1, keepdims=True)
        # The best of many looks better than it is, so the choice is judged on other samples.
        split = self._samples * 3 // 4 if self._has_goal else self._samples
        parts = [] if goal is None else [_Residual(goal[:split]), _Residual(goal[split:])]
        chosen: list[int] = []
        combined = []
        for own in errors:
            if parts:
                worth, spreads = parts[0].explained(measured[:, :split], own[:split], not chosen)
                if not chosen:
                    self._reduction = _checks.frozen(worth.copy()), _checks.frozen(spreads)
            else:
                worth = (
                    np.einsum("ij,ij->i", measured, measured) if chosen else self.information.copy()
                )
            worth[chosen] = -np.inf
            chosen.append(best := int(worth.argmax()))
            pivot = measured[best] + own
            if parts:
                parts[0].remove(pivot[:split])
                combined.append(parts[1].remove(pivot[split:]))
            # Later ones are judged by what this one could not have predicted of them.
            pivot /= np.abs(pivot).max()
            pivot /= np.linalg.norm(pivot)
            for row, along in zip(measured, _core.product(measured, pivot[None]), strict=True):
                row -= along * pivot
        self.chosen = np.array(chosen)
        self.combined, self.combined_error = map(_checks.frozen, np.reshape(combined, (-1, 2)).T)

    @property
    def reduction(self) -> Floats:
        return self._of_goal()[0]

    @property
    def reduction_error(self) -> Floats:
        return self._of_goal()[1]

    @property
    def best(self) -> Floats | Indices:
        """The candidates that were `chosen`."""
        return self.candidates.take(self.chosen, axis=0)

    def map(self, kind: str | None = None) -> Floats:
        """The "reduction" or the "information" in each cell, from its nearest candidate; NaN where
        it is inactive. By default, the one that `chosen` goes by."""
        if self._wells is None:
            raise ValueError("only wells on a grid or mesh have a map")
        kind = ("information", "reduction")[self._has_goal] if kind is None else kind
        _checks.choice(kind, "kind of map", ("reduction", "information"))
        return self._wells.spread(getattr(self, kind))

    def _of_goal(self) -> tuple[Floats, Floats]:
        if not self._has_goal:
            raise ValueError("a reduction needs a goal; give one as goal=")
        return self._reduction

    def _table(self) -> Table:
        rows = [["", "information (nats)", "reduction alone", "with those above"]]
        for rank, k in enumerate(self.chosen.tolist()):
            place = ", ".join(figure(x, 7) for x in np.ravel(self.candidates[k]).tolist())
            row = [
                f"({place})" if self._wells else f"output {place}",
                f"{self.information[k]:.3f} +- {self.information_error[k]:.3f}",
            ]
            if self._has_goal:
                row += [
                    f"{self.reduction[k]:.1%} +- {self.reduction_error[k]:.1%}",
                    f"{self.combined[rank]:.1%} +- {self.combined_error[rank]:.1%}",
                ]
            rows.append(row)
        title = f"The best of {len(self.candidates):,} candidates, from {self._samples:,} samples"
        return Table(title, [row[: 4 if self._has_goal else 2] for row in rows])


class _Residual:
    """What is left of a goal, after its regression on the measurements so far. Each regression is
    on a linear spline of the normal scores, so a measurement's units and skew do not matter."""

    def __init__(self, goal: Floats) -> None:
        count, self._spared = len(goal), 1.0
        self._goal = (goal - goal.mean()) / (goal.std() or 1)
        self._left, scores = self._goal.copy(), ndtri((np.arange(count) + 0.5) / count)
        reach = -ndtri(min(20 / count, 0.3))
        knots = np.linspace(-reach, reach, int(np.clip(count // 300, 2, 12)))
        terms = np.column_stack([np.ones(count), scores, np.abs(scores[:, None] - knots)])
        self._basis = np.linalg.qr(terms)[0].T[1:].astype(np.float64, order="C")

    def explained(self, rows: Floats, errors: Floats, with_errors: bool) -> tuple[Floats, Floats]:
        """The share of it that each row, with these errors added, explains beyond chance."""
        count, (shares, spreads) = len(errors), np.zeros((2, len(rows)))
        left, step = self._left / (self._left.std() or 1), max(_PIECE // count, 1)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            ordered = left[np.argsort(rows[part] + errors, axis=1)]
            slopes = _core.product(ordered, self._basis)
            shares[part] = (slopes**2).sum(axis=1) / count
            if with_errors:
                fitted = _core.product(slopes, self._basis.T)
                influence = (2 * ordered - fitted) * fitted - shares[part, None] * ordered**2
                spreads[part] = np.sqrt(np.einsum("ij,ij->i", influence, influence)) / count
        return shares - (left.var() - shares) * len(self._basis) / (
            count - 1 - len(self._basis)
        ), spreads

    def remove(self, row: Floats) -> tuple[float, float]:
        """Returns the share of the goal's variance that is gone, and its error."""
        order, count = np.argsort(row), len(row)
        self._left[order] -= (
            _core.product(self._basis, self._left[None, order]) * self._basis
        ).sum(axis=0)
        # Each fit removes this share of the rest by chance.
        self._spared *= 1 - len(self._basis) / (count - 1)
        squares, whole = self._left**2 / self._spared, self._goal**2
        if not whole.any():
            return 0.0, 1.0
        return 1 - float(squares.mean()), float(
            (squares - squares.mean() * whole).std() / count**0.5
        )


def sampled_information(measured: Floats, errors: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The entropy of each row of samples with noise added, less that of its noise. The noise's is
    estimated in the same way, from the same standard `errors`, so that most of the error
    cancels."""

    def gain(rows: Floats, normals: Floats, scales: Floats) -> Floats:
        window = round(len(normals) ** (1 / 3))
        whole, own = (
            differential_entropy(x, window_length=window, axis=-1, method="vasicek")
            for x in (rows, normals)
        )
        return np.asarray(whole - own - np.log(scales))

    found, step = [], max(_PIECE // measured.shape[1], 1)
    for first in range(0, len(measured), step):
        rows, scales = measured[first : first + step], noise[first : first + step]
        rows = rows + scales[:, None] * errors
        folds = [gain(rows[:, k::_FOLDS], errors[k::_FOLDS], scales) for k in range(_FOLDS)]
        found.append([gain(rows, errors, scales), np.std(folds, axis=0, ddof=1) / _FOLDS**0.5])
    values, spreads = np.concatenate(found, axis=1)
    return values, spreads
