"""Numbers as people write them, and the things that stand where a number should."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import Floats

MARKS = (".", ",")
_NINES = [10.0**k - 1 for k in range(3, 9)]
_HUGE = [1e20, 1e21, 1e30, 1e31, 1e32, 1e35, 1e38, 1.70141e38, 3.4028235e38, 9.96921e36]


def parse(text: str, mark: str) -> float | None:
    """With this decimal mark; None if it is no number. Digits may be grouped in thousands."""
    plain = _core.plain_spelling(text, mark)
    return value if plain and math.isfinite(value := float(plain)) else None


def is_number(text: str) -> bool:
    return parse(text, ".") is not None or parse(text, ",") is not None


def looks_like_a_code(values: Floats, genuine: Sequence[float] = ()) -> NDArray[np.bool_]:
    """Whether each is one of the usual stand-ins for a missing value, such as -999.25."""
    found = (values <= -99) | (values >= 9999)
    if not found.any():
        return found
    large = values[found]
    size, whole = np.abs(large), np.floor(np.abs(large))
    nines = np.isin(whole, _NINES) | (large == -99)
    fraction = size[nines] - whole[nines]
    usual = [0, 0.25, 0.9, 0.99, 0.999, 0.9999, 0.99999]
    nines[nines] = np.isclose(fraction[:, None], usual, rtol=0, atol=1e-9).any(axis=1)
    huge = size > 1e19
    huge[huge] = np.isclose(size[huge, None], _HUGE, rtol=1e-7).any(axis=1)
    found[found] = (nines | huge) & ~np.isin(large, genuine)
    return found


def all_in(text: str) -> Floats:
    """The numbers that a program wrote, with blanks or line ends between."""
    return all_of(text.split()) if (found := _core.plain_numbers(text)) is None else found


def all_of(words: list[str]) -> Floats:
    """Numbers that a program wrote, with points. An empty word gives NaN."""
    with suppress(ValueError):
        if np.isfinite(values := np.array(words, np.float64)).all():
            return values
    found = [math.nan if not word else None if "," in word else parse(word, ".") for word in words]
    if None in found:
        at = found.index(None)
        raise ValueError(
            f"value {at + 1:,} is {words[at][:30]!r}, not a finite number with a decimal point"
        )
    return np.array(found, np.float64)
