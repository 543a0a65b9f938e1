"""The 3-, 5- and 7-point stencils: linear elements on a grid."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from .._checks import Floats, Indices
from ..grid import Grid
from .conditions import Well
from .elements import Edges, Elements, Inlet, Stencil, lumped, significant, too_near_boundary


class GridElements(Elements):
    def __init__(self, grid: Grid, coarsen: int, active: NDArray[np.bool_] | None) -> None:
        self.dimension, self.shape = grid.dimension, tuple(n // coarsen for n in grid.shape)
        self.node_shape = tuple(n + 1 for n in self.shape)
        self._grid = Grid(self.shape, grid.size, grid.origin)
        self._offsets = np.array(list(itertools.product((0, 1), repeat=self.dimension)))

        cells = np.arange(grid.cells, dtype=np.int32).reshape(
            [k for n in self.shape for k in (n, coarsen)]
        )
        axes = range(cells.ndim)
        members = cells.transpose(*axes[::2], *axes[1::2]).reshape(self._grid.cells, -1)
        self.places = np.arange(len(members), dtype=np.int32)
        if active is not None:
            counts = active.ravel()[members].sum(axis=1)
            if np.any(counts % members.shape[1]):
                raise ValueError(
                    f"with coarsen={coarsen}, "
                    "each element's cells must be all active or all inactive"
                )
            self.places = self.places[counts > 0]
        self.members = members[self.places]
        self.volumes = np.broadcast_to(math.prod(self._grid.spacing), self.count)
        # Each element's number, or -1.
        self._numbers = np.full(self.shape, -1, dtype=np.int32)
        self._numbers.flat[self.places] = np.arange(self.count)

    def lattice(self, nodes: Indices) -> Floats:
        return np.stack(np.unravel_index(nodes, self.node_shape), axis=-1, dtype=np.float64)

    def points(self, nodes: Indices) -> Floats:
        return np.asarray(self.lattice(nodes) * self._grid.spacing + self._grid.origin)

    def corners(self, elements: Indices) -> Indices:
        first = np.ravel_multi_index(
            np.unravel_index(self.places[elements], self.shape), self.node_shape
        )
        return np.add.outer(first, self._flat(self._offsets), dtype=np.int32)

    def edges(self, vertical: Floats, inputs: int) -> Edges:
        nodes = np.arange(self.node_count, dtype=np.int32).reshape(self.node_shape)
        spacing, tails, heads, counts, columns, weights = self._grid.spacing, [], [], [], [], []
        for axis in range(self.dimension):
            starts = np.delete(nodes, -1, axis)
            padded = np.pad(
                self._numbers,
                [(int(k != axis),) * 2 for k in range(self.dimension)],
                constant_values=-1,
            )
            views = [
                padded[tuple(slice(o, o + n) for o, n in zip(offset, starts.shape, strict=True))]
                for offset in self._offsets[self._offsets[:, axis] == 0]
            ]
            count = np.sum([view >= 0 for view in views], axis=0, dtype=np.int32).ravel()
            around = np.stack(views, axis=-1).ravel()
            tails.append(starts.ravel()[count > 0])
            heads.append(tails[-1] + np.int32(math.prod(self.node_shape[axis + 1 :])))
            counts.append(count[count > 0])
            columns.append(around[around >= 0])
            share = math.prod(spacing) / spacing[axis] ** 2 / len(views)
            weights.append(
                share * vertical[columns[-1]]
                if axis == 2
                else np.broadcast_to(share, len(columns[-1]))
            )
        firsts = np.cumsum(np.concatenate([[0], *counts]), dtype=np.int32)
        matrix = csr_array(
            (np.concatenate(weights), np.concatenate(columns), firsts),
            shape=(len(firsts) - 1, inputs),
        )
        return Edges(np.concatenate(tails), np.concatenate(heads), matrix)

    def face(self, name: str) -> Stencil:
        axis, end = divmod(self._grid.faces.index(name), 2)
        elements = np.ravel(np.take(self._numbers, -end, axis))
        return lumped(*self._sides(elements[elements >= 0], axis, end))

    def top(self) -> tuple[Indices, Indices, Floats]:
        if self.dimension < 3:
            return super().top()
        highest = self._numbers.max(axis=2)
        return highest[highest >= 0], *self._sides(highest[highest >= 0], 2, 1)

    def interpolation(self, point: Sequence[float]) -> Stencil:
        corner, within = self._locate(point)
        weights = np.where(self._offsets, within, 1 - within).prod(axis=1)
        return significant(self._flat(corner + self._offsets), weights)

    def simplices(self) -> tuple[Indices, Indices]:
        """Kuhn's: one for each order of stepping along the axes to the opposite corner."""
        orders = np.array(list(itertools.permutations(range(self.dimension))))
        paths = np.pad(np.cumsum(2**orders, axis=1), ((0, 0), (1, 0)))
        everything = np.arange(self.count, dtype=np.int32)
        vertices = self.corners(everything)[:, paths].reshape(-1, self.dimension + 1)
        return vertices, np.repeat(everything, len(paths))

    def in_simplex(self, point: Sequence[float]) -> Stencil:
        corner, within = self._locate(point)
        order = np.argsort(-within)
        path = np.pad(np.eye(self.dimension, dtype=int)[order].cumsum(axis=0), ((1, 0), (0, 0)))
        return significant(self._flat(corner + path), -np.diff(within[order], prepend=1, append=0))

    def inlets(self, well: Well, name: str) -> list[Inlet]:
        grid = self._grid
        position = (
            Grid(self.shape[:2], grid.size[:2], grid.origin[:2]).locate(well.point) * self.shape[:2]
        )
        square = np.floor(position).astype(int) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
        kept, weights = significant(np.arange(4), (1 - np.abs(square - position)).prod(axis=1))
        square = square[kept]
        if square.min() < 1 or np.any(square >= self.shape[:2]):
            raise too_near_boundary(name)

        def distances(nodes: Indices, level: int) -> Floats:
            places = self.lattice(nodes)
            found = np.exp(
                _log_distances(places[:, None, :2] - square, *grid.spacing[:2]) @ weights
            )
            return np.asarray(np.where((places[:, 2:] == level).all(axis=1), found, np.nan))

        # The four elements around each node, and their weights, in every layer.
        around = np.array([self._numbers[i - 1 : i + 1, j - 1 : j + 1] for i, j in square]).reshape(
            4 * len(square), -1
        )
        shares = np.repeat(weights / 4, 4)

        inlets = []
        for layer, level, length in self._screened(well):
            if around[:, layer].max() >= 0:
                if around[:, layer].min() < 0:
                    raise too_near_boundary(name)
                nodes = self._flat(
                    np.column_stack([square, np.full(len(square), level)])[:, : self.dimension]
                )
                inlets.append(
                    Inlet(
                        Stencil(nodes, weights),
                        Stencil(around[:, layer], length * shares),
                        partial(distances, level=level),
                    )
                )
        if not inlets:
            raise ValueError(f"well {name!r} meets no active cell; check its point and screen")
        return inlets

    def _screened(self, well: Well) -> list[tuple[int, int, float]]:
        """(Layer of elements, level of nodes, length of screen) for each pair that it joins."""
        if self.dimension == 2:
            return [(0, 0, 1.0)]
        step, found = self._grid.spacing[2], []
        ends = (np.array(well.screen or (-np.inf, np.inf)) - self._grid.origin[2]) / step
        for layer in range(self.shape[2]):
            low, high = np.clip(ends - layer, 0, 1)
            if high - low > 1e-9:
                length, middle = step * (high - low), (low + high) / 2
                found += [
                    (layer, layer, length * (1 - middle)),
                    (layer, layer + 1, length * middle),
                ]
        return found

    def _flat(self, indices: NDArray[np.integer]) -> Indices:
        return np.asarray(np.ravel_multi_index(tuple(indices.T), self.node_shape), dtype=np.int32)

    def _sides(self, elements: Indices, axis: int, end: int) -> tuple[Indices, Floats]:
        nodes = self.corners(elements)[:, self._offsets[:, axis] == end]
        return nodes, self.volumes[elements] / self._grid.spacing[axis]

    def _locate(self, point: Sequence[float]) -> tuple[NDArray[np.integer], Floats]:
        """An active element that holds the point, and the point's place within it."""
        position = self._grid.locate(point) * self.shape
        for offset in self._offsets:
            corner = np.clip(
                np.floor(position + 1e-9 * (1 - 2 * offset)).astype(int),
                0,
                np.subtract(self.shape, 1),
            )
            if self._numbers[tuple(corner)] >= 0:
                return corner, np.clip(position - corner, 0, 1)
        raise ValueError(f"the point {point} is in an inactive cell; move it into the aquifer")


def _log_distances(offsets: Floats, dx: float, dy: float) -> Floats:
    """The lattice's Green's function, as the log of an apparent distance. It has a closed form
    up to one step away, and beyond that the true distance is close."""
    along_x, along_y = (2 * a / b * math.atan(b / a) for a, b in ((dx, dy), (dy, dx)))
    origin = math.log(math.hypot(dx, dy) / 4) - np.euler_gamma
    near: Floats = origin + np.array([[0, along_y], [along_x, 2]])
    steps: Indices = np.abs(offsets).astype(int)
    i, j = steps[..., 0], steps[..., 1]
    distances: Floats = np.hypot(i * dx, j * dy)
    far: Floats = np.log(distances.clip(min=math.exp(origin)))
    return np.where((i <= 1) & (j <= 1), near[i.clip(max=1), j.clip(max=1)], far)
