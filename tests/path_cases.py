"""The path-space reference values."""

import json

import numpy as np
import pytest

from helpers import ROOT

REFERENCE = json.loads((ROOT / "tests/reference/path-space.json").read_text())


def cases(*names):
    return [
        pytest.param(name, case, id=f"{name}-{k}")
        for name in names
        for k, case in enumerate(REFERENCE[name]["cases"])
    ]


def close(name, expected):
    return pytest.approx(
        np.array(expected, dtype=float)[()], rel=REFERENCE[name]["rtol"], abs=1e-12
    )
