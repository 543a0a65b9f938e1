"""Ranks possible measurements by what they would tell, from joint samples of them and a goal."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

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
        combined: the share of the goal's variance that the first one, two, ... of those remove.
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
        measured -= measured.mean(axis=1, keepdims=True)
        chosen: list[int] = []
        combined: list[float] = []
        left = goal if goal is None else (goal - goal.mean()) / goal.std()
        for own in errors[: len(measured)] - errors.mean(axis=1, keepdims=True)[: len(measured)]:
            if left is None:
                spreads = np.einsum("ij,ij->i", measured, measured)
                worth = spreads / noise**2 if chosen else self.information.copy()
            else:
                worth, spreads = _explained(measured, noise, own, left, not chosen)
                if not chosen:
                    self._reduction = _checks.frozen(worth.copy()), _checks.frozen(spreads)
            worth[chosen] = -np.inf
            chosen.append(best := int(worth.argmax()))
            pivot = measured[best] + noise[best] * own
            if left is not None:
                combined.append(1 - (1 - (combined or [0.0])[-1]) * (1 - max(worth[best], 0.0)))
                left = left - _fit(pivot[None], left)[0][0]
                left /= left.std() or 1
            # Later ones are judged by what this one could not have predicted of them.
            pivot /= np.linalg.norm(pivot)
            for row, along in zip(measured, _core.product(measured, pivot[None]), strict=True):
                row -= along * pivot
        self.chosen, self.combined = np.array(chosen), _checks.frozen(np.array(combined))

    @property
    def reduction(self) -> Floats:
        return self._of_goal()[0]

    @property
    def reduction_error(self) -> Floats:
        return self._of_goal()[1]

    @property
    def best(self) -> Floats | Indices:
        """The candidates that were `chosen`."""
        return np.asarray(self.candidates[self.chosen])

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
                    f"{self.combined[rank]:.1%}",
                ]
            rows.append(row)
        title = f"The best of {len(self.candidates):,} candidates, from {self._samples:,} samples"
        return Table(title, [row[: 4 if self._has_goal else 2] for row in rows])


def _fit(rows: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The target's regression on a cubic of each row, and each one's number of terms."""
    scores = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1]).clip(1e-300)[:, None]
    # A few far samples must not decide the curved terms.
    inner = scores.clip(-3, 3)
    terms = np.stack([scores, inner * inner, inner * inner * inner], axis=1)
    terms -= terms.mean(axis=2, keepdims=True)
    gram = terms @ terms.swapaxes(1, 2)
    inverse = np.linalg.inv(gram + 1e-9 * rows.shape[1] * np.eye(3))
    slopes = inverse @ (terms @ target)[..., None]
    return (slopes.swapaxes(1, 2) @ terms)[:, 0], np.einsum("kij,kji->k", inverse, gram)


def _explained(
    rows: Floats, noise: Floats, normals: Floats, target: Floats, with_errors: bool
) -> tuple[Floats, Floats]:
    """The share of a standardised target's variance that each row explains, less what chance
    would."""
    count, (shares, errors) = len(target), np.zeros((2, len(rows)))
    step = max(_PIECE // count, 1)
    for first in range(0, len(rows), step):
        part = slice(first, first + step)
        fitted, terms = _fit(rows[part] + noise[part, None] * normals, target)
        share = np.einsum("ij,ij->i", fitted, fitted) / count
        shares[part] = 1 - (1 - share) * (count - 1) / (count - 1 - terms)
        if with_errors:
            influence = (2 * target - fitted) * fitted - share[:, None] * target**2
            errors[part] = np.sqrt(np.einsum("ij,ij->i", influence, influence)) / count
    return shares, errors


def sampled_information(measured: Floats, errors: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The entropy of each row of samples with noise added, less that of its noise. The noise's is
    estimated in the same way, from the same standard `errors`, so that most of the error
    cancels."""
    from scipy.stats import differential_entropy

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
