"""One interface to SciPy's frozen distributions and to its newer random variables."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from . import _core
from ._checks import Floats, Interval


def is_distribution(value: Any) -> bool:
    return hasattr(value, "cdf") and callable(getattr(value, "support", None))


class Frozen:
    def __init__(self, law: Any) -> None:
        if getattr(law, "numargs", 0):
            raise TypeError("freeze the distribution with its parameters first, as in gamma(2.0)")
        self.law, self._classic = law, hasattr(law, "ppf")
        median = self.from_end(-1, np.array(0.5))
        if median.ndim:
            raise ValueError("this distribution has array parameters; give one law at a time")
        if math.isnan(median):
            raise ValueError("this distribution's parameters are not valid; check them")
        low, high = law.support()
        self.median = float(median)
        family = type(getattr(law, "dist", None))
        self._family = family.__module__.startswith("scipy.") and family.__name__.removesuffix(
            "_gen"
        )
        self.support: Interval = float(low), float(high)
        kinds = {each.__name__ for each in type(law).__mro__}
        self.discrete = hasattr(law, "pmf") if self._classic else "DiscreteDistribution" in kinds

    def from_end(self, sign: int, tails: Floats) -> Floats:
        """The values with these probabilities beyond them."""
        names = ("ppf", "isf") if self._classic else ("icdf", "iccdf")
        return self._call(names[sign > 0], tails)

    def beyond(self, sign: int, x: Floats) -> Floats:
        """P(F > x) for sign +1, and P(F <= x) for sign -1."""
        return self._call(("cdf", "sf" if self._classic else "ccdf")[sign > 0], x)

    def log_density(self, x: Floats) -> Floats:
        values = self._call("logpmf" if self.discrete else "logpdf", x)
        return np.where(np.isfinite(values), values, -np.inf)

    def from_normals(self, normals: Floats) -> Floats:
        """Draws, given standard normal ones."""
        # SciPy's own checks would cost a short batch a hundred times as much as these formulas.
        (low, top), name = self.support, self._family
        if name == "uniform":
            return np.asarray(np.minimum(low + (top - low) * _core.normal_cdf(normals), top))
        if name == "norm":
            return self.median + (self._at_one - self.median) * normals
        if name == "lognorm":
            ratio = (self._at_one - low) / (self.median - low)
            return np.asarray(low + (self.median - low) * np.exp(math.log(ratio) * normals))
        tails = _core.normal_cdf(-np.abs(normals))
        values, high = np.empty_like(normals), normals > 0
        values[high], values[~high] = self.from_end(1, tails[high]), self.from_end(-1, tails[~high])
        return values

    @cached_property
    def _at_one(self) -> float:
        """The draw for a normal of 1."""
        return float(self.from_end(1, np.array(math.erfc(math.sqrt(0.5)) / 2)))

    def _call(self, name: str, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            try:
                return np.asarray(getattr(self.law, name)(x), dtype=np.float64)
            except ArithmeticError as error:
                raise ValueError(
                    f"SciPy cannot evaluate this distribution's {name}; use samples of it instead"
                ) from error
