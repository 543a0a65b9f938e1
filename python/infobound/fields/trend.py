"""Polynomial means."""

from dataclasses import dataclass

import numpy as np

from .._checks import Floats


@dataclass(frozen=True, repr=False)
class Trend:
    """A field's mean as a polynomial in the offsets from `centre`. Call it with points.

    Each entry of `terms` lists the axes that one term multiplies: () is the constant, and (0, 1)
    is x times y.
    """

    centre: tuple[float, ...]
    terms: tuple[tuple[int, ...], ...]
    coefficients: tuple[float, ...]

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(np.einsum("ij,j->i", self.columns(points), self.coefficients))

    def columns(self, points: Floats) -> Floats:
        """Each term at each point, without its coefficient."""
        offsets = np.asarray(points) - self.centre
        found = [offsets[:, list(term)].prod(axis=1) for term in self.terms]
        return np.reshape(found, (len(found), len(offsets))).T

    @property
    def named(self) -> dict[str, float]:
        """The coefficients, as "mean" (at the centre), "trend_x", "trend_xy" and so on."""
        names = ("trend_" + "".join("xyz"[k] for k in t) if t else "mean" for t in self.terms)
        return dict(zip(names, self.coefficients, strict=True))

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value:.6g}" for name, value in self.named.items())
        return f"<Trend about ({', '.join(f'{x:.9g}' for x in self.centre)}): {given}>"
