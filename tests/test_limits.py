"""A job that is too large is refused before it takes time or memory.

Run as a script, this tries each job under a cap on memory, and prints what happened.
"""

import json
import os
import subprocess
import sys
import time
import zipfile
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse, stats

import infobound as ib
from cases import write_case
from infobound import analysis, files, paths
from infobound.case import read_case
from infobound.files.outputs import read_outputs
from infobound.files.table import Table

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS"),
]

CAP, SECONDS, GROWTH = 2 * 2**30, 3.0, 300e6
FIELD, GOALS = ib.Field(ib.Exponential(1.0, 2.0)), {"q": ib.Outflow("xmax")}
POINTS = np.random.default_rng(0).uniform(0, 4, (5001, 2))
VALUES = np.random.default_rng(1).normal(size=5001)
WELLS = POINTS[:20], VALUES[:20]
INPUTS = {"a": stats.uniform(), "b": stats.uniform()}


def flow(cells=4):
    return ib.Darcy(ib.Grid((cells, cells), (4, 4)), head={"xmin": 1.0, "xmax": 0.0})


def model(a, b):
    return a + b


def written(name, text):
    Path(name).write_text(text)
    return name


def hollow(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


def nested_decks():
    for k in range(25):
        written(f"{k}.inc", f"INCLUDE\n{k + 1}.inc /\n")
    return "0.inc"


def swollen_archive():
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("a.npy", "")
        archive.getinfo("a.npy").file_size = 2**32 + 1
    return "a.npz"


def outputs(name, whole=False):
    with Table(name) as table:
        columns = range(len(table.names))
        supports = [(0, 1)] * len(columns)
        read_outputs(table, columns, supports, (), whole=whole, independent=True, advance=int)


def zeros(rows):
    np.lib.format.open_memmap("zeros.npy", "w+", np.uint8, (rows,))
    return "zeros.npy"


def ring(states):
    ahead = sparse.eye_array(states, k=1) + sparse.eye_array(states, k=1 - states)
    return paths.ContinuousChain(1e6 * (ahead - sparse.eye_array(states)), 0)


JOBS = {
    "cells": ("at most 100,000,000", lambda: ib.Grid((10**4, 10**4 + 1))),
    "threads": ("at most 4,096", lambda: ib.simulate(flow(), FIELD, GOALS, 8, threads=4097)),
    "samples": ("at most 9,007,199", lambda: ib.simulate(flow(), FIELD, GOALS, 2**53 + 1)),
    "fields kept": ("GB", lambda: FIELD.sample(ib.Grid((100, 100)), 50_000, seed=1)),
    "solve": ("ulimit allows 2.15 GB", lambda: ib.simulate(flow(10**4), FIELD, GOALS, 8)),
    "goal depth": ("at most 200", lambda: reduce(lambda a, _: a + 1, range(201), GOALS["q"])),
    "dense matrix": (
        "limit is 16,384",
        lambda: ib.relative_entropy(ib.Field(ib.Spherical(1, 2)), FIELD, np.arange(16_385.0) ** 2),
    ),
    "landscape": (
        "at most 1,000,000",
        lambda: ib.landscape(FIELD, [0.0], {"mean": range(1001), "length": range(1, 1001)}),
    ),
    "blocks": ("at most 268,435,456", lambda: ib.BlockMeans(ib.Grid((1000, 1000)), (20, 20))),
    "conditioning": (
        "at most 268,435,456",
        lambda: FIELD.condition(POINTS[:300], VALUES[:300]).sample(flow(1000).grid, 1, seed=1),
    ),
    "embedding beyond memory=": (
        "memory= allows",
        lambda: FIELD.sampler(ib.Grid((10_000, 10_000)), memory=1e8),
    ),
    "embedding with a well": (
        "fits the size limits",
        lambda: (
            ib.Field(ib.Exponential(1, 9000))
            .condition([[1.2, 3.4]], [0.0])
            .sampler(ib.Grid((6500, 6500)))
        ),
    ),
    "embedding": (
        "fits the size limits",
        lambda: ib.Field(ib.SquaredExponential(1, 9)).sample(ib.Grid((460,) * 3), 1, seed=1),
    ),
    "measurements": ("at most 5,000", lambda: ib.fit(POINTS, VALUES, ib.Exponential)),
    "families": ("at most 3", lambda: ib.fit(*WELLS, [ib.Exponential] * 4)),
    "refits": ("at most 10,000,000", lambda: ib.fit(*WELLS, ib.Exponential).bootstrap(10**7 + 1)),
    "field budget": ("at most 4,096", lambda: ib.assess(flow(65), *WELLS, GOALS, budget="field")),
    "coordinates": ("at most 10,000", lambda: paths.state(10_001)),
    "states": ("at most 10,000,000", lambda: paths.MarkovChain(sparse.coo_array((10**9,) * 2))),
    "moves": (
        "too many to follow",
        lambda: paths.bound(ring(3000), paths.Ratios(0.9, 1.1), paths.Hits([2999], horizon=1e6)),
    ),
    "discount": (
        "over 200,000 steps",
        lambda: paths.discounted(lambda t: None, measure=stats.geom(1e-9)),
    ),
    "queue": (
        "at most 5,000",
        lambda: paths.examples.queue_phase_type(1e6, 1, [1, 0], -np.eye(2), [[-1, 1], [0, 0]]),
    ),
    "modes": ("at most 1,000", lambda: analysis.KarhunenLoeve(FIELD, flow().grid, 1001)),
    "inputs": (
        "at most 10,000",
        lambda: analysis.sobol(model, dict.fromkeys(map(str, range(10_001)), INPUTS["a"]), 64),
    ),
    "design": ("at most 1,073,741,824", lambda: analysis.sobol(model, INPUTS, 2**31)),
    "design in memory": ("GB", lambda: analysis.sobol(model, INPUTS, 2**30)),
    "degree": ("at most 16", lambda: analysis.polynomial_chaos(model, INPUTS, 64, degree=17)),
    "process runs": ("at most 4,000", lambda: analysis.gaussian_process(model, INPUTS, 4001)),
    "levels": ("at most 8", lambda: analysis.multilevel(model, INPUTS, 1000, levels=[model] * 9)),
    "observed": (
        "1 to 5,000",
        lambda: analysis.calibrate(model, INPUTS, VALUES, noise=1.0),
    ),
    "candidates": (
        "at most 100,000",
        lambda: analysis.next_measurements(
            flow(), FIELD, goal=GOALS["q"], noise=0.1, candidates=np.ones((100_001, 2))
        ),
    ),
    "case file": ("at most 1,048,576", lambda: read_case(hollow("a.toml", 2**20 + 1))),
    "formula": (
        "at most 400",
        lambda: read_case(write_case(Path(), f'[goals.f]\nformula = "mound{"+0" * 200}"')),
    ),
    "archive": ("most is 4,294,967,296", lambda: files.read_cells(swollen_archive(), (1,))),
    "line": ("over 16,777,216", lambda: files.read_wells(written("a.csv", "1" * 2**25))),
    "columns": ("most is 131,072", lambda: files.read_wells(written("a.csv", "1," * 2**17 + "1"))),
    "rows": (
        "over 1,000,000 rows",
        lambda: files.read_wells(written("a.csv", "x,k\n" + "1,2\n" * (10**6 + 1))),
    ),
    "goals": ("most is 200", lambda: outputs(written("a.csv", "1," * 200 + "1\n"))),
    "weighted": ("at most 134,217,728", lambda: outputs(zeros(2**27 + 1), whole=True)),
    "deck": ("at most 4,294,967,296", lambda: files.read_eclipse(hollow("a.data", 2**32 + 1))),
    "deck text": ("GB", lambda: files.read_eclipse(hollow("a.data", 2**31))),
    "deck depth": ("over 20 deep", lambda: files.read_eclipse(nested_decks())),
    "deck files": (
        "at most 1,000 files",
        lambda: files.read_eclipse(
            written("b.data", f"INCLUDE\n{written('e', 'ECHO')} /\n" * 1000)
        ),
    ),
    "deck cells": ("GB", lambda: files.read_eclipse(written("c.data", "DIMENS\n1000 1000 100 /"))),
    "study": ("GB", lambda: ib.load_study(hollow("a.json", 2**30))),
    "checkpoint": ("GB", lambda: ib.load_run(hollow("a.json", 2**30))),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    package = {"PYTHONPATH": str(Path(ib.__file__).parents[1])}
    printed = subprocess.check_output(
        [sys.executable, __file__],
        cwd=tmp_path_factory.mktemp("limits"),
        env=os.environ | single | package,
        timeout=300,
    )
    return {name: rest for name, *rest in map(json.loads, printed.splitlines())}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_over_a_limit_is_refused_at_once(name, outcomes):
    message, seconds, growth = outcomes[name]
    assert JOBS[name][0] in message
    assert seconds < SECONDS
    assert growth < GROWTH


def resident(key):
    return 1024 * int(Path("/proc/self/status").read_text().split(key + ":")[1].split()[0])


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    for name in sys.argv[1:] or JOBS:
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        message, started, before = "", time.process_time(), resident("VmRSS")
        try:
            JOBS[name][1]()
        except (ValueError, TypeError, MemoryError) as error:
            message = str(error)
        used = time.process_time() - started, resident("VmHWM") - before
        print(json.dumps([name, message, *used]), flush=True)
