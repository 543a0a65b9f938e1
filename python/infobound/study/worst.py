"""The field that goes with a goal's worst outcomes."""

from collections.abc import Sequence

import numpy as np

from .._checks import Floats
from .alternatives import Group
from .evidence import Evidence
from .runs import Runner

_ENOUGH, _MOST_AVERAGED = 20, 400
_PIECE = 2**21


class NoWorstFieldError(ValueError):
    """No sample gave the outcome."""


def worst_field(
    runner: Runner, groups: Sequence[Group], evidence: Evidence, sign: int, threshold: float
) -> Floats:
    """The mean log-conductivity of the samples whose goal is at or beyond the threshold.

    A worst-case model only makes those samples likelier, so this is their mean under it too. Where
    the nominal model has too few, they come from the alternative that has most.
    """
    experiment, space = runner.nominal, runner.nominal.flow.grid
    beyond = sign * evidence.nominal >= sign * threshold
    if beyond.sum() < _ENOUGH:
        for group, outcomes in zip(groups, evidence.groups, strict=True):
            rows = sign * outcomes.values >= sign * threshold
            most = int(np.argmax(rows.sum(axis=1)))
            if group.flow.grid == space and rows[most].sum() > beyond.sum():
                experiment, beyond = runner.experiment(group.flow, group.fields[most]), rows[most]
    chosen = np.flatnonzero(beyond)[:_MOST_AVERAGED]
    if not len(chosen):
        raise NoWorstFieldError(
            "no sample on this grid gave that outcome, so it has no worst-case field"
        )
    total, size = np.zeros(space.cells), max(_PIECE // space.cells, 8)
    # Draws each stretch that holds chosen samples, unless they are so rare that each is drawn
    # alone.
    size = size if chosen[-1] < 8 * len(chosen) else 1
    for piece in np.unique(chosen // size).tolist():
        inside = chosen[chosen // size == piece] % size
        total += experiment.fields(piece * size, int(inside[-1]) + 1, runner.threads)[inside].sum(
            axis=0
        )
    return (total / len(chosen)).reshape(space.shape)
