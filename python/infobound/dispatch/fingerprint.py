"""A digest of a model, which is the same in any process, and differs for another model."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import sysconfig
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_MOST_DEPTH = 600


def fingerprint(*parts: Any) -> str:
    return _Digests().of(parts, 0)


class _Digests:
    def __init__(self) -> None:
        # Each holds its object too, so that no other can take its identity.
        self._known: dict[int, tuple[Any, str]] = {}

    def of(self, value: Any, depth: int) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | range):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            digest = hashlib.sha256()
            for part in _parts(value) if depth < _MOST_DEPTH else ():
                digest.update(
                    part
                    if isinstance(part, memoryview)
                    else self.of(part, depth + 1).encode() + b";"
                )
            self._known[id(value)] = value, digest.hexdigest()
        return self._known[id(value)][1]


def _parts(value: Any) -> Iterator[Any]:
    """A function counts by its code, and by the variables that it reads."""
    yield type(value).__name__
    if isinstance(value, np.ndarray):
        yield from (
            value.shape,
            value.tolist() if value.dtype == object else memoryview(value.tobytes()),
        )
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list | tuple | set | frozenset):
        yield from value if isinstance(value, list | tuple) else sorted(map(repr, value))
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, types.FunctionType) and not _is_installed(value):
        used = {
            name: value.__globals__[name]
            for name in _names(value.__code__)
            if name in value.__globals__
        }
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, cells, used)
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif hasattr(value, "py_func") or hasattr(value, "_pyfunc"):
        yield getattr(value, "py_func", None) or value._pyfunc
    elif hasattr(value, "__name__"):
        yield value.__name__
    elif hasattr(value, "dist") and hasattr(value, "kwds"):
        yield from (
            value.dist.name,
            value.args,
            value.kwds,
            getattr(value.dist, "xk", None),
            getattr(value.dist, "pk", None),
        )
    elif hasattr(value, "tocoo"):
        yield from (value.shape, *value.tocoo().coords, value.tocoo().data)
    elif hasattr(value, "icdf") or hasattr(value, "ppf"):
        levels = np.linspace(0.01, 0.99, 15)
        yield [
            f"{each:.10g}"
            for each in np.ravel(
                value.icdf(levels) if hasattr(value, "icdf") else value.ppf(levels)
            )
        ]
    elif dataclasses.is_dataclass(value):
        # A new field with a default leaves older digests as they were.
        stated = ((each, getattr(value, each.name)) for each in dataclasses.fields(value))
        yield {f.name: x for f, x in stated if not (type(x) is type(f.default) and x == f.default)}
    elif hasattr(value, "__dict__"):
        ours = type(value).__module__.startswith("infobound")
        yield {
            name: each
            for name, each in vars(value).items()
            if not (ours and name.startswith("_"))
            and not isinstance(getattr(type(value), name, None), functools.cached_property)
        }
        yield vars(type(value)).get("__call__")
    elif hasattr(value, "__fspath__"):
        yield value.__fspath__()


def _names(code: types.CodeType) -> list[str]:
    inner = (
        name for each in code.co_consts if isinstance(each, types.CodeType) for name in _names(each)
    )
    return [*code.co_names, *inner]


def _is_installed(function: types.FunctionType) -> bool:
    """A library's function counts by its name alone."""
    path = function.__code__.co_filename
    return (
        "-packages" in path
        or path.startswith(sysconfig.get_path("stdlib"))
        or (function.__module__ or "").startswith("infobound.")
    )
