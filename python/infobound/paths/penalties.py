"""From doubt about a chain's transitions to the penalty that bounds its relative entropy."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import _checks, _sparse
from .._checks import Floats
from .chains import Chain, sources
from .doubts import Alternative, Ratios, check_ratios, chord, divergence

# A row's corners are all tried while it has no more entries than this.
_MOST_ENUMERATED, _MOST_CORNERS = 14, 2 * 10**8


class Penalty(NamedTuple):
    """It grows at `rate` in each state, and by `jumps` on each transition."""

    rate: Floats
    jumps: Floats | float = 0.0


def penalties(chain: Chain, doubt: Any) -> list[Penalty]:
    """Each is valid alone. A rate is infinite where the doubt allows what the chain forbids."""
    if isinstance(doubt, Alternative):
        return [Penalty(_named(chain, doubt.process))]
    if not isinstance(doubt, Ratios):
        raise TypeError(f"doubt about a chain is Ratios or an Alternative, not {doubt!r}")
    low, high = (_by_move(chain, each) for each in (doubt.low, doubt.high))
    check_ratios(low, high)
    if chain._in_steps:
        if doubt.form == "chord":
            raise ValueError("the chord form is for rates; leave form out")
        return [Penalty(_worst_rows(chain, low, high))]
    level, slope = chord(low, high)
    forms = {
        "chord": Penalty(_row_sums(chain, level), slope),
        "state": Penalty(_row_sums(chain, np.maximum(divergence(low), divergence(high)))),
    }
    return [each for name, each in forms.items() if doubt.form in (name, "both")]


def _row_sums(chain: Chain, factors: Floats) -> Floats:
    return np.bincount(sources(chain.moves), chain.moves.data * factors, chain.states).astype(
        np.float64
    )


def _by_move(chain: Chain, given: Any) -> Floats:
    moves = chain.moves
    if isinstance(given, Mapping):
        places = np.reshape(list(given), (-1, 2)).astype(np.int64)
        for place in places.tolist():
            if not (0 <= min(place) <= max(place) < chain.states and moves[tuple(place)]):
                raise ValueError(f"the chain has no transition {tuple(place)} to doubt")
        given = sparse.coo_array(
            (_checks.finite(list(given.values()), "the ratios"), tuple(places.T)), moves.shape
        )
    if not sparse.issparse(given):
        given = _checks.finite(given, "the ratios")
    if given.shape not in ((), moves.shape):
        raise ValueError(
            f"a ratio is a number, a mapping, or a matrix of shape {moves.shape}, not {given.shape}"
        )
    if not (given.shape and moves.nnz):
        return np.full(moves.nnz, given if not given.shape else 1.0)
    if not sparse.issparse(given):
        return np.asarray(given[sources(moves), moves.indices])
    changes = _sparse.checked(given, "the ratios")
    changes.data -= 1
    return np.asarray(1 + changes[sources(moves), moves.indices]).ravel()


def _named(chain: Chain, other: Any) -> Floats:
    other = other if isinstance(other, Chain) else type(chain)(other)  # type: ignore[call-arg]
    if type(other) is not type(chain) or other.states != chain.states:
        raise ValueError(f"the alternative must be of the same kind and size as {chain!r}")
    ratios = np.zeros(0)
    if chain.moves.nnz:
        ratios = (
            np.asarray(other.moves[sources(chain.moves), chain.moves.indices]).ravel()
            / chain.moves.data
        )
    shared = np.bincount(sources(chain.moves), ratios > 0, chain.states)
    return np.where(
        shared < np.diff(other.moves.indptr), np.inf, _row_sums(chain, divergence(ratios))
    )


def _worst_rows(chain: Chain, low: Floats, high: Floats) -> Floats:
    """The greatest relative entropy of a row that sums to one, with its ratios in their ranges."""
    moves, rows = chain.moves, sources(chain.moves)
    doubted, lengths = np.bincount(rows, high > low), np.diff(moves.indptr)
    if (alone := (doubted == 1) & (lengths > 1)).any():
        raise ValueError(
            f"only one probability out of state {np.argmax(alone)} is doubted, so it cannot "
            "change while its row sums to 1; doubt another too, such as that of staying"
        )
    # Any multiplier on the row's sum gives a limit; the mean slope of the chords is a good one.
    spans = high - low
    weighted = _row_sums(chain, chord(low, high)[1] * spans)
    pull = (weighted / np.maximum(_row_sums(chain, spans), 1e-300))[rows]
    found = _row_sums(chain, np.maximum(*(divergence(g) - pull * (g - 1) for g in (low, high))))
    for length in np.unique(lengths[lengths <= _MOST_ENUMERATED]).tolist():
        chosen = np.flatnonzero(lengths == length)
        if len(chosen) * length * 2**length <= _MOST_CORNERS:
            for part in np.array_split(chosen, 1 + len(chosen) * 2**length // 2**18):
                at = moves.indptr[part, None] + np.arange(length)
                found[part] = _worst_corner(moves.data[at], low[at], high[at])
    return found


def _worst_corner(chances: Floats, low: Floats, high: Floats) -> Floats:
    """At a corner, every ratio but one is at an end of its range."""
    count, best = chances.shape[1], np.zeros(len(chances))
    picks = np.array(list(itertools.product((0.0, 1.0), repeat=count - 1))).T
    for free in range(count):
        others = np.arange(count) != free
        p, bottom, top = chances[:, others], low[:, others], high[:, others]
        excess, spent = (
            (p * f(bottom)).sum(axis=1, keepdims=True) + (p * (f(top) - f(bottom))) @ picks
            for f in (lambda g: g - 1, divergence)
        )
        ratio = 1 - excess / chances[:, free, None]
        held = ratio.clip(low[:, free, None], high[:, free, None])
        entropy = spent + chances[:, free, None] * divergence(held)
        best = np.maximum(best, np.where(np.abs(ratio - held) < 1e-9, entropy, 0).max(axis=1))
    return best
