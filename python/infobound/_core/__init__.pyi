from collections.abc import Callable, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]
type _Ids = NDArray[np.integer]
type _Rows = tuple[_Ids, _Ids, _Floats]
type _Steps = Sequence[tuple[str, int, int, float]]
type _PathPlan = tuple[int, Sequence[PathFunction], int, Sequence[int], float, bool]
type _Blocks = Callable[[int, int, int, int], _Floats]

INSTRUCTION_SET: str
INSTRUCTION_SETS: tuple[str, ...]
LANES: int

def default_threads() -> int: ...

class Tally:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, shift: int, bins: NDArray[np.uint64], ties: list[int], /) -> None: ...
    def add(self, values: _Floats, /) -> None: ...
    def merge(self, other: Tally, /) -> None: ...
    def count(self) -> int: ...
    def state(self) -> tuple[int, NDArray[np.uint64], list[int]]: ...
    def clusters(self) -> tuple[_Floats, list[int]]: ...

class Scan:
    low: float
    high: float
    finite: bool
    fingerprint: int
    def __init__(self, values: _Floats, /) -> None: ...

def normal_cdf(normals: _Floats, /) -> _Floats: ...
def serially_correlated(values: _Floats, summary: Scan, /) -> bool: ...
def least_ratio(
    convex: Callable[[float], float], guess: float, least: float, most: float, slack: float, /
) -> tuple[float, float]: ...
def event_bound(probability: float, budget: float, order: float, sign: int, /) -> float: ...
def event_origin(target: float, budget: float, order: float, sign: int, /) -> float: ...

class Law:
    mean: float
    deviation: float
    @overload
    def __init__(self, clusters: _Floats, ties: list[int], /) -> None: ...
    @overload
    def __init__(
        self, values: _Floats, weights: _Floats | None, low: float, high: float, threads: int, /
    ) -> None: ...
    def end(self, sign: int, /) -> float: ...
    def share_at_end(self, sign: int, /) -> float: ...
    def weights(self, sign: int, tilt: float, order: float, /) -> tuple[float, float]: ...
    def worst_mean(self, sign: int, budget: float, order: float, /) -> tuple[float, float]: ...

class Guarantee:
    def __init__(
        self,
        law: Law,
        squared: Law | None,
        count: float,
        penalty: tuple[float, float] | None,
        sign: int,
        limit: float,
        span: float,
        order: float,
        risk: float,
        /,
    ) -> None: ...
    def __call__(self, budget: float, tilt: float, /) -> float: ...

class Correlation:
    def __init__(self, smoothness: float | None, /) -> None: ...
    def __call__(self, distances: _Floats, /) -> _Floats: ...
    def between(self, rows: _Floats, columns: _Floats, variance: float, /) -> _Floats: ...

class CovarianceModel:
    NUGGET_UNIT: float
    def __init__(
        self,
        terms: Sequence[Correlation],
        free: Sequence[tuple[int, int, float, float]],
        scaled: bool,
        restricted: bool,
        ridge_power: float,
        /,
    ) -> None: ...
    def fit(
        self,
        sites: _Floats,
        rows: _Ids,
        values: _Floats,
        starts: _Floats,
        tolerance: float,
        most_steps: int,
        alone: bool,
        known: _Floats,
        threads: int,
        /,
    ) -> _Floats: ...

class Pairs:
    def __init__(
        self, points: _Floats, direction: Sequence[float], cosine: float, slack: float, /
    ) -> None: ...
    def range(self) -> tuple[float, float]: ...
    def nearest(self) -> _Ids: ...
    def bin(self, values: _Floats, edges: _Floats, /) -> tuple[_Ids, _Floats]: ...

def along_ridge(slots: _Floats, falls: _Floats, /) -> _Floats: ...
def eigen(symmetric: _Floats, /) -> tuple[_Floats, _Floats]: ...
def draw_signs(precision: _Floats, sizes: _Floats, uniforms: _Floats, /) -> _Floats: ...

