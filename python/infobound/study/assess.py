"""From wells to an interval whose budget the data choose."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _memory, _streams
from .._atomic import PathLike
from ..dispatch.dispatcher import Dispatcher
from ..dispatch.fingerprint import fingerprint
from ..fields.block_means import BlockMeans
from ..fitting.comparison import Comparison
from ..fitting.measurements import Measurements
from ..fitting.result import Fit
from ..flow.darcy import Darcy
from ..goals import Goal
from ..sampling.experiment import check_goals
from ..sampling.outside import Simulator
from . import alternatives as models
from . import budgets, candidates, regional, wording
from .finding import checked_limit
from .gather import Effort, gather
from .judge import Judge, Rule
from .result import Basis, Study
from .runs import Runner
from .site import wells_for
from .verdict import Limit

# Missing a non-Gaussian field is the worse mistake, so the test is stricter than is usual.
NORMALITY_LEVEL = 0.1
_HYBRID_INNER = 16


def assess(
    flow: Darcy | Simulator,
    points: ArrayLike,
    log_values: ArrayLike,
    goals: Mapping[str, Goal],
    n: int = 20_000,
    seed: int | None = None,
    *,
    limits: Mapping[str, Limit | float] | None = None,
    alternatives: Mapping[str, Any] | Sequence[Any] | None = None,
    budget: str | float | BlockMeans = "goal",
    fits: Sequence[Fit] | None = None,
    trend: str = "constant",
    nugget_is_error: bool = False,
    non_gaussian: bool | None = None,
    refits: int = 200,
    n_each: int = 500,
    confidence: float = 0.95,
    threads: int | None = None,
    memory: float | None = None,
    progress: bool | None = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
) -> Study:
    """Fits fields to wells, and bounds each goal over the models that the wells leave open.

    Args:
        points: the wells' positions, of shape (wells, dimension), in the grid's coordinates.
        log_values: the natural logarithm of conductivity at each.
        goals: by name, as for `simulate`.
        n: samples of the nominal model. A rare event gets more.
        seed: by default a fresh one, which the study records.
        limits: by goal, a `Limit`, or a number that it must not exceed.
        alternatives: your own, by name, which the budget then covers too. Each is a `Field`, to be
            conditioned on the wells; a list of them; an array of realisations of log-conductivity;
            another `Darcy` problem; or a pair of such a problem and a field.
        budget: "goal" gives each number its own. "field" is measured on the whole field, a
            `BlockMeans` gives a hybrid budget on those, and a number is a fixed relative entropy.
        fits: your own results of `fit` to these wells, in place of the default ones.
        trend: of the default fits: "constant", "linear" or "quadratic".
        nugget_is_error: the nugget is measurement error, so the field itself lacks it.
        non_gaussian: whether to add fields with connected zones; by default, if the wells reject a
            Gaussian law.
        refits: the number of bootstrap alternatives.
        n_each: samples of each alternative. A rare event gets more.
        confidence: for the sampling error alone.
        executor, checkpoint: as for `simulate`. A resumed study fits its models again.

    Returns:
        A `Study`, which maps each goal's name to a `Finding`, a kind of `Bound`.
    """
    if not isinstance(flow, Darcy | Simulator) or flow.grid is None:
        raise TypeError(
            f"assess takes a Darcy problem, or a Simulator with a grid, first; not {flow!r:.60}"
        )
    check_goals(goals)
    data, notes = wells_for(flow.grid, points, log_values)
    own = models.read_own(alternatives, flow, data)
    if any(
        getattr(each, "on_failure", "stop") != "stop" for each in (flow, *(x.flow for x in own))
    ):
        raise ValueError(
            "a study cannot choose a budget around failed runs; "
            "leave on_failure out, or return a cautious value"
        )
    kind = budgets.kind_of(budget, flow, own)
    stated = _limits(limits, goals, kind)
    effort = Effort.checked(n, refits, n_each, confidence, len(goals))
    room = _memory.limit(memory)
    own_fits = None if fits is None else _own_fits(fits, data)

    def about() -> dict[str, Any]:
        fitted = None if own_fits is None else [each.field for each in own_fits]
        options = trend, nugget_is_error, non_gaussian, effort.refits, kind, memory and room
        blocks = budget if kind == "hybrid" else None
        model = fingerprint(flow, data.points, data.values, goals, own, fitted, blocks, options)
        return {"model": model}

    dispatcher = Dispatcher(seed, threads, progress, executor, checkpoint, about)
    seed, threads = dispatcher.seed, dispatcher.threads

    compared = own_fits or candidates.default_fits(data, trend, threads, progress)
    best = compared[0]
    normality = best.normality(_streams.child(seed, 0))
    rejected = normality.p_value <= NORMALITY_LEVEL
    connect = rejected if non_gaussian is None else bool(non_gaussian)
    given = models.Conditioner(data, best.field, bool(nugget_is_error), threads)
    planned = given(best.field, flow.grid)
    nominal = planned.conditioned()

    # Only a goal budget allows for the shared plan's approximation, by being measured through it.
    runner = Runner(flow, planned if kind == "goal" else nominal, goals, room, dispatcher)
    refitted = candidates.bootstrap(compared, effort.refits, _streams.child(seed, 1), dispatcher)
    candidates.check_trend(refitted, flow.grid)
    runner.run_nominal(0, 1)
    wider = []
    if regional.leave_much_unseen(flow.grid, data.points):
        wider = regional.regional(best, flow.grid, _streams.child(seed, 3))
        notes.append(wording.UNSEEN)
    groups = models.groups(
        flow, best.field, refitted, wider, own, given, connect, _streams.child(seed, 2)
    )
    evidence, mesh_notes = gather(runner, groups, effort, stated)

    size = budgets.size_of(budget, nominal, groups)
    averages = {}
    if isinstance(budget, BlockMeans):
        averages = runner.run_hybrid(nominal, budget, max(effort.n // 4, 100), _HYBRID_INNER)
    runner.dispatcher = dispatcher.local()
    judges = {name: Judge(evidence[name], Rule(kind, size, averages.get(name))) for name in goals}

    notes = [
        *wording.on_normality(normality.p_value, rejected, connect, kind),
        *notes,
        *dict.fromkeys([*data.notes, *best.notes]),
        *mesh_notes,
    ]
    scenarios = any(each.flow is not flow for each in own)
    held = wording.held_fixed(flow, best._model.options.trend, scenarios)
    return Study(
        judges,
        stated,
        seed,
        best.label,
        len(data),
        held,
        notes,
        Basis(compared, nominal, normality, runner, groups),
    )


def _own_fits(fits: Sequence[Fit], data: Measurements) -> Comparison:
    compared = Comparison([fits] if isinstance(fits, Fit) else fits)
    if not (
        np.array_equal(compared[0].points, data.points)
        and np.array_equal(compared[0].values, data.values)
    ):
        raise ValueError("the fits are to other measurements; fit the same points and log_values")
    return compared


def _limits(limits: Any, goals: Mapping[str, Goal], kind: str) -> dict[str, Limit]:
    if not isinstance(limits, Mapping | None):
        raise TypeError('limits must map goals\' names to limits, as in {"leak": 0.05}')
    found = {}
    for name, limit in (limits or {}).items():
        is_event = goals[_checks.choice(name, "goal in limits", goals)].is_event
        found[name] = checked_limit(limit, is_event, kind)
    return found
