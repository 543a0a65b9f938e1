"""An invented site, whose case file is also the template."""

from importlib import resources
from pathlib import Path

import numpy as np

from .._atomic import write_text
from ..fields.covariance import Matern
from ..fields.field import Field

_WELLS = 70


def write_demo(folder: Path) -> Path:
    """Writes the well file and the case file into a new folder, and returns the case file."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    points = np.random.default_rng(4).uniform(0, (2000, 1500), (_WELLS, 2)).round(1)
    logs = Field(Matern(1.0, 250.0), mean=2.3, nugget=0.1).sample(points, 1, seed=6)[0]
    rows = [
        f"W{k:02},{512000 + x:.1f},{4178000 + y:.1f},{value:.3g}\n"
        for k, ((x, y), value) in enumerate(zip(points, np.exp(logs), strict=True), 1)
    ]
    write_text(folder / "wells.csv", "".join(["Well,Easting m,Northing m,K m/d\n", *rows]))
    write_text(
        folder / "case.toml", resources.files(__package__).joinpath("demo.toml").read_text("utf-8")
    )
    return folder / "case.toml"