class PeriodicCovariance:
    def __init__(
        self,
        terms: Sequence[
            tuple[Correlation, float, Sequence[Sequence[float]], float, float, float, float]
        ],
        shape: Sequence[int],
        cut_axes: int,
        /,
    ) -> None: ...
    def first_row(self) -> _Floats: ...

class Stream:
    def __init__(self, key: Sequence[int], inner: int, /) -> None: ...

class Sampler:
    dimension: int
    workspace: int
    def sample(self, stream: Stream, first: int, out: _Floats, threads: int, /) -> None: ...
    def transform(self, normals: _Floats, /) -> _Floats: ...

def kriged_sampler(
    base: Sampler,
    observe: _Floats,
    spread: _Floats,
    between: Whitener,
    covariances: _Floats,
    shared: bool,
    /,
) -> Sampler: ...
def sequential_sampler(
    places: _Floats,
    order: _Ids,
    candidates: _Ids,
    neighbours: int,
    correlation: Correlation,
    variance: float,
    nugget: float,
    noisy: int,
    threads: int,
    /,
) -> Sampler: ...
def mapped_sampler(base: Sampler, shift: _Floats, table: _Floats, reach: float, /) -> Sampler: ...
def gathered_sampler(base: Sampler, parents: _Ids, /) -> Sampler: ...
def summed_sampler(first: Sampler, second: Sampler, /) -> Sampler: ...
def stored_sampler(fields: _Floats, size: int, /) -> Sampler: ...

class Whitener:
    spread: _Floats
    def __init__(self, covariance: _Floats, tolerance: float, /) -> None: ...
    def gain(self, with_field: _Floats, /) -> _Floats: ...
    def explained(self, with_field: _Floats, /) -> _Floats: ...

def relative_entropy(
    other: _Floats, base: _Floats, shift: _Floats, worst: float, /
) -> float | None: ...
def markov_sampler(precision: _Rows, most_entries: float, /) -> Sampler: ...
def product(left: _Floats, right: _Floats, /) -> _Floats: ...
def fft_cost(extent: int, /) -> float: ...
def circulant_sampler(shape: Sequence[int], spectrum: _Floats, /) -> Sampler: ...
def observed_sampler(
    shape: Sequence[int],
    spectrum: _Floats,
    covariance: PeriodicCovariance,
    block: Sequence[int],
    points: _Floats,
    /,
) -> tuple[Sampler, float, _Floats]: ...
def banded_sampler(
    blocks: _Blocks, size: int, band: int, least_pivot: float, /
) -> Sampler | None: ...
def pivoted_sampler(
    blocks: _Blocks, diagonal: _Floats, nugget: float, tolerance: float, most_rank: int, /
) -> Sampler | None: ...

class Network:
    def __init__(
        self,
        nodes: int,
        elements: int,
        inputs: int,
        tails: _Ids,
        heads: _Ids,
        conductance: _Rows,
        cases: Sequence[tuple[_Rows, _Rows]],
        coordinates: _Floats,
        regular: bool,
        /,
    ) -> None: ...

class Tracker:
    def __init__(
        self,
        points: _Floats,
        corners: _Ids,
        elements: _Ids,
        porosity: _Floats,
        vertical: _Floats,
        exits: _Ids,
        /,
    ) -> None: ...

class Probe:
    def __init__(
        self,
        case: int,
        heads: _Rows,
        fluxes: _Rows,
        inputs: _Rows,
        peak: bool,
        track: tuple[Tracker, _Ids, bool] | None,
        /,
    ) -> None: ...

class Readout:
    def __init__(self, network: Network, probes: Sequence[Probe], /) -> None: ...
    def evaluate(self, inputs: _Floats, heads: _Floats, /) -> _Floats: ...

