"""Seeds, and the keys that they give to the core's random numbers."""

from __future__ import annotations

import numpy as np

from . import _checks


def seed_or_fresh(seed: int | None) -> int:
    if seed is None:
        import secrets

        return secrets.randbits(63)
    return _checks.whole(seed, "seed", least=0)


def key(seed: int, purpose: int = 0) -> list[int]:
    """Keys for different purposes give independent numbers."""
    words = np.random.SeedSequence(seed, spawn_key=(purpose,)).generate_state(5, np.uint64)
    return [int(word) for word in words]
