"""Amounts with units, as numbers in one system of length and time."""

import math
import re
import sys
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import pint

from . import schema

_AMOUNT = re.compile(r"\s*+([-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+)\s*+([^\d,.].*)?")
_UNIT = re.compile(r"1?(?:[ */()]*+(?:[^\W\d]++|%)(?:\^-?\d)?)*+[ )]*")
# Pint would read these as millidays, debyes and the like.
_SPELLINGS = {
    "md": "millidarcy",
    "mD": "millidarcy",
    "D": "darcy",
    "gpm": "(gallon/minute)",
    "gpd": "(gallon/day)",
    "MGD": "(megagallon/day)",
    "cfs": "(ft^3/s)",
    "mgd": "(megagallon/day)",
    "bbl": "oil_barrel",
    "y": "year",
    "per": "/",
}
# Each means a million times more, or less, to some users than to others.
_AMBIGUOUS = re.compile(r"\b([mM]gal|ml|Mm)(?![a-z])")


class Kind(NamedTuple):
    """Powers of length and time."""

    length: int = 0
    time: int = 0

    def times(self, other: Kind, power: int = 1) -> Kind:
        return Kind(self.length + power * other.length, self.time + power * other.time)


PURE, LENGTH, TIME, SPEED, RATE = Kind(), Kind(1), Kind(0, 1), Kind(1, -1), Kind(3, -1)
QUANTITIES = {"transmissivity": Kind(2, -1), "conductivity": SPEED, "permeability": Kind(2)}


@cache
def _registry() -> Any:
    registry: Any = pint.UnitRegistry()
    return registry


def unit(text: str) -> Any:
    """It takes m2/d and m^2/day alike."""
    if word := _AMBIGUOUS.search(text):
        raise ValueError(
            f"{word[0]!r} is ambiguous; use gallon, mL, ML or m^3, with a number such as 2e6"
        )
    text = re.sub(r"acre[- ]f(t|oot|eet)", "acre_foot", text)
    spelt = unicodedata.normalize("NFKC", text).replace("**", "^").replace("\N{MINUS SIGN}", "-")
    spelt = re.sub(r"(?<=[^\W\d])(-?\d)", r"^\1", spelt.replace("\N{MIDDLE DOT}", " "))
    spelt = re.sub(r"[^\W\d]+", lambda word: _SPELLINGS.get(word[0], word[0]), spelt).strip()
    spelt = "1" * spelt.startswith("/") + spelt
    try:
        if len(spelt) > 100 or not _UNIT.fullmatch(spelt):
            raise ValueError
        return _registry().Quantity(1.0, _registry().parse_units(spelt))
    except Exception:
        # Pint's parser raises errors of many types.
        raise ValueError(
            f'{text!r:.60} is not a known unit; write one such as "m^2/day" or "mm/year"'
        ) from None


def quantity(given: Any) -> Any:
    """A bare number has no unit."""
    if isinstance(given, int | float) and not isinstance(given, bool):
        number, name = float(given) if abs(given) <= sys.float_info.max else math.inf, ""
    elif isinstance(given, str) and (match := _AMOUNT.fullmatch(given)):
        number, name = float(match[1]), match[2] or ""
    else:
        raise ValueError(
            f"{given!r:.60} is not an amount; write a number, with a decimal point and no commas, "
            'and its unit, as "2.5 m"'
        )
    if not math.isfinite(number):
        raise ValueError(f"{given!r:.60} is not finite; write a number below 1e308")
    return number * unit(name)


def converted(given: Any, target: str) -> float:
    try:
        return _magnitude(quantity(given), unit(target))
    except pint.DimensionalityError:
        raise ValueError(f"{given!r} needs a unit like {target}") from None


def _magnitude(amount: Any, target: Any) -> float:
    with suppress(OverflowError):
        if math.isfinite(value := float(amount.to(target.units).magnitude)):
            return value
    raise ValueError(f"{amount} is too large to convert; check the number and its unit")


def kind_of(amount: Any) -> Kind:
    powers = dict(amount.dimensionality)
    kind = Kind(powers.pop("[length]", 0), powers.pop("[time]", 0))
    if powers:
        raise ValueError(
            f"{amount.units} is not a unit of length and time; give heads as heights of water"
        )
    return kind


def named_in(column: str, kinds: Collection[Kind]) -> Any:
    """The unit of one of these kinds that ends a name such as "T (m2 s-1)" or "X_m"; or None."""
    words = re.split(r"[\s_,()\[\]]+", column.strip(" )]"))
    for count in range(1, min(len(words), 5)):
        ends = [joint.join(words[-count:]) for joint in " /"]
        for end in [*map(str.lower, ends), *ends]:
            with suppress(ValueError):
                if kind_of(found := unit(end)) in kinds:
                    return found
    return None


class System:
    """The units in which a case is solved and reported."""

    def __init__(self, stated: schema.Units) -> None:
        self._stated = stated
        for name, text in stated:
            with schema.at(name):
                if text is not None and kind_of(unit(text)) != (TIME if name == "time" else LENGTH):
                    raise ValueError(
                        f"{text!r} is not a unit of {'time' if name == 'time' else 'length'}"
                    )
        self._length, self._time = unit(stated.length), unit(stated.time)

    def label(self, kind: Kind) -> str:
        return f"{self._unit(kind).units:~P}"

    def of(self, amount: Any) -> tuple[float, Kind]:
        kind = kind_of(amount)
        return _magnitude(amount, self._unit(kind)), kind

    def number(self, given: Any, kind: Kind, thickness: float | None = None) -> float:
        """With a `thickness`, it may also be given per unit of that."""
        value, found = self.of(quantity(given))
        if found == kind or (value == 0 and found == PURE):
            return value
        if thickness and found.times(LENGTH) == kind:
            return value * thickness
        if kind == PURE:
            raise ValueError(f"{given!r} should be a plain number")
        example = f'as "{quantity(given).magnitude:g} {self.label(kind)}"'
        if found == PURE:
            raise ValueError(f"{given!r} needs its unit, {example}")
        raise ValueError(f"{given!r} has the wrong kind of unit; give it {example}")

    def axis_unit(self, axis: int) -> str:
        stated = self._stated
        if (
            axis == 2
            and stated.elevation is None
            and converted(f"1 {stated.coordinates}", "m") > 10
        ):
            raise ValueError(
                f'heights are seldom in {stated.coordinates}; state units.elevation, as "m"'
            )
        return (stated.elevation if axis == 2 else None) or stated.coordinates

    def coordinate(self, given: Any, axis: int) -> float:
        """A bare number is in the unit of the files' coordinates."""
        bare = kind_of(quantity(given)) == PURE
        return self.number(f"{given} {self.axis_unit(axis)}" if bare else given, LENGTH)

    def point(self, given: list[Any]) -> list[float]:
        return [self.coordinate(each, axis) for axis, each in enumerate(given)]

    def _unit(self, kind: Kind) -> Any:
        return self._length**kind.length * self._time**kind.time
