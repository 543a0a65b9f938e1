"""Times every feature beside its strongest peer, on one core: python bench [SUITE ...]

Each suite runs in its own process, and can be run alone, as in python bench/flow.py grids. Set
INFOBOUND_INSTRUCTION_SET=avx2 for the narrower build. The coverage trials of intervals.py take
hours, and are not included.
"""

import subprocess
import sys
from pathlib import Path

SUITES = "commands bounds column flow fields fitting files path_space analysis kernels cluster"


def main():
    if unknown := set(sys.argv[1:]) - set(SUITES.split()):
        sys.exit(f"{__doc__}\nThere is no suite {min(unknown)}; choose from: {SUITES}")
    failed = [
        name
        for name in sys.argv[1:] or SUITES.split()
        if subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")])
    ]
    sys.exit(f"These suites failed: {', '.join(failed)}" if failed else 0)


main()
