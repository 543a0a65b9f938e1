"""What a fit may vary, and its translation to and from the kernel's slots."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _checks, _core, _memory
from .._checks import Floats, Indices, Interval
from ..fields.covariance import Family, Matern, Sum
from ..fields.field import Field
from ..fields.trend import Trend
from .measurements import Measurements

TRENDS = ("constant", "linear", "quadratic")
ANISOTROPIES = ("none", "vertical", "axes", "horizontal", "rotated")
MOST_TERMS = 3

# Columns of the kernel's results, which go on with the slots and then the trend's coefficients.
LOG_LIKELIHOOD, SCALE, STEPS, CONVERGED, SLOTS = range(5)
TERM_SLOTS = 7
NUGGET_UNIT = _core.CovarianceModel.NUGGET_UNIT
# Smoother covariances than this are singular to rounding without a trace of nugget.
_SMOOTH, _LEAST_SMOOTH_NUGGET = 2.5, 1e-9
# From this size, one matrix fills the lanes as well as several do, and stays in cache for longer.
_ALONE = 200


class TooFewError(ValueError):
    """There are more parameters than measurements."""


class Parameter(NamedTuple):
    """It fills `width` slots from `slot`. Its kind is variance, length, angle or nugget."""

    name: str
    kind: str
    slot: int
    width: int = 1

    @property
    def span(self) -> slice:
        return slice(self.slot, self.slot + self.width)


class Options(NamedTuple):
    """As `fit` takes them, with each term given as a covariance of unit variance and length."""

    terms: tuple[Family, ...]
    anisotropy: str
    trend: str
    restricted: bool
    fixed: Mapping[str, float]
    limits: Mapping[str, Interval]


class Model:
    """The kernel sees points about their centre, and values of unit variance.

    Attributes:
        free: the parameters that it searches, each with the limits of its slot.
        scaled: the first variance is profiled out, and the others are ratios to it.
        base: the slots, with the fixed parameters in place.
    """

    def __init__(self, data: Measurements, options: Options) -> None:
        self.data, self.options = data, options
        self._deviation = float(data.values.std())
        self._centre = tuple(data.points.mean(axis=0).tolist())
        self.parameters = _parameters(options, data.dimension)
        fixed = dict(options.fixed)
        for name in fixed:
            _checks.choice(name, "parameter", ["mean", *(each.name for each in self.parameters)])
        self._fixed_mean = fixed.pop("mean", None)
        self._offset = float(data.values.mean()) if self._fixed_mean is None else self._fixed_mean
        self._trend, self._units = self._trend_terms()

        self._check_residual()

        self.scaled = fixed.get("nugget", 0) == 0 and not any("variance" in name for name in fixed)
        self.base = np.zeros(TERM_SLOTS * len(options.terms) + 1)
        self.free: dict[Parameter, Interval] = {}
        for each in self.parameters:
            if each.name in fixed:
                self.base[each.span] = self.to_slot(each, fixed[each.name])
            elif not (self.scaled and each.slot == 0):
                self.free[each] = self._limits(each)
        lengths = {"length", *(each.name for each in self.free if each.kind == "length")}
        for name in options.limits:
            _checks.choice(name, "free length to limit", sorted(lengths))
        if len(data) <= self.parameter_count - 1:
            raise TooFewError(
                f"{len(data)} measurements cannot decide {self.parameter_count} parameters; fit a "
                "simpler model, or hold some with fixed="
            )

    @property
    def parameter_count(self) -> int:
        return len(self.free) + self.scaled + len(self._trend.terms)

    @property
    def lacks_terms(self) -> bool:
        """Whether some of the trend's terms were left out."""
        degree = TRENDS.index(self.options.trend)
        return 0 < len(self._trend.terms) < math.comb(self.data.dimension + degree, degree)

    @property
    def plain(self) -> bool:
        """Whether the likelihood's maxima are few and well apart. They are not for several lengths,
        or for the spherical family."""
        return len(self.free) <= 2 and all(term._smoothness for term in self.options.terms)

    @property
    def ridge_power(self) -> float:
        """Data that span far less than a length decide only the variogram near zero, so the
        likelihood has a ridge on which the nugget's ratio times this power of the length stays the
        same. It is zero if the search cannot move that way."""
        terms, free = self.options.terms, {each.kind for each in self.free}
        ridge = len(terms) == 1 and self.scaled and free >= {"length", "nugget"}
        return ridge * 2 * min(terms[0]._smoothness or 0.5, 1.0)

    @property
    def label(self) -> str:
        options = self.options
        names = (
            type(term).__name__ + (f" {term.smoothness:.3g}" if isinstance(term, Matern) else "")
            for term in options.terms
        )
        shape = {"none": "", "axes": ", anisotropic along the axes"}.get(
            options.anisotropy, f", {options.anisotropy} anisotropy"
        )
        return (
            " + ".join(names) + shape + f", {options.trend} trend" * (options.trend != "constant")
        )

    def to_slot(self, parameter: Parameter, value: float) -> float:
        if parameter.kind == "angle":
            return math.radians(value)
        if parameter.kind == "nugget":
            ratio = _checks.non_negative(value, "the nugget") / self._deviation**2
            return math.log1p(ratio / NUGGET_UNIT)
        unit = self._deviation**2 if parameter.kind == "variance" else 1
        return math.log(_checks.positive(value, parameter.name) / unit)

    def sites(self, points: Floats) -> Floats:
        padding = np.zeros((len(points), 3 - points.shape[1]))
        return np.concatenate([points - self._centre, padding, self.design(points)], axis=1)

    def standardised(self, values: Floats) -> Floats:
        return (values - self._offset) / self._deviation

    def design(self, points: Floats) -> Floats:
        """The trend's free terms at each point."""
        return self._trend.columns(points) / self._units

    def climb(
        self,
        starts: Floats,
        threads: int,
        *,
        sets: tuple[Floats, Indices, Floats] | None = None,
        tolerance: float = 1e-9,
        most_steps: int = 200,
        alone: bool = False,
        known: Floats | None = None,
    ) -> Floats:
        """Results by data set and start. `sets` holds sites, and rows and values for each data set;
        by default there is one, the measurements. With no steps it only evaluates the starts.
        `alone` gives each climb all the lanes, so that none stands idle while a long one ends.
        A climb ends early if it is about to reach one of the `known` results."""
        sites, rows, values = sets or self._own_set
        size = rows.shape[1]
        alone = alone or size >= _ALONE
        each = 2 * (size + 100) ** 2 * 8 * (1 if alone else _core.LANES)
        _memory.require(each, math.inf, f"a fit to {size:,} measurements")
        threads = max(1, int(min(threads, _memory.available(math.inf) / 2 / each)))
        # The kernel's log-likelihood is that of the standardised values.
        freedom = size - self.options.restricted * len(self._trend.terms)
        shift = np.full((len(rows), 1), -freedom * math.log(self._deviation))
        if self.options.restricted:
            # This makes it independent of how the trend's terms are scaled.
            design = sites[rows, 3:]
            shift += np.linalg.slogdet(np.einsum("sip,siq->spq", design, design))[1][:, None] / 2
        reached = np.empty((0, 1)) if known is None else known.copy()
        reached[:, LOG_LIKELIHOOD] -= shift[0]
        if starts.ndim == 2:
            starts = starts[None].repeat(len(rows), axis=0)
        results = self._kernel().fit(
            sites,
            rows,
            self.standardised(values),
            starts,
            tolerance,
            most_steps,
            alone,
            reached,
            threads,
        )
        results[..., LOG_LIKELIHOOD] += shift
        return results

    def slots(self, results: Floats) -> Floats:
        return results[..., SLOTS : SLOTS + len(self.base)]

    def named(self, results: Floats) -> dict[str, Floats]:
        """Every parameter, in the caller's units, for rows of results."""
        slots, sill = self.slots(results), results[..., SCALE] * self._deviation**2
        found = {"mean": np.full(sill.shape, self._offset)}
        for k, name in enumerate(self._trend.named):
            coefficient = results[..., SLOTS + len(self.base) + k] / self._units[k]
            found[name] = found.get(name, 0) + self._deviation * coefficient
        for each in self.parameters:
            slot = slots[..., each.slot]
            if each.name in self.options.fixed:
                found[each.name] = np.full(sill.shape, self.options.fixed[each.name])
            elif each.kind == "angle":
                found[each.name] = (
                    (np.degrees(slot) + 90) % 180 - 90 if self._one_angle else np.degrees(slot)
                )
            elif each.kind == "nugget":
                found[each.name] = sill * NUGGET_UNIT * np.expm1(slot)
            else:
                found[each.name] = np.exp(slot) * (sill if each.kind == "variance" else 1)
        return found

    def shifted(self, values: Mapping[str, float], change: Floats) -> dict[str, float]:
        """These parameters, with `design` times `change` added to the mean."""
        steps = zip(self._trend.named, (change / self._units).tolist(), strict=True)
        return {**values, **{name: values[name] + step for name, step in steps}}

    def field(self, values: Mapping[str, float]) -> Field:
        """The field with these values of every parameter."""
        terms = []
        for k, term in enumerate(self.options.terms):
            own: dict[str, list[float]] = {"variance": [], "length": [], "angle": []}
            for each in self.parameters:
                if each.slot // TERM_SLOTS == k:
                    own[each.kind] += [values[each.name]] * (1 if each.width == 3 else each.width)
            terms.append(
                replace(
                    term, variance=own["variance"][0], length=own["length"], angles=own["angle"]
                )
            )
        mean: Any = values["mean"]
        if len(self._trend.terms) > 1:
            mean = replace(
                self._trend, coefficients=tuple(values[name] for name in self._trend.named)
            )
        return Field(terms[0] if len(terms) == 1 else Sum(tuple(terms)), mean, values["nugget"])

    def _kernel(self) -> _core.CovarianceModel:
        return _core.CovarianceModel(
            [_core.Correlation(term._smoothness) for term in self.options.terms],
            [(p.slot, p.width, *limits) for p, limits in self.free.items()],
            self.scaled,
            self.options.restricted,
            # Among many maxima, steps that bend with the ridge pass over some of them.
            self.ridge_power if self.plain else 0,
        )

    @cached_property
    def _own_set(self) -> tuple[Floats, Indices, Floats]:
        """In order along the widest axis, where a short length makes the covariance banded."""
        data = self.data
        rows = np.argsort(data.points[:, data.spans.argmax()], kind="stable")[None]
        return self.sites(data.points), rows, data.values[rows]

    @property
    def _one_angle(self) -> bool:
        return self.data.dimension == 2 or self.options.anisotropy == "horizontal"

    def _trend_terms(self) -> tuple[Trend, Floats]:
        """Leaves out any term that the points cannot tell from earlier ones."""
        degree, data = TRENDS.index(self.options.trend), self.data
        if self._fixed_mean is not None:
            if degree:
                raise ValueError("a fixed mean leaves no trend to fit; leave one of them out")
            return Trend(self._centre, (), ()), np.empty(0)
        kept: list[tuple[int, ...]] = [()]
        units = [1.0]
        for order in range(1, degree + 1):
            for term in itertools.combinations_with_replacement(range(data.dimension), order):
                unit = math.prod(max(data.spans[k], 1e-6 * data.extent) for k in term)
                extended = Trend(self._centre, (*kept, term), ())
                columns = extended.columns(data.points) / [*units, unit]
                if np.linalg.matrix_rank(columns, tol=1e-4) > len(kept):
                    kept.append(term)
                    units.append(unit)
        return Trend(self._centre, tuple(kept), (0.0,) * len(kept)), np.array(units)

    def _check_residual(self) -> None:
        if 1 < len(self._trend.terms) < len(self.data):
            design, values = self.design(self.data.points), self.standardised(self.data.values)
            fitted = design @ np.linalg.lstsq(design, values, rcond=None)[0]
            if np.abs(values - fitted).max() < 1e-7:
                raise ValueError(
                    f"the values follow a {self.options.trend} trend exactly, which leaves no "
                    "variation to fit; check that they are measurements, from the right column"
                )

    def _limits(self, parameter: Parameter) -> Interval:
        if parameter.kind == "angle":
            return -math.inf, math.inf
        if parameter.kind == "variance":
            return math.log(1e-8), math.log(1e8)
        if parameter.kind == "nugget":
            smooth = all((term._smoothness or 0) > _SMOOTH for term in self.options.terms)
            least_nugget = smooth * _LEAST_SMOOTH_NUGGET
            return math.log1p(least_nugget / NUGGET_UNIT), math.log1p(1e6 / NUGGET_UNIT)
        stated, data = self.options.limits, self.data
        low, high = (
            stated.get(parameter.name)
            or stated.get("length")
            or (data.gaps.min() / 10, 100 * data.extent)
        )
        return self.to_slot(parameter, low), self.to_slot(parameter, high)


def _parameters(options: Options, dimension: int) -> list[Parameter]:
    axes: Sequence[tuple[str, int, int]] = {
        "none": [("", 0, 3)],
        "vertical": [("_xy", 0, 2), ("_z", 2, 1)],
    }.get(options.anisotropy) or [("_" + "xyz"[k], k, 1) for k in range(dimension)]
    angles = {"horizontal": 1, "rotated": math.comb(dimension, 2)}.get(options.anisotropy, 0)
    found = []
    for k in range(len(options.terms)):
        first, number = k * TERM_SLOTS, f"_{k + 1}" * (len(options.terms) > 1)
        found.append(Parameter("variance" + number, "variance", first))
        found += [
            Parameter(f"length{name}{number}", "length", first + 1 + at, count)
            for name, at, count in axes
        ]
        found += [
            Parameter(f"angle_{'zyx'[j]}{number}", "angle", first + 4 + j) for j in range(angles)
        ]
    return [*found, Parameter("nugget", "nugget", TERM_SLOTS * len(options.terms))]
