import functools
import json

import numpy as np
import pytest

from helpers import python
from infobound import _core

WORK = """
    import json
    import numpy as np
    import infobound as ib
    from helpers import column

    found = {"name": ib.INSTRUCTION_SET}
    smooth, rough = ib.SquaredExponential(2.0, 0.05), ib.Matern(2.0, 0.05, 0.8)
    flow = column(200, 4)
    for field, methods in [
        (ib.Field(smooth), ["circulant", "low-rank"]),
        (ib.Field(smooth, nugget=0.1), ["banded", "low-rank"]),
        (ib.Field(rough), ["circulant", "dense"]),
    ]:
        for method in methods:
            sampler = field.sampler(flow.grid, method)
            found[f"{field} {method}"] = sampler.sample(11, seed=1).tolist()
    run = ib.simulate(flow, ib.Field(rough), {"u": ib.Head(0.7).clip(0, 4)}, 30_001, seed=2)
    found["samples"] = run.samples("u").tolist()
    for name, law in [("tally", run["u"]), ("array", found["samples"])]:
        b = ib.bound(law, [0.01, 1], support=(0, 4))
        found[name] = np.array([b.lower, *b.estimate, b.upper]).tolist()
    for shape, solver in [((21, 17), "direct"), ((9, 8, 7), "multigrid")]:
        grid = ib.Grid(shape, size=(1, 1, 1)[: len(shape)])
        wells = grid.centres[::41] + 0.01
        given = ib.Field(ib.Exponential(2.0, 0.2)).condition(wells, wells[:, 0])
        flow = ib.Darcy(grid, head={"xmin": 1.0, "xmax": 0.0}, solver=solver)
        run = ib.simulate(flow, given, {"q": ib.Outflow("xmax")}, 11, seed=3)
        found[solver] = run.samples("q").tolist()
        found[f"conditioned {shape}"] = given.sampler(grid, "circulant").sample(2, seed=1).tolist()
    print(json.dumps(found))
"""


@functools.cache
def results(name):
    found = json.loads(python(WORK, INFOBOUND_INSTRUCTION_SET=name).stdout)
    assert found.pop("name") == name
    return found


@pytest.mark.parametrize("name", [name for name in _core.INSTRUCTION_SETS if name != "baseline"])
def test_each_build_agrees_with_the_baseline_to_rounding(name):
    if "baseline" not in _core.INSTRUCTION_SETS:
        pytest.skip("this build has no baseline to compare with")
    for key, expected in results("baseline").items():
        np.testing.assert_allclose(
            results(name)[key], expected, rtol=1e-11, atol=1e-11, err_msg=key
        )


def test_the_widest_build_is_the_default_and_loads_little_else():
    code = "import sys, infobound; print(infobound.INSTRUCTION_SET, 'scipy' in sys.modules)"
    assert python(code, INFOBOUND_INSTRUCTION_SET="").stdout.split() == [
        _core.INSTRUCTION_SETS[0],
        "False",
    ]


def test_an_unknown_build_is_refused():
    result = python("import infobound", check=False, INFOBOUND_INSTRUCTION_SET="avx9")
    assert "choose from" in result.stderr
