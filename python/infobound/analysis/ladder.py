"""The models of a multilevel estimate: what groups of them cost, and how they are run together."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import _checks, _streams
from .._checks import Floats
from .._pacing import pieces
from ..fields.base import GaussianField
from ..fields.coarse import block_means, block_sampler
from ..fields.sampler import FieldSampler
from ..flow.darcy import Darcy
from ..grid import Grid
from .allocation import Group
from .inputs import PlainField
from .levels import Level
from .models import FlowModel, Model, Stack
from .response import Response
from .surrogate import Surrogate

MOST_LEVELS = 8
_MOST_GRIDS, _LEAST_SIDE = 5, 4
# Rough nanoseconds for each normal that a field takes, and for each value that an element averages.
_DRAWING, _AVERAGING = 2.5, 0.7


class Rung(NamedTuple):
    """`block` is the number of cells, along each axis, whose mean is all that the model sees."""

    label: str
    model: Model
    cost: float
    mean: float | None = None
    block: int = 1


class Ladder:
    """Costs are in evaluations of the finest model, which is the first rung."""

    def __init__(self, response: Response, levels: Sequence[Any] | None) -> None:
        self._response, self.notes = response, list[str]()
        source = response.inputs.field
        self._plain = source.sampler if type(source) is PlainField else None
        drawing = _DRAWING * response.inputs.noise
        self._unit = (response.model.nanoseconds or math.inf) + drawing
        self._drawing = drawing / self._unit
        self._sampler, self._stack = cache(self._new_sampler), cache(self._new_stack)
        self.rungs = [Rung("the model", response.model, 1 - self._drawing)]
        if levels is None:
            self._add_grids()
            return
        given = _checks.sequence(levels) if not isinstance(levels, Level) else (levels,)
        _checks.whole(len(given), "the number of levels", 1, MOST_LEVELS)
        for rung in (self._rung(each, f"level {k}") for k, each in enumerate(given, 1)):
            if rung.cost < 1 or rung.mean is not None:
                self.rungs.append(rung)
            else:
                self.notes.append(f"Left out, as no cheaper than the model: {rung.label}.")

    def cost(self, group: Group) -> float:
        rungs = [self.rungs[k] for k in group]
        own = sum(each.cost for each in rungs)
        if self._stackable(group):
            sampler = self._sampler(self._block(group))
            assert sampler is not None
            averaged = sum(each.block > self._block(group) for each in rungs) * sampler.mean.size
            return own + (_DRAWING * sampler.dimension + _AVERAGING * averaged) / self._unit
        return own + (0 if self._direct(group) else self._drawing)

    def draw(self, group: Group, seed: int, n: int, progress: bool | None) -> Floats:
        """A row for each sample, and a column for each of the group's models."""
        law, models = self._response.inputs, [self.rungs[k].model for k in group]

        def named(first: int, count: int) -> Floats:
            return law.columns(law.named_normals(seed, first, count))

        found = []
        if self._stackable(group):
            stack, size = self._stack(group)
            found = [stack.drawn(seed, k, named(k, m)) for k, m in pieces(n, size, progress)]
        elif surrogate := self._direct(group):
            modes = surrogate._features.size - law.named
            for first, count in pieces(n, 8 * modes, progress):
                coefficients = _streams.white_noise(_streams.stream(seed), first, count, modes)
                found.append(surrogate._on_features(np.hstack([named(first, count), coefficients])))
        else:
            for first, count in law.pieces(n, progress):
                batch = law.batch(law.columns(law.normals(seed, first, count)))
                found.append(np.hstack([each(batch) for each in models]))
        return np.concatenate(found)

    def _add_grids(self) -> None:
        flow = self._response.given
        if not isinstance(flow, Darcy):
            raise TypeError(
                "a function needs its cheaper models, as in levels=[Level(cheap, cost=0.01)]"
            )
        shape, block = flow.grid.shape, flow.coarsen
        rest = math.gcd(*shape) // block if isinstance(flow.grid, Grid) else 1
        while rest > 1 and len(self.rungs) <= _MOST_GRIDS:
            prime = next(k for k in range(2, rest + 1) if rest % k == 0)
            block, rest = block * prime, rest // prime
            if max(shape) < _LEAST_SIDE * block:
                break
            try:
                rung = self._rung(block, "")
                law = self._response.inputs
                rung.model(law.batch(law.columns(law.normals(0, 0, 1))))
            except (ValueError, IndexError) as error:
                self.notes.append(f"Blocks of {block} cells were not used: {error}")
                break
            self.rungs.append(rung)
        if len(self.rungs) == 1 and not self.notes:
            self.notes.append(
                "No coarser grid was found. That needs a Grid whose cell counts share a factor."
            )

    def _rung(self, given: Any, label: str) -> Rung:
        response = self._response
        level = given if isinstance(given, Level) else Level(given)
        if isinstance(model := level.model, int | np.integer):
            if not isinstance(response.given, Darcy):
                raise TypeError(f"{label} is a number, which coarsens only a flow problem")
            label = f"blocks of {model}"
            model = _coarsened(response.given, _checks.whole(model, label))
        if isinstance(model, Surrogate):
            return Rung(
                model.kind, model._model_for(response), level.cost or model.cost, level.mean
            )
        found = response.model_of(model, response.goals, label=label)
        cost = level.cost or (found.nanoseconds or 0) / self._unit
        if not cost:
            raise TypeError(
                f"the cost of {label} is unknown; give it as a share of the model's, as in "
                "Level(cheap, cost=0.01)"
            )
        geometric = isinstance(model, Darcy) and model.averaging == "geometric"
        return Rung(label, found, cost, level.mean, model.coarsen if geometric else 1)

    def _stackable(self, group: Group) -> bool:
        return bool(self._plain) and all(isinstance(self.rungs[k].model, FlowModel) for k in group)

    def _direct(self, group: Group) -> Surrogate | None:
        """A lone surrogate of this field's modes needs only their coefficients."""
        surrogate = getattr(self.rungs[group[0]].model, "surrogate", None)
        if (
            len(group) == 1
            and surrogate
            and self._plain
            and surrogate._reads_only(self._response.field)
        ):
            return surrogate  # type: ignore[no-any-return]
        return None

    def _block(self, group: Group) -> int:
        common = math.gcd(*(self.rungs[k].block for k in group))
        blocks = sorted(
            {each.block for each in self.rungs if common % each.block == 0}, reverse=True
        )
        return next(block for block in blocks if self._sampler(block))

    def _new_sampler(self, block: int) -> FieldSampler | None:
        field, grid = self._response.field, self._response.space
        if block == 1 or self._plain is None:
            return self._plain
        if not (isinstance(field, GaussianField) and isinstance(grid, Grid)):
            return None
        return block_sampler(field, grid, block, self._plain)

    def _new_stack(self, group: Group) -> tuple[Stack, int]:
        block = self._block(group)
        sampler, models = self._sampler(block), [self.rungs[k].model for k in group]
        assert sampler is not None
        flows = [each for each in models if isinstance(each, FlowModel)]
        return Stack(flows, sampler, 0, block), sampler.dimension


def _coarsened(flow: Darcy, block: int) -> Darcy:
    """A block is active if any of its cells is."""
    active, grid = flow.active, flow.grid
    if active is not None and isinstance(grid, Grid) and not any(n % block for n in grid.shape):
        blocks = block_means(np.asarray(active, dtype=float), grid, block) > 0
        active = np.kron(
            blocks.reshape([n // block for n in grid.shape]),
            np.ones((block,) * grid.dimension, bool),
        )
    return replace(flow, coarsen=block, averaging="geometric", active=active)
