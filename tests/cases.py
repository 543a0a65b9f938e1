"""A small case, for the tests of case files, commands and reports."""

import numpy as np

import infobound as ib

POINTS = np.random.default_rng(0).uniform((700, 3200), (704, 3203), (40, 2)).round(4)
VALUES = np.exp(ib.Field(ib.Exponential(0.6, 1.0), 4.0, 0.05).sample(POINTS, 1, seed=1)[0]).round(2)
PARTS = {
    "units": 'coordinates = "km"',
    "quantity": 'quantity = "transmissivity"\nunit = "m^2/day"',
    "boundaries": 'xmin = { head = "10 m" }\nxmax = { head = "1000 cm" }',
    "method": "",
}
CASE = """
seed = 1
[units]
{units}
[measurements]
file = "wells.csv"
scale = "raw"
{quantity}
[method]
samples = 1e3
refits = 20
samples_each = 50
{method}
[aquifer]
grid = {{ cells = [8, 6], origin = [700, 3200], size = [4, 3] }}
thickness = "20 m"
recharge = "100 mm/year"
[aquifer.boundaries]
{boundaries}
[goals.mound]
kind = "head"
point = [702, 3201]
limit = {{ at_most = "30 m" }}
[goals.river]
kind = "outflow"
face = "xmax"
unit = "L/s"
[goals.flood]
formula = "mound"
above = "20 m"
limit = {{ at_most = "5 %" }}
"""


def write_case(folder, extra="", header="East km,North km,T m2/d", **changes):
    depths = [-np.arange(len(VALUES)) / 4] * (",z," in header)
    table = np.column_stack([POINTS, *depths, VALUES])
    np.savetxt(folder / "wells.csv", table, "%.10g", ",", header=header, comments="")
    (folder / "case.toml").write_text(CASE.format(**PARTS | changes) + extra, "utf-8")
    return folder / "case.toml"