class NetworkSolver:
    direct_operations: float
    workspace: int
    def __init__(
        self,
        readout: Readout,
        direct: bool,
        all_heads: bool,
        typical: _Floats,
        most_iterations: int,
        /,
    ) -> None: ...
    def solve(self, inputs: _Floats, /) -> tuple[_Floats, int]: ...

class Coarsen:
    def __init__(self, cells: int, members: _Ids, mean: int, /) -> None: ...
    def apply(self, conductivity: _Floats, /) -> _Floats: ...

class Flow:
    outputs: int
    workspace: int
    def solve(self, conductivity: _Floats, /) -> _Floats: ...

def stacked_flow(flows: Sequence[Flow], /) -> Flow: ...
def network_flow(coarsen: Coarsen, solver: NetworkSolver, lean: bool, /) -> Flow: ...
def column(
    cells: int,
    coarsen: int,
    size: float,
    left: tuple[bool, float],
    right: tuple[bool, float],
    source: float,
    /,
) -> Flow: ...

class Model: ...
class Workspaces: ...

def plain_columns(
    text: str, separator: str, width: int, chosen: Sequence[int], /
) -> _Floats | None: ...
def plain_numbers(text: str | bytes, /) -> _Floats | None: ...
def plain_spelling(cell: str, mark: str, /) -> str | None: ...
def is_datum(cell: str, /) -> bool: ...
def detection_limit(cell: str, /) -> str | None: ...
def is_comment(cells: Sequence[str], /) -> bool: ...
def first_lines(text: str, count: int, /) -> str: ...

class Rows:
    runaway: int
    unclosed: int
    @overload
    def __init__(self, text: str, separator: str, first: int, /) -> None: ...
    @overload
    def __init__(self, rows: Sequence[tuple[int, Sequence[str]]], /) -> None: ...
    def __len__(self) -> int: ...
    def row(self, index: int, /) -> tuple[int, list[str]]: ...

class Census:
    count: int
    first: int
    width: int
    data: list[int]
    hashed: bool
    only_data: bool
    with_comma: str
    need_point: int
    need_comma: int
    doubtful: str
    doubtful_comma: str
    def __init__(self, rows: Rows, start: int, /) -> None: ...

def given_noise_model(base: Model, normals: int, /) -> Model: ...
def field_model(sampler: Sampler, mean: _Floats, flow: Flow, /) -> Model: ...

class SampleFailure(Exception): ...

class Loop:
    def __init__(
        self,
        model: Model,
        steps: _Steps,
        tallied: Sequence[int],
        stored: Sequence[int],
        spans: Sequence[tuple[int, int]],
        stream: Stream,
        threads: int,
        workspaces: Workspaces,
        /,
    ) -> None: ...
    def advance(self, first: int, given: _Floats, /) -> _Floats: ...
    def tallies(self) -> list[Tally]: ...

class PathFunction:
    rows: int

def program_function(steps: _Steps, inputs: int, /) -> PathFunction: ...
def linear_function(matrix: _Rows, offset: Sequence[float], inputs: int, /) -> PathFunction: ...
def compiled_function(address: int, inputs: int, outputs: int, /) -> PathFunction: ...
def python_function(
    function: Callable[[_Floats], _Floats], inputs: int, outputs: int, /
) -> PathFunction: ...
def iterate(matrix: _Rows, steps: int, masses: _Floats, /) -> tuple[_Floats, float]: ...
def uniformise(matrix: _Rows, time: float, masses: _Floats, /) -> tuple[_Floats, float]: ...
def sde_model(
    plan: _PathPlan,
    drift: Sequence[int],
    noise: Sequence[tuple[int, int, float, int]],
    columns: int,
    gradients: Sequence[int],
    ratios: Sequence[tuple[int, int]],
    scale: float,
    greatest: bool,
    step: float,
    merged: bool,
    /,
) -> Model: ...
def jump_model(
    plan: _PathPlan,
    jumps: Sequence[tuple[int, float, float, float]],
    changes: _Rows,
    decimal: bool,
    /,
) -> Model: ...
