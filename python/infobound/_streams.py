"""Seeds, and the streams of random numbers that they name."""

from functools import lru_cache
lazy import secrets

import numpy as np

from . import _checks, _core
from ._checks import Floats


def seed_or_fresh(seed: int | None) -> int:
    if seed is None:
        # Any reader of JSON keeps this many bits.
        return secrets.randbits(53)
    return _checks.whole(seed, "seed", least=0)


def child(seed: int, *path: int) -> int:
    """A seed for one part of a job, independent of the job's own and of any other part's."""
    return int(
        np.random.SeedSequence(seed, spawn_key=(2**31, *path)).generate_state(1, np.uint64)[0]
    )


def stream(seed: int, inner: int = 1, purpose: int = 0) -> _core.Stream:
    """Sample i belongs to outer draw i // inner. Each purpose has independent numbers."""
    words = np.random.SeedSequence(seed, spawn_key=(purpose,)).generate_state(5, np.uint64)
    return _core.Stream(words.tolist(), inner)


@lru_cache(maxsize=8)
def identity_sampler(size: int) -> _core.Sampler:
    """Its field is its normals."""
    kernel = _core.pivoted_sampler(lambda *_: np.empty(0), np.zeros(size), 1.0, 0.0, 0)
    assert kernel is not None
    return kernel


def white_noise(
    stream: _core.Stream, first: int, count: int, size: int, threads: int = 1
) -> Floats:
    """A row of independent standard normals for each sample from `first` on."""
    normals = np.empty((count, size))
    if size:
        identity_sampler(size).sample(stream, first, normals, threads)
    return normals
