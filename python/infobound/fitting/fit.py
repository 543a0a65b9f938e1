"""Maximum-likelihood fits of a field to measurements."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import minimize_scalar

from .. import _checks
from .._checks import Interval
from ..fields.covariance import Family, Matern
from .measurements import Measurements
from .model import ANISOTROPIES, MOST_TERMS, TRENDS, Model, Options
from .result import Fit
from .search import maxima

_SMOOTHNESS_LADDER = (0.25, 0.5, 1.0, 1.5, 2.5, 5.0, 10.0)


def fit(
    points: ArrayLike,
    values: ArrayLike,
    family: type[Family] | Sequence[type[Family]],
    *,
    smoothness: float | Literal["fit"] | None = None,
    anisotropy: bool | str = False,
    trend: str = "constant",
    restricted: bool = False,
    fixed: Mapping[str, float] | None = None,
    limits: Mapping[str, Interval] | None = None,
    threads: int | None = None,
) -> Fit:
    """Fits a field to log-conductivities: by default isotropic, with a constant mean and a free
    nugget, by maximum likelihood. Starting values and limits come from the data.

    Args:
        points: of shape (n, dimension).
        family: a covariance class such as `Exponential`, or up to three of them to add together.
        smoothness: for `Matern`: a number, by default 1.5, or "fit".
        anisotropy: "axes" for a length along each axis, and "rotated" to turn them too. In three
            dimensions, "vertical" has one horizontal length and one vertical, and "horizontal" has
            three, turned only about z. True is "rotated" in two dimensions and "horizontal" in
            three.
        trend: "constant", "linear" or "quadratic".
        restricted: maximise the restricted likelihood (REML), which allows for the fitted mean.
        fixed: values to hold, by name, as in {"nugget": 0.0}.
        limits: (low, high) for the search, for "length" or for one such as "length_z".

    >>> import infobound as ib
    >>> points = np.random.default_rng(0).uniform(0, 100, (200, 2))
    >>> values = ib.Field(ib.Exponential(2.0, 10.0)).sample(points, 1, seed=1)[0]
    >>> 5 < fit(points, values, ib.Exponential).field.covariance.length < 20
    True
    """
    families = tuple(family) if isinstance(family, list | tuple) else (family,)
    if not families or not all(isinstance(f, type) and issubclass(f, Family) for f in families):
        raise TypeError(f"family must be a covariance class such as Exponential, not {family!r}")
    _checks.whole(len(families), "the number of families to add", most=MOST_TERMS)
    held = {name: _checks.number(value, name) for name, value in (fixed or {}).items()}
    smoothness = held.pop("smoothness", smoothness)
    if smoothness is not None and Matern not in families:
        raise ValueError(f"{families[0].__name__} has no smoothness; use Matern, or leave it out")
    data, threads = Measurements(points, values), _checks.threads(threads)
    options = Options(
        (),
        shape_of(anisotropy, data),
        _checks.choice(trend, "trend", TRENDS),
        bool(restricted),
        held,
        {name: _checks.support(pair) for name, pair in (limits or {}).items()},
    )

    @cache
    def with_smoothness(value: Any) -> Fit:
        terms = tuple(Matern(1.0, 1.0, value) if f is Matern else f(1.0, 1.0) for f in families)
        model = Model(data, options._replace(terms=terms))
        return Fit(model, maxima(model, threads), free_smoothness=smoothness == "fit")

    if smoothness != "fit":
        return with_smoothness(1.5 if smoothness is None else smoothness)

    ladder = _SMOOTHNESS_LADDER
    top = int(np.argmax([with_smoothness(each).log_likelihood for each in ladder]))
    found = minimize_scalar(
        lambda x: -with_smoothness(math.exp(x)).log_likelihood,
        bounds=(math.log(ladder[max(top - 1, 0)]), math.log(ladder[min(top + 1, len(ladder) - 1)])),
        method="bounded",
        options={"xatol": 5e-3},
    )
    fits = with_smoothness(ladder[top]), with_smoothness(math.exp(found.x))
    best = max(fits, key=lambda each: each.log_likelihood)
    if best is fits[0] and top in (0, len(ladder) - 1):
        best.at_limit += ("smoothness",)
    return best


def shape_of(anisotropy: bool | str, data: Measurements) -> str:
    """The anisotropy's name, if these points can show it."""
    if not isinstance(anisotropy, str):
        anisotropy = ("horizontal" if data.dimension == 3 else "rotated") if anisotropy else "none"
    if _checks.choice(anisotropy, "anisotropy", ANISOTROPIES) == "none":
        return anisotropy
    if data.dimension < (3 if anisotropy in ("vertical", "horizontal") else 2):
        raise ValueError(f"points in {data.dimension} dimension(s) have no {anisotropy} anisotropy")
    if anisotropy not in data.anisotropies:
        raise ValueError(
            f"the points lie in a line or a plane, so they cannot show {anisotropy} anisotropy; "
            "fit without it, or leave out the coordinate that does not vary"
        )
    return anisotropy
