import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("INFOBOUND_DATA")
    if not folder or not Path(folder, "spe10").is_dir():
        pytest.skip("needs the public data sets; set INFOBOUND_DATA to their folder")
    return Path(folder)
