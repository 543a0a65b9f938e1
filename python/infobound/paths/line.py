"""A diffusion on a line, as a birth-and-death chain on a grid of any reach and fineness."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import interpolate, sparse, special

from .. import _sparse
from .._checks import Floats, Interval
from .._distributions import Frozen
from . import exact
from .drifts import shift_of
from .evolution import TooLongError
from .expressions import Function, function_of, in_numpy, uses_time
from .goals import Plain
from .kernels import range_of
from .listed import Listed
from .measures import Measure
from .penalties import Penalty
from .walls import Wall, nearest_wall, thin_features

# A grid runs start + scale * sinh(s), with s in steps of at most _STEP / 2^level, out to a `reach`
# beyond where any process within the doubt is likely to go.
_STEP, _SUBCELLS = 1 / 8, 64
_MOST_CROWDING, _MOST_NODES = 100, 80_000


class Values(NamedTuple):
    """The lower end, the nominal value and the upper end; and the ends' tilts."""

    values: Floats
    tilts: Interval


class Line:
    def __init__(self, process: Any, doubt: Any, goal: Plain, kl: float) -> None:
        self._goal, self._kl, (self._start,) = goal, kl, process.start
        self._shift, self._centre = shift_of(process, doubt), float(process._typical_start[0])
        self._functions: dict[str, Function] = {
            "the drift": process.drift,
            "the noise": process.noise,
            "the running reward": function_of(goal.running, "the running reward"),
            "the terminal reward": function_of(goal.terminal, "the terminal reward"),
        }
        stated = [
            *self._functions.values(),
            function_of(getattr(doubt, "size", 0.0), "the change of drift"),
        ]
        if any(map(uses_time, stated)):
            raise ValueError("for a Diffusion nothing may depend on time; use SDE")
        self._functions["the change of drift"] = self._shift.values
        self._walls = [
            nearest_wall(goal, self._centre, sign, process.domain[sign > 0]) for sign in (-1, 1)
        ]
        if (
            goal.targets
            and goal.horizon == math.inf
            and goal.discount is None
            and not any(wall.stops for wall in self._walls)
        ):
            raise ValueError(
                "the target cannot be reached within the domain; check it, or give a horizon"
            )
        self.is_open = any(math.isinf(wall.place) for wall in self._walls)
        self._scale = self._natural_scale()
        self._thin = thin_features(list(self._functions.values()), self._centre, self._scale / 4)
        needed = [self._within_reach(sign) for sign in (-1, 1)]
        self._spans = [
            max(math.asinh(each / self._scale), 2.0) if each < math.inf else 2.0 for each in needed
        ]
        # With a target and no horizon, a path that leaves the grid has escaped for good.
        self._escapes = bool(goal.targets) and goal.horizon == math.inf and goal.discount is None
        self.is_unlimited = max(needed) == math.inf and not self._escapes

    def support(self) -> Interval:
        goal = self._goal
        running, (low, high) = (
            range_of(
                self._functions[f"the {name} reward"],
                [(self._walls[0].place, self._walls[1].place)],
            )
            for name in ("running", "terminal")
        )
        if goal.discount is not None:
            mass = Measure(goal.discount.rate, goal.discount.measure).mass
            ends = (min(running[0], 0), max(running[1], 0)) if goal.targets else running
            return mass * ends[0], mass * ends[1]
        return (
            running
            if goal.is_long_run
            else goal.support(running, (low, high + max(goal.prizes, default=0)))
        )

    def solve(self, reach: float, level: int, tilts: Interval | None) -> Values:
        sides = [
            self._side(wall, sign, reach, level)
            for sign, wall in zip((-1, 1), self._walls, strict=True)
        ]
        nodes = np.concatenate([sides[0][:0:-1], sides[1]])
        edges = np.concatenate([nodes[:1], (nodes[1:] + nodes[:-1]) / 2, nodes[-1:]])
        inside = (
            edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(_SUBCELLS) + 0.5) / _SUBCELLS
        )
        stopped, terminal = np.zeros(len(nodes), bool), self._at("the terminal reward", inside)
        for end, wall in zip((0, -1), self._walls, strict=True):
            if wall.stops or (self._escapes and math.isinf(wall.place)):
                stopped[end] = True
                terminal[end] = self._at("the terminal reward", nodes[[end]]) + wall.prize
        shift = self._at("the change of drift", inside)
        if self._shift.relative:
            with np.errstate(all="ignore"):
                shift = np.where(shift == 0, 0, shift / self._at("the noise", inside))
        penalty = Penalty(self._shift.scale / 2 * (shift**2).mean(axis=1))
        running = self._at("the running reward", inside).mean(axis=1)
        start = self._masses(nodes, edges, stopped)
        listed = Listed(
            self._moves(nodes, edges),
            False,
            start,
            running,
            terminal,
            stopped,
            [penalty],
            self._goal,
        )
        nominal, (lower, upper), _ = exact.solve(listed, self._kl, tilts, 3e-4)
        return Values(np.array([lower.limit, nominal, upper.limit]), (lower.tilt, upper.tilt))

    def _at(self, name: str, places: Floats) -> Floats:
        flat = places.reshape(-1, 1)
        values = in_numpy(self._functions[name], name, 1, 1, flat=True)(flat, np.zeros(len(flat)))
        if not np.isfinite(values).all():
            raise UndefinedError(
                f"{name} is not finite at {flat[~np.isfinite(values)][0]:g}; give the Diffusion a "
                "domain, or check the function"
            )
        return values.reshape(places.shape).copy()

    def _side(self, wall: Wall, sign: int, reach: float, level: int) -> Floats:
        distance = abs(wall.place - self._centre)
        if distance == 0:
            return np.array([self._centre])
        span = (
            self._spans[sign > 0] + reach
            if distance == math.inf
            else math.asinh(distance / self._scale)
        )
        knots = np.linspace(0, span, max(math.ceil(256 * span), 16) + 1)
        for place, width in self._thin:
            around = sign * (place - self._centre) + width * np.sinh(np.linspace(-20, 20, 1001))
            knots = np.union1d(
                knots, np.arcsinh(around / self._scale).clip(0, span).round(14).clip(0, span)
            )
        middles = (knots[1:] + knots[:-1]) / 2
        places = self._centre + sign * self._scale * np.sinh(middles)
        widths = self._scale * np.cosh(middles)
        # More nodes go where the drift would carry a path across a cell before the noise could.
        pull = _STEP * widths * np.abs(self._at("the drift", places))
        crowding = pull / (self._at("the noise", places) ** 2 + pull / _MOST_CROWDING + 1e-300)
        crowding += sum(widths / np.hypot(places - place, width) for place, width in self._thin)
        marks = np.append(0, np.cumsum(np.hypot(1, crowding) * np.diff(knots)))
        count = max(int(marks[-1] / _STEP), 2)
        if count << level > _MOST_NODES:
            raise TooLongError("the diffusion needs too fine a grid; give it a domain, or use SDE")
        last = count * _STEP if distance == math.inf else marks[-1]
        rising = np.diff(marks, prepend=-1) > 0
        marks, knots = marks[rising], knots[rising]
        stretched = interpolate.PchipInterpolator(marks, knots)(
            np.linspace(0, last, (count << level) + 1)
        )
        nodes = self._centre + sign * self._scale * np.sinh(stretched)
        return np.asarray(nodes if distance == math.inf else np.append(nodes[:-1], wall.place))

    def _moves(self, nodes: Floats, edges: Floats) -> sparse.csr_array:
        """Scharfetter and Gummel's rates, which are positive at any spacing."""
        gaps, middles = np.diff(nodes), edges[1:-1]
        centres = np.concatenate(
            [[(edges[0] + edges[1]) / 2], nodes[1:-1], [(edges[-2] + edges[-1]) / 2]]
        )
        spread = np.maximum(self._at("the noise", centres) ** 2 / 2, 1e-150)
        pull = (
            self._at("the drift", middles)
            * gaps
            / np.maximum(self._at("the noise", middles) ** 2 / 2, 1e-150)
        )
        with np.errstate(over="ignore"):
            up, down = (
                np.maximum(1 / special.exprel(each), 1e-30) / gaps for each in (-pull, pull)
            )
        per_width = spread / np.maximum(np.diff(edges), 1e-100)
        below = np.arange(len(gaps))
        pieces = [(below + 1, below, down * per_width[1:]), (below, below + 1, up * per_width[:-1])]
        return _sparse.matrix(pieces, (len(nodes), len(nodes)))

    def _masses(self, nodes: Floats, edges: Floats, stopped: Any) -> Floats:
        if not isinstance(self._start, Frozen):
            return np.asarray(1.0 * (nodes == self._centre))
        below = self._start.beyond(-1, edges)
        if below[0] * stopped[0] + (1 - below[-1]) * stopped[-1] > 1e-9:
            raise ValueError("the initial law reaches into the target; truncate it, or use SDE")
        return np.diff(np.concatenate([[0], below[1:-1], [1]]))

    def _natural_scale(self) -> float:
        """The least of: how far the noise spreads in the time that matters, the distance to a
        target, and the width of the well that the drift makes."""
        goal, centre = self._goal, np.array([self._centre])
        time = (
            goal.horizon
            if goal.discount is None
            else Measure(goal.discount.rate, goal.discount.measure).law.median
        )
        scales = [abs(wall.place - self._centre) for wall in self._walls if wall.stops]
        walled = all(math.isfinite(wall.place) for wall in self._walls)
        scales.append(self._walls[1].place - self._walls[0].place)
        if time < math.inf:
            noise, drift = (
                abs(float(self._at(name, centre)[0])) for name in ("the noise", "the drift")
            )
            scales.append(noise * math.sqrt(time) + drift * time / 2)
        scales.append(well := max(self._well(sign) for sign in (-1, 1)))
        if goal.is_long_run and not walled and well == math.inf:
            raise ValueError(
                "the diffusion drifts away or spreads for ever, so it has no long run; give it a "
                "domain, or give a horizon"
            )
        scale = min((each for each in scales if 0 < each < math.inf), default=1.0)
        if isinstance(self._start, Frozen):
            scale = max(scale, float(self._start.from_end(1, np.array(0.16))) - self._centre)
        return scale

    def _well(self, sign: int) -> float:
        """How far it is until the stationary density has fallen to a fifth."""
        distances, drift, noise, _ = self._scan(sign)
        with np.errstate(all="ignore"):
            logs = np.cumsum(2 * drift / noise**2 * np.diff(distances, prepend=0))
            logs -= np.log(noise**2 / noise[:1] ** 2).clip(0)
        fallen = np.flatnonzero(logs < -1.6)
        return (
            float(distances[fallen[0]])
            if len(fallen)
            else abs(self._walls[sign > 0].place - self._centre)
        )

    def _within_reach(self, sign: int) -> float:
        """How far toward an open end a path may go, if the doubt pushes it all it can."""
        if math.isfinite(self._walls[sign > 0].place):
            return 0.0
        (distances, drift, noise, push), goal = self._scan(sign), self._goal
        time, widths = goal.horizon, np.diff(distances, prepend=0)
        if goal.discount is not None:
            time = float(
                Measure(goal.discount.rate, goal.discount.measure).law.from_end(1, np.array(1e-6))
            )
        spread = 0.0
        if isinstance(self._start, Frozen):
            spread = abs(float(self._start.from_end(sign, np.array(1e-9))) - self._centre)
        with np.errstate(all="ignore"):
            logs = np.cumsum(
                (2 * (drift + push) / (noise**2 + 1e-300) * widths).clip(-1e9, 1e9)
                * (distances > spread)
            )
            logs -= np.log((noise**2 + 1e-300) / (noise[:1] ** 2 + 1e-300)).clip(0)
            speeds = np.maximum(drift + push, 0) + 7 * noise / math.sqrt(time)
            beyond = logs < np.maximum.accumulate(logs) - 25
            if time < math.inf:
                beyond |= np.cumsum(widths / (speeds + 1e-300) * (distances > spread)) > time
            elif not goal.targets:
                # In the long run it crosses any barrier, to a deeper well.
                beyond = np.maximum.accumulate(logs[::-1])[::-1] < logs.max(initial=0) - 25
        return float(distances[np.argmax(beyond)]) if beyond.any() else math.inf

    def _scan(self, sign: int) -> tuple[Floats, Floats, Floats, Floats]:
        """Distances on one side, as far as the functions are finite; and there, the outward drift,
        the noise, and the most that the doubt adds to the drift."""
        distances = np.geomspace(1e-9, 1e15, 8000)
        distances = distances[distances < abs(self._walls[sign > 0].place - self._centre)]
        places = (self._centre + sign * distances)[:, None]
        drift, noise, shift = found = np.array(
            [
                in_numpy(self._functions[name], name, 1, 1, flat=True)(places, distances)[:, 0]
                for name in ("the drift", "the noise", "the change of drift")
            ]
        )
        kept = np.logical_and.accumulate((np.abs(found) < 1e100).all(axis=0))
        factor = 1 if self._shift.relative else noise[kept]
        push = np.abs(shift[kept] * factor) * math.sqrt(self._shift.scale)
        return distances[kept], sign * drift[kept], np.abs(noise[kept]), push


class UndefinedError(ValueError):
    """A function is not finite somewhere on the grid."""
