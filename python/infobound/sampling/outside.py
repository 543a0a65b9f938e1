"""Any Python function as the simulator, in place of a flow problem."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .. import _checks
from .._checks import Floats, Support
from .._distributions import Frozen, is_distribution
from .._pacing import batches
from ..bounds.tally import Tally
from ..fields.base import RandomField
from ..fields.sampler import FieldSampler
from ..flow.darcy import Darcy
from ..goals import Goal, Slot, evaluate, leaves
from ..grid import Grid
from ..mesh import Mesh
from .experiment import Batches, Experiment
from .flow_experiment import FlowExperiment
from .program import Program, SampleError

_MOST_PASSED = 2**20
# Longer batches would leave the cache.
_MOST_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class Output(Goal):
    """One of a `Simulator`'s outputs: by its key, or its position. Declare any limits that it can
    never pass as `support`; every value is checked against them."""

    key: Any = 0
    support: Support = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        vars(self)["support"] = _checks.support(self.support)


@dataclass(frozen=True, eq=False)
class Simulator:
    """A function of one sample, which returns a number, a sequence or a mapping of them.

    With a `grid`, it is given a field of conductivity (not its logarithm). Without one, it is given
    an array of the inputs, in order.

    Args:
        vectorised: it takes many samples along a first axis, and returns as many of each output:
            a row for each sample, or a mapping of arrays.
        on_failure: a run that raises an error, or gives NaN, stops the job. With "worst", it counts
            at each goal's worst limit on each side.

    >>> from scipy import stats
    >>> import infobound as ib
    >>> area = Simulator(lambda sides: sides[0] * sides[1])
    >>> sides = {"width": stats.uniform(1, 1), "length": stats.uniform(2, 2)}
    >>> run = ib.simulate(area, sides, {"area": Output(support=(2, 8))}, 4000, seed=1)
    >>> round(run["area"].mean, 1)
    4.5
    """

    function: Callable[[Floats], Any]
    grid: Any = None
    vectorised: bool = field(default=False, kw_only=True)
    on_failure: str = field(default="stop", kw_only=True)
    active: ClassVar[None] = None
    wells: ClassVar[Mapping[str, Any]] = {}

    def __post_init__(self) -> None:
        if not callable(self.function) or not isinstance(self.grid, Grid | Mesh | None):
            raise TypeError(
                "a Simulator takes a function, "
                "and then the Grid or Mesh of its fields, if it has any"
            )
        _checks.choice(self.on_failure, "on_failure", ("stop", "worst"))

    def given(self, inputs: Any, seed: int, index: int) -> Floats:
        """What the function was given for one sample, so that a failure can be replayed."""
        experiment = OutsideExperiment(
            replace(self, on_failure="stop"), inputs, {"": Output()}, seed, math.inf
        )
        return np.asarray(experiment.given(index, 1, 1)[0])


Solver = Darcy | Simulator


class OutsideExperiment(Experiment):
    """Without a grid, `field` maps the names of the inputs to their distributions."""

    def __init__(
        self, simulator: Simulator, field: Any, goals: Mapping[str, Goal], seed: int, memory: float
    ) -> None:
        super().__init__(simulator, field, goals, seed, memory)
        if simulator.grid is None:
            if not (
                isinstance(field, Mapping) and field and all(map(is_distribution, field.values()))
            ):
                raise TypeError(
                    "a Simulator without a grid takes a mapping from names to SciPy "
                    "distributions; for a field, give it a grid"
                )
            self.field = dict(field)
        elif not isinstance(field, RandomField):
            raise TypeError(f"a Simulator with a grid takes a Field, not a {type(field).__name__}")
        for name in goals if simulator.on_failure == "worst" else ():
            if math.isinf(np.ptp(self.program.support(name))):
                raise ValueError(
                    f"a failed run has no worst value for {name!r}; "
                    "give its Output a support, or clip it"
                )

    @cached_property
    def program(self) -> Program:
        def resolve(goal: Goal) -> Goal:
            if not isinstance(goal, Output):
                raise TypeError(
                    f"a Simulator cannot evaluate {goal!r}; build its goals from Output"
                )
            return Slot(0).clip(*_checks.support(goal.support))

        return Program(self.goals, resolve)

    @cached_property
    def sampler(self) -> FieldSampler:
        return self._sampler()

    @property
    def step(self) -> int:
        return 64 if self.flow.vectorised else 1

    @property
    def methods(self) -> tuple[str, str]:
        return "inputs" if self.flow.grid is None else self.sampler.method, "outside"

    def with_field(self, field: RandomField) -> Experiment:
        return OutsideExperiment(self.flow, field, self.goals, self.seed, self.memory)

    def given(self, first: int, n: int, threads: int) -> Floats:
        if self.flow.grid is not None:
            return np.exp(self.sampler.sample(n, seed=self.seed, first=first, threads=threads))
        return self._draws(self._laws, first, n)

    @cached_property
    def _laws(self) -> list[Frozen]:
        return [Frozen(each) for each in self.field.values()]

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Tally]:
        tallies = self._new_tallies()
        for _, values in self._batches(self.names, first, n, threads, progress):
            for name, chunk in values.items():
                found = chunk[~np.isnan(chunk)]
                tallies[name].update(found)
                tallies[name]._failed += len(chunk) - len(found)
        return tallies

    def _batches(
        self, names: list[str], first: int, n: int, threads: int, progress: bool | None
    ) -> Batches:
        """A failed run that may go on gives NaN."""
        wanted = list(dict.fromkeys(leaf for name in names for leaf in leaves(self.goals[name])))
        size = len(self.field) if self.flow.grid is None else self.flow.grid.cells
        for done, count in batches(n, self.step, min(_MOST_PASSED // size, _MOST_ROWS), progress):
            start = first + done
            table = self._outputs(self.given(start, count, threads), start, wanted)
            good, values = ~np.isnan(table).any(axis=1), {}
            rows = slice(None) if good.all() else good
            outputs = dict(zip(wanted, table[rows].T, strict=True))
            for name in names:
                values[name] = np.full(count, np.nan)
                if good.any():
                    values[name][rows] = evaluate(self.goals[name], outputs.__getitem__)
                self._check(values[name], good, self.program.support(name), f"goal {name!r}", start)
            yield start, values

    def _outputs(self, samples: Floats, first: int, wanted: list[Any]) -> Floats:
        table, simulator = np.full((len(samples), len(wanted)), np.nan), self.flow
        pending = (
            [slice(0, len(samples))]
            if simulator.vectorised
            else [slice(k, k + 1) for k in range(len(samples))[::-1]]
        )
        while pending:
            rows = pending.pop()
            try:
                returned = simulator.function(
                    (samples[rows] if simulator.vectorised else samples[rows.start]).copy()
                )
            except Exception as error:
                # Halving finds the samples that fail.
                if (middle := (rows.start + rows.stop) // 2) > rows.start:
                    pending += [slice(middle, rows.stop), slice(rows.start, middle)]
                elif simulator.on_failure == "stop":
                    raise self._stop(
                        first + rows.start, f"the simulator raised {error!r}"
                    ) from error
                continue
            table[rows] = np.column_stack(
                [self._picked(returned, each.key, rows.stop - rows.start) for each in wanted]
            )
            if simulator.on_failure == "stop" and not np.isfinite(table[rows]).all():
                raise self._stop(
                    first + rows.start + int(np.argmin(np.isfinite(table[rows]).all(axis=1))),
                    "the simulator gave a value that is not finite",
                )
        table[~np.isfinite(table).all(axis=1)] = np.nan
        for each, column in zip(wanted, table.T, strict=True):
            self._check(column, ~np.isnan(column), each.support, f"the result {each.key!r}", first)
        return table

    def _picked(self, returned: Any, key: Any, count: int) -> Floats:
        try:
            if returned is None:
                raise TypeError("it returned None")
            if isinstance(returned, Mapping):
                return _checks.floats(returned[key], "it").reshape(count)
            if self.flow.vectorised and isinstance(returned, list | tuple) and np.ndim(returned[0]):
                raise TypeError("a list of arrays is ambiguous; use np.column_stack, or a mapping")
            values = _checks.floats(returned, "it")
            if self.flow.vectorised and len(values) != count:
                raise ValueError(f"it returned shape {values.shape} for {count} samples")
            return np.asarray(values.reshape(count, -1)[:, key].reshape(count))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"the simulator gives no number for Output({key!r}) in each sample ({error!r}); "
                "check what it returns"
            ) from None

    def _check(self, values: Floats, good: Any, support: Any, name: str, first: int) -> None:
        stray = good & ~(np.isfinite(values) & (values >= support[0]) & (values <= support[1]))
        if stray.any():
            raise self._stop(
                first + int(np.argmax(stray)),
                f"{name} is {float(values[stray][0])!r}, "
                f"which is not finite or is outside its support {support}",
            )

    def _stop(self, index: int, cause: str) -> SampleError:
        return SampleError(
            index,
            f"{cause}. To replay it, call the function on simulator.given(inputs, "
            f"seed={self.seed}, index={index}).",
        )


def experiment_for(
    flow: Any, field: Any, goals: Mapping[str, Goal], seed: int, memory: float
) -> Experiment:
    if isinstance(flow, Simulator):
        return OutsideExperiment(flow, field, goals, seed, memory)
    return FlowExperiment(flow, field, goals, seed, None, 1, memory)
