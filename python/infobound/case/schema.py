"""The keys that a case file may hold. Amounts with units are checked where they are used."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BeforeValidator

from .. import _checks

# A number with its unit, as "5 mm/year"; a position may be a bare number.
type Amount = Any


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _column(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("give a name in quotes, or a number")
    return value


type Many[Item] = Annotated[list[Item], BeforeValidator(_listed)]
Name = Annotated[Any, BeforeValidator(_column)]
Count = Annotated[
    int, BeforeValidator(lambda x: int(x) if isinstance(x, float) and x % 1 == 0 else x)
]
Quantity = Literal["transmissivity", "conductivity", "permeability"]
Scale = Literal["raw", "ln", "log10"]
Family = Literal["exponential", "matern", "spherical", "squared exponential"]
Trend = Literal["constant", "linear", "quadratic"]


# Keys whose values are taken in any letter case.
_WORDS = ("quantity", "scale", "kind", "family", "trend", "censored", "format", "budget")


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"this must be a table, with keys from: {', '.join(cls.model_fields)}")
        for key in given:
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                advice = (
                    f"did you mean {close[0]!r}?"
                    if close
                    else f"the keys here are {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key {key!r}; {advice}")
        return {k: v.lower() if k in _WORDS and isinstance(v, str) else v for k, v in given.items()}


class Units(Section):
    coordinates: str
    elevation: str | None = None
    length: str = "m"
    time: str = "day"


class Measurements(Section):
    file: str
    quantity: Quantity
    unit: str
    scale: Scale
    coordinates: Many[Name] | None = None
    value: Name | None = None
    thickness: Name | None = None
    missing: Many[Name | float] = []
    genuine: Many[float] = []
    censored: Literal["limit", "half"] | None = None
    sheet: Name | None = None
    decimal: Literal[".", ","] | None = None
    separator: str | None = None


class Cells(Section):
    """A file with one value for each cell."""

    file: Many[str]
    unit: str | None = None
    key: Name | None = None
    format: str | None = None
    axes: list[str] | None = None
    layer: int | None = None
    missing: Many[float] = []
    genuine: Many[float] = []
    sheet: Name | None = None
    decimal: Literal[".", ","] | None = None


class Realisations(Cells):
    unit: str
    quantity: Quantity
    scale: Scale


class Distribution(Section):
    normal: list[Amount] | None = None
    lognormal: list[Amount] | None = None
    uniform: list[Amount] | None = None
    triangular: list[Amount] | None = None


class Plane(Section):
    value: Amount
    at: Many[Amount]
    gradient: Many[Amount]


class Grid(Section):
    cells: Many[int] | None = None
    size: Many[Amount] | None = None
    origin: Many[Amount] | None = None
    mesh: str | None = None
    eclipse: str | None = None


class Boundary(Section):
    head: Amount = None
    inflow: Amount = None
    conductance: Amount = None


class Leakage(Section):
    conductance: Amount
    head: Amount


class Well(Section):
    point: list[Amount]
    rate: Amount
    radius: Amount
    screen: list[Amount] | None = None


class Aquifer(Section):
    grid: Grid
    boundaries: dict[str, Boundary] = {}
    wells: dict[str, Well] = {}
    thickness: Amount = None
    recharge: Amount = 0
    source: Amount = 0
    leakage: Leakage | None = None
    active: Cells | None = None
    vertical_ratio: Amount = 1
    viscosity: Amount = "1.002 mPa s"
    density: Amount = "998.2 kg/m^3"
    coarsen: int = 1
    averaging: str = "arithmetic"
    solver: str | None = None
    max_iterations: Count = 1000


class Limit(Section):
    at_most: Amount = None
    at_least: Amount = None
    probability: Any = None


class Goal(Section):
    kind: (
        Literal[
            "head",
            "drawdown",
            "outflow",
            "mean head",
            "max head",
            "travel time",
            "effective conductivity",
        ]
        | None
    ) = None
    formula: str | None = None
    point: Many[Amount] | None = None
    well: str | None = None
    face: str | None = None
    region: Any = None
    to: str | None = None
    porosity: Amount = None
    above: Amount = None
    below: Amount = None
    clip: list[Amount] | None = None
    unit: str | None = None
    limit: Limit | None = None
    report: bool = True


class Fit(Section):
    family: Many[Family]
    smoothness: Any = None
    anisotropy: Any = False
    restricted: bool = True
    fixed: dict[str, Amount] = {}
    limits: dict[str, list[Amount]] = {}


class Blocks(Section):
    blocks: Many[int]


class Method(Section):
    budget: Any = "goal"
    trend: Trend = "constant"
    fits: Many[Fit] | None = None
    nugget_is_error: bool = False
    non_gaussian: bool | None = None
    samples: Count = 20_000
    refits: Count = 200
    samples_each: Count = 500
    confidence: float = 0.95
    threads: int | None = None
    memory: Amount = None


class Covariance(Section):
    family: Family
    variance: float
    length: Many[Amount]
    smoothness: float | None = None
    angles: Many[float] = []


class Field(Section):
    geometric_mean: Amount
    covariance: Many[Covariance] | None = None
    precision: str | None = None
    nugget: float = 0.0


class Alternative(Section):
    aquifer: dict[str, Any] | None = None
    field: Many[Field] | None = None
    realisations: Realisations | None = None


class Case(Section):
    title: str = ""
    seed: int | None = None
    units: Units
    measurements: Measurements
    aquifer: Aquifer
    goals: dict[str, Goal]
    method: Method = pydantic.Field(default_factory=Method)
    alternatives: dict[str, Alternative] = {}


def checked[Kind: Section](kind: type[Kind], given: Any) -> Kind:
    try:
        return kind.model_validate(given)
    except pydantic.ValidationError as error:
        found = [
            (".".join(str(key) for key in each["loc"] if "[" not in str(key)), _problem(each))
            for each in error.errors()
        ]
    raise ValueError("\n  ".join(f"{place}: " * bool(place) + text for place, text in found[:8]))


def _problem(error: Any) -> str:
    if error["type"] == "missing":
        return "this key is missing; add it"
    text = error["msg"].removeprefix("Value error, ").replace("Input should", "this should")
    return str(text if error["type"] == "value_error" else f"{text}, not {error['input']!r:.60}")


def only(section: Section, *keys: str) -> str:
    """Which of these keys is given. Exactly one must be."""
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys)}")
    return given[0]


def sized(items: list[Any], count: int, form: str) -> list[Any]:
    if len(_checks.sequence(items)) != count:
        raise ValueError(f"give {count} value(s), as {form}, not {items!r}")
    return items


class PlacedError(ValueError):
    """Its message starts with a key of the case file."""


@contextmanager
def at(key: str) -> Iterator[None]:
    """Names the key in any complaint."""
    try:
        yield
    except (TypeError, ValueError, ZeroDivisionError, FileNotFoundError) as error:
        raise PlacedError(
            f"{key}{'.' if isinstance(error, PlacedError) else ': '}{error}"
        ) from None
