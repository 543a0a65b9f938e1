"""A digest of a model, which is the same in any process, and differs for another model."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import re
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

_MOST_DEPTH = 250
_WRAPPED = ("__wrapped__", "py_func", "_pyfunc", "pyfunc", "fget")
# What a model keeps under such a name is not part of it.
_SCRATCH = re.compile(r"cache|^_abc_|^__(?!call__)\w+__$", re.I)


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
            if depth > _MOST_DEPTH:
                raise ValueError(f"the model nests over {_MOST_DEPTH} deep, too deep to identify")
            for part in _parts(value):
                digest.update(
                    part
                    if isinstance(part, memoryview)
                    else self.of(part, depth + 1).encode() + b";"
                )
            self._known[id(value)] = value, digest.hexdigest()
        return self._known[id(value)][1]


def _parts(value: Any) -> Iterator[Any]:
    """The user's own code counts by its bytecode and by all that it reads; a library's, by name."""
    yield type(value).__name__
    if isinstance(value, np.ndarray):
        yield value.shape
        yield value.tolist() if value.dtype == object else memoryview(value.tobytes())
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list | tuple | set | frozenset):
        yield from value if isinstance(value, list | tuple) else sorted(map(repr, value))
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, types.FunctionType) and not _is_library(value.__code__.co_filename):
        names = _names(value.__code__)
        cells = (cell.cell_contents for cell in value.__closure__ or ())
        enclosed = dict(zip(value.__code__.co_freevars, cells, strict=True))
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield _read_from({**value.__globals__, **enclosed}, [*enclosed, *names], 3)
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, type):
        owned = (each for each in value.__mro__ if _is_users(each))
        yield from (value.__name__, [_settings(vars(each)) for each in owned])
    elif isinstance(value, types.ModuleType):
        yield value.__name__
    elif inner := [getattr(value, name) for name in _WRAPPED if hasattr(value, name)]:
        yield inner[0]
    elif hasattr(value, "tocoo"):
        yield from (value.shape, value.tocoo().row, value.tocoo().col, value.tocoo().data)
    elif hasattr(value, "icdf") or hasattr(value, "ppf"):
        yield from _law(value)
    elif _is_users(type(value)):
        slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
        yield from (type(value), _settings({**getattr(value, "__dict__", {}), **slots}))
    elif hasattr(value, "__name__"):
        yield value.__name__
    elif dataclasses.is_dataclass(value):
        # A new field with a default leaves older digests as they were.
        stated = ((each, getattr(value, each.name)) for each in dataclasses.fields(value))
        yield {f.name: x for f, x in stated if not (type(x) is type(f.default) and x == f.default)}
    elif isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif hasattr(value, "__dict__"):
        yield {
            name: each
            for name, each in vars(value).items()
            if not name.startswith("_")
            and not isinstance(getattr(type(value), name, None), functools.cached_property)
        }


def _law(law: Any) -> Iterator[Any]:
    family = getattr(law, "dist", law)
    yield [getattr(law, name, None) for name in ("args", "kwds")]
    yield [getattr(family, name, None) for name in ("name", "xk", "pk")]
    with contextlib.suppress(TypeError, ValueError):
        inverse = law.icdf if hasattr(law, "icdf") else law.ppf
        yield [f"{each:.8g}" for each in np.ravel(inverse(np.linspace(0.01, 0.99, 50)))]


def _read_from(variables: Mapping[str, Any], names: list[str], depth: int) -> dict[str, Any]:
    """Those of these names that exist, and likewise within the user's own modules."""
    found = _settings({name: _loaded(variables[name]) for name in names if name in variables})
    for name, each in found.items():
        if (
            isinstance(each, types.ModuleType)
            and depth
            and not _is_library(getattr(each, "__file__", None))
        ):
            found[name] = _read_from(vars(each), names, depth - 1)
    return found


def _loaded(value: Any) -> Any:
    """A lazy import stands for what it will load, so that the digest follows that too."""
    if not isinstance(value, types.LazyImportType):
        return value
    try:
        return value.resolve()
    except ImportError:  # The model may never reach it.
        return None


def _settings(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in variables.items() if not _SCRATCH.search(name)}


def _names(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_users(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return (
        "main__" in kind.__module__
        or module is None
        or not _is_library(getattr(module, "__file__", None))
    )


def _is_library(path: str | None) -> bool:
    homes = sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + os.sep, "<frozen"
    return not path or "-packages" in path or path.startswith(homes)
