"""Strict JSON, in which infinity is the text "Infinity" and an undefined number is null."""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _checks, _memory
from ._checks import Floats

# What taking a damaged document apart can raise.
DAMAGE = (
    AttributeError,
    LookupError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)


def dumps(document: Any) -> str:
    return json.dumps(plain(document), indent=1, allow_nan=False) + "\n"


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "-" * (value < 0) + "Infinity"
    return value


def packed(values: Floats | None) -> dict[str, Any] | None:
    if values is None:
        return None
    data = zlib.compress(values.astype("<f8").tobytes(), 1)
    return {"shape": values.shape, "data": base64.b64encode(data).decode()}


def unpacked(stored: dict[str, Any] | None) -> Any:
    if stored is None:
        return None
    shape = [_checks.whole(n, "a length", 0) for n in stored["shape"]]
    size = 8 * math.prod(shape)
    _memory.require(3 * size, math.inf, "opening this file", "samples")
    stream = zlib.decompressobj()
    data = stream.decompress(base64.b64decode(stored["data"], validate=True), size + 1)
    if not stream.eof:
        raise ValueError("an array is cut short")
    return _checks.frozen(_checks.finite(np.frombuffer(data, "<f8").reshape(shape), "an array"))
