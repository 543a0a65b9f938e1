"""Reading files, against pandas and NumPy; and the time and memory of `infobound bound`.

python bench/files.py [--rows 1e8]
"""

import argparse
import tempfile
import time
from pathlib import Path

import timing  # isort: skip

import numpy as np
import pandas as pd

from infobound.files.table import Table


def write_column(path, rows, form):
    block = "".join(form % x + "\n" for x in np.random.default_rng(0).beta(2, 5, min(rows, 10**6)))
    with path.open("w") as file:
        file.write("value\n")
        for _ in range(max(rows // 10**6, 1)):
            file.write(block)


def read(path):
    with Table(path) as table:
        for _ in table.chunks([0], None):
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e8)
    most = int(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "outputs.csv")
        timing.heading("reading one column")
        for rows, form in ((200, "%.6f"), (10**5, "%.6f"), (10**7, "%.6f"), (10**7, "%.17g")):
            write_column(path, rows, form)
            entrants = {
                "infobound": lambda: read(path),
                "pandas": lambda: pd.read_csv(path),
                "NumPy": lambda: np.loadtxt(path, skiprows=1),
            }
            costs = timing.unit_costs({k: timing.repeated(work) for k, work in entrants.items()})
            timing.report(f"{rows:,} rows of {form}", costs)
        print()
        for rows in (most // 100, most):
            write_column(path, rows, "%.8f")
            arguments = ["bound", str(path), "--kl", "0.1", "--support", "0", "1"]
            started = time.perf_counter()
            peak = timing.peak_megabytes(
                f"from infobound.cli import main; assert not main({arguments})"
            )
            print(
                f"infobound bound, {rows:,} rows: {time.perf_counter() - started:.1f} s, "
                f"{peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
