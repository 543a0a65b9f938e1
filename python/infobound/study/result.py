"""The result of `assess`."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular
from ..bounds.case import SIGNS
from ..fields.conditioned import ConditionedField
from ..fitting.comparison import Comparison
from ..fitting.diagnostics import Normality
from ..sampling.outside import Solver
from . import wording
from .alternatives import Group
from .evidence import Statistic
from .finding import LEADING_LEVELS, Finding
from .judge import Judge
from .runs import Runner
from .verdict import Limit, Verdict
from .worst import worst_field
lazy from ..analysis.ranking import Ranking
lazy from .wells import next_wells


class Basis(NamedTuple):
    """The models behind a study."""

    fits: Comparison
    nominal: ConditionedField
    normality: Normality
    runner: Runner
    groups: Sequence[Group]


class Context(NamedTuple):
    """What a case file says about a study, beyond its numbers. `files` has each one's SHA-256."""

    title: str = ""
    units: Mapping[str, str] = {}
    meanings: Mapping[str, str] = {}
    length_unit: str = ""
    quantity: str = "conductivity"
    quantity_unit: str = ""
    files: Mapping[str, str] = {}
    case: str = ""


class Study(Tabular, Mapping[str, Finding]):
    """A `Finding` for each goal.

    Attributes:
        seed: with the same inputs, it repeats the study exactly, on any number of threads.
        limits: the `Limit` of each goal that has one.
        held_fixed: what was assumed, and so is not in any interval.
        context: its title, units and input files, if it came from a case file.
    """

    def __init__(
        self,
        judges: Mapping[str, Judge],
        limits: Mapping[str, Limit],
        seed: int,
        model: str,
        wells: int,
        held_fixed: Sequence[str],
        notes: Sequence[str],
        basis: Basis | dict[str, Any],
        context: Context | None = None,
    ) -> None:
        self._findings = {name: Finding(judge, [Statistic()]) for name, judge in judges.items()}
        self.limits, self.seed, self.held_fixed = dict(limits), seed, tuple(held_fixed)
        self._model, self._wells, self._notes = model, wells, tuple(notes)
        self._models_or_record, self.context = basis, context or Context()

    @property
    def record(self) -> dict[str, Any] | None:
        """For a study that was loaded, its results and fits as they were saved."""
        return None if isinstance(self._models_or_record, Basis) else self._models_or_record

    @property
    def flow(self) -> Solver:
        flow: Solver = self._basis.runner.nominal.flow
        return flow

    @property
    def fits(self) -> Comparison:
        """The fitted models. The first is the nominal one."""
        return self._basis.fits

    @property
    def field(self) -> ConditionedField:
        """The nominal field, given the wells."""
        return self._basis.nominal

    @property
    def normality(self) -> Normality:
        return self._basis.normality

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: self[name].verdict(limit) for name, limit in self.limits.items()}

    @property
    def notes(self) -> list[str]:
        """Whatever weakens the result: first for each goal, and then for the whole study."""
        named: dict[str, list[str]] = {}
        for name, finding in self.items():
            for note in finding._remarks():
                named.setdefault(note, []).append(str(name))
        caveats = next(iter(self.values()))._source().caveats
        return [
            *(f"{', '.join(names)}: {note}" for note, names in named.items()),
            *self._notes,
            *caveats,
        ]

    def worst_field(self, name: str, side: str | None = None) -> Floats:
        """The mean log-conductivity over the outcomes that the worst-case model makes likelier.

        On the "upper" side, those are where an event happens, or where any other goal passes the
        upper estimate of its P95. By default the side is the one on which the goal's limit breaks.
        """
        finding, limit = self[name], self.limits.get(name)
        sign = (
            (limit.sign if limit else 1)
            if side is None
            else SIGNS[_checks.choice(side, "side", SIGNS)]
        )
        evidence = finding._judge.evidence
        threshold = float(sign > 0)
        if not evidence.is_event:
            threshold = evidence.reach(Statistic(level=LEADING_LEVELS[1 + sign]), sign).estimate
        return worst_field(self._basis.runner, self._basis.groups, evidence, sign, threshold)

    def next_wells(self, name: str, count: int = 5, candidates: ArrayLike | None = None) -> Ranking:
        """Where a test of conductivity would most reduce a goal's variance under the nominal model.

        It reuses the study's samples, so it solves nothing. An event that compares one number with
        a threshold is judged by that number. `candidates` are points; by default, the cells.
        """
        evidence = self[name]._judge.evidence
        return next_wells(self._basis.runner, self.field, evidence, count, candidates)

    def __getitem__(self, name: str) -> Finding:
        if name not in self._findings:
            raise KeyError(f"the study has no goal {name!r}; it has {list(self._findings)}")
        return self._findings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    @property
    def _basis(self) -> Basis:
        if not isinstance(self._models_or_record, Basis):
            raise ValueError(
                "a loaded study keeps its models only as the figures in its record; run it again "
                "with its seed to draw fields"
            )
        return self._models_or_record

    def _in_context(
        self, context: Context, conditions: Sequence[str], notes: Sequence[str]
    ) -> Study:
        """`conditions` words the boundaries and rates afresh."""
        other = copy.copy(self)
        other.context, other._notes = context, (*self._notes, *notes)
        other.held_fixed = (self.held_fixed[0], *conditions, *self.held_fixed[2:])
        return other

    def _table(self) -> Table:
        units = {name: f" ({unit})" for name, unit in self.context.units.items() if unit}
        rows = [
            [f"{name}{units.get(name, '')}: {row[0]}", *row[1:]]
            for name, each in self.items()
            for row in each._rows()
        ]
        first = next(iter(self.values()))
        title = (
            f"From {self._wells:,} measurements (seed {self.seed}). Nominal model: {self._model}"
        )
        notes = [
            *(f"{name}: {verdict}" for name, verdict in self.verdicts.items()),
            first.covers,
            *self.notes,
            "Held fixed. " + " ".join(self.held_fixed),
        ]
        return Table(title, [["", *wording.HEADING], *rows], notes, whole=True)
