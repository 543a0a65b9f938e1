"""The budgets that serve every goal at once: field, hybrid and fixed."""

from collections.abc import Sequence
from typing import Any

from .. import _checks
from ..fields.base import GaussianField
from ..fields.block_means import BlockMeans
from ..fields.conditioned import ConditionedField
from ..fields.divergence import Reference
from ..fields.sequential import Planned
from ..flow.darcy import Darcy
from ..sampling.outside import Solver
from .alternatives import Group, Own
from .evidence import left_out

# A field budget factors a dense matrix for each alternative.
MOST_FIELD_CELLS = 4096


def kind_of(budget: Any, flow: Solver, own: Sequence[Own]) -> str:
    if isinstance(budget, str):
        kind = _checks.choice(budget, "budget (or give a number, or BlockMeans)", ("goal", "field"))
    elif isinstance(budget, BlockMeans):
        kind = "hybrid"
        if budget.grid != flow.grid or not isinstance(flow, Darcy):
            raise ValueError("a hybrid budget's BlockMeans must be on a Darcy problem's own grid")
    else:
        _checks.non_negative(budget, "a fixed budget")
        return "fixed"
    if kind == "field" and flow.grid.cells > MOST_FIELD_CELLS:
        raise ValueError(
            f"a field budget takes at most {MOST_FIELD_CELLS:,} cells, "
            f"and on {flow.grid.cells:,} it would bound nothing; use the default, or BlockMeans"
        )
    for each in own if kind != "goal" else ():
        if each.flow is not flow or not all(isinstance(x, GaussianField) for x in each.fields):
            raise ValueError(
                f"a {kind} budget measures only Gaussian fields in the same flow problem, so it "
                f"cannot cover the alternative {each.name!r}; use the default budget"
            )
    return kind


def size_of(budget: Any, nominal: ConditionedField, groups: Sequence[Group]) -> float | None:
    """None for goal budgets. The others cover the same share of each group of Gaussian fields."""
    if not isinstance(budget, str | BlockMeans):
        return float(budget)
    if budget == "goal":
        return None
    reference = Reference(nominal, groups[0].flow.grid if isinstance(budget, str) else budget)
    size = 0.0
    for group in groups:
        fields = (x.conditioned() if isinstance(x, Planned) else x for x in group.fields)
        sizes = sorted(reference.divergence(x, 1) for x in fields if isinstance(x, GaussianField))
        if sizes:
            size = max(size, sizes[-1 - left_out(group.tails.both, len(sizes))])
    return size
