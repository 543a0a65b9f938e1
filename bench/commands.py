"""Whole programs, start-up included, against the scripts that an expert would write for each."""

import timing  # isort: skip

import os
import tempfile
from pathlib import Path

import numpy as np

import infobound as ib

BENCH = str(Path(__file__).resolve().parent)
BOUND = f"""
import sys; sys.path.insert(0, {BENCH!r})
from peers import newton
values = %s
print(-newton(-values, 0.1), newton(values, 0.1))
"""
FIT = """
import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
table = np.loadtxt("wells.csv", delimiter=",", skiprows=1)
for lengths in (10.0, [10.0, 10.0]):
    for smoothness in (0.5, 1.5, 2.5):
        kernel = 1.0 * kernels.Matern(lengths, nu=smoothness) + kernels.WhiteKernel(0.1)
        GaussianProcessRegressor(kernel, normalize_y=True).fit(table[:, :2], np.log(table[:, 2]))
"""


def command(line):
    return (
        f"import sys, infobound.cli; sys.argv[1:] = {line.split()}; assert not infobound.cli.main()"
    )


def imports():
    timing.heading("import")
    timing.race_processes(
        "import infobound, with every name",
        "from infobound import *",
        9,
        gstools="import gstools",
        SALib="import SALib",
    )
    timing.race_processes("import infobound, with no name used", "import infobound", 9)
    timing.race_processes("NumPy alone, for scale", "import numpy", 9)


def bound():
    timing.heading("infobound bound")
    for rows in (1000, 10**5, 10**7):
        block = "".join(f"{x:.8f}\n" for x in np.random.default_rng(0).beta(2, 5, min(rows, 10**6)))
        Path("outputs.csv").write_text("value\n" + block * max(rows // 10**6, 1))
        timing.race_processes(
            f"{rows:,} rows",
            command("bound outputs.csv --kl 0.1 --support 0 1"),
            NumPy=BOUND % "__import__('numpy').loadtxt('outputs.csv', skiprows=1)",
            pandas=BOUND % "__import__('pandas').read_csv('outputs.csv')['value'].to_numpy()",
        )
        if rows == 1000:
            timing.race_processes("the same, for quantiles", command("bound outputs.csv --kl 0.1"))


def fit():
    timing.heading("infobound fit")
    for wells in (60, 400):
        points = np.random.default_rng(0).uniform(0, 1000, (wells, 2))
        k = np.exp(ib.Field(ib.Exponential(1.0, 100.0), nugget=0.1).sample(points, 1, 1)[0])
        np.savetxt(
            "wells.csv", np.column_stack([points, k]), "%.6g", ",", header="x,y,k", comments=""
        )
        timing.race_processes(f"{wells} wells", command("fit wells.csv"), 2, scikit_learn=FIT)


def studies():
    """No other program does these."""
    timing.heading("studies")
    timing.race_processes("infobound demo", command("demo site"), 1)
    for line in (
        "run site/case.toml",
        "show site/case-results/results.json",
        "simulate site/case.toml --samples 1e5",
    ):
        timing.race_processes(f"infobound {line.split()[0]}", command(line), 2)
    case = ib.read_case("site/case.toml")
    timing.race("assess, in Python", lambda: case.assess(progress=False))
    study = case.assess(progress=False)
    timing.race("its report", lambda: ib.write_report(study, "report.html"))
    timing.race("saving it", lambda: ib.save_study(study, "study.json"))
    timing.race("loading it", lambda: ib.load_study("study.json"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        timing.run(imports, bound, fit, studies)
