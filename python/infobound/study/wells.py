"""Where a study's next wells should go."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._pacing import pieces
from ..analysis.candidates import Wells
from ..analysis.design import TEST_NOISE, rank
from ..analysis.ranking import Ranking
from ..fields.conditioned import ConditionedField
from .evidence import Evidence
from .runs import Runner

_MOST_SAMPLES = 8000


def next_wells(
    runner: Runner,
    field: ConditionedField,
    evidence: Evidence,
    count: int,
    candidates: ArrayLike | None,
) -> Ranking:
    """The sampled cells hold their nugget, which stands in for the new well's own."""
    experiment = runner.nominal
    wells, space = Wells.of(experiment.flow, candidates), experiment.flow.grid
    values = (evidence.nominal if evidence.driver is None else evidence.driver)[:_MOST_SAMPLES]
    if np.abs(values).max() >= 1e300:
        # Water that never arrives has an infinite travel time, and no variance.
        values = evidence.nominal[:_MOST_SAMPLES]
    pairs = (
        (experiment.fields(first, n, runner.threads)[:, wells.cells], values[first : first + n])
        for first, n in pieces(len(values), space.cells, False)
    )
    variances = np.maximum(field.variance_at(space.centres[wells.cells]) - field.nugget, 0)
    noise = np.hypot(TEST_NOISE, (field.prior.nugget - field.nugget) ** 0.5)
    information = np.log1p(variances / (TEST_NOISE**2 + field.prior.nugget)) / 2
    count = _checks.whole(count, "count", 1, 100)
    return rank(pairs, len(values), experiment.seed, noise, count, wells, information)
