"""Would pumping lower the Dammam aquifer by more than 55 cm, five kilometres away?

The transmissivities are real: 211 wells in Kuwait (doi:10.3390/w10070828, as in GeoStat-DB). The
well field and the boundaries are invented. The second study adds two other scenarios for those,
which can matter more than the field does.
"""

import argparse
from pathlib import Path

import numpy as np

import infobound as ib

CENTRE = np.array([745e3, 3222e3])  # UTM, in metres
RATE = 1000.0  # cubic metres a day


def aquifer(width=40e3, rate=RATE):
    """A square of 1 km cells with fixed heads around it, and a pumped well in the middle."""
    grid = ib.Grid([round(width / 1e3)] * 2, (width, width), CENTRE - width / 2)
    well = ib.Well(CENTRE, rate=rate, radius=0.15)
    return ib.Darcy(grid, head=dict.fromkeys(grid.faces, 0.0), wells={"pump": well})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="dammam.csv: east and north in km, and T in m2/d")
    table = np.loadtxt(parser.parse_args().path, delimiter=",", skiprows=1)
    points, log_t = 1e3 * table[:, :2], np.log(table[:, 2])

    drawdown = ib.Drawdown(CENTRE + np.array([5e3, 0.0]))
    goals = {"over 55 cm": drawdown > 0.55, "drawdown": drawdown}
    study = ib.assess(aquifer(), points, log_t, goals, seed=1, limits={"over 55 cm": 0.3})
    print(study.fits, study.fits[0].cross_validate(), study, sep="\n\n")

    scenarios = {
        "boundaries twice as far": aquifer(width=80e3),
        "20% more pumping": aquifer(rate=1.2 * RATE),
    }
    wider = ib.assess(aquifer(), points, log_t, goals, seed=1, alternatives=scenarios)
    print("\nWith the other scenarios:", wider["over 55 cm"], sep="\n")


if __name__ == "__main__":
    main()
