"""The compiled core, in the widest build that this processor can run."""

import importlib
import importlib.util
import os

from . import cpu

INSTRUCTION_SETS = tuple(
    name
    for name, runs in (("avx512", cpu.avx512), ("avx2", cpu.avx2), ("baseline", True))
    if runs and importlib.util.find_spec(f"{__name__}.{name}")
)
if not INSTRUCTION_SETS:
    raise ImportError(
        "infobound was built only for instruction sets that this processor lacks; "
        "reinstall it without setting INFOBOUND_INSTRUCTION_SETS"
    )

INSTRUCTION_SET = os.environ.get("INFOBOUND_INSTRUCTION_SET", "").lower() or INSTRUCTION_SETS[0]
if INSTRUCTION_SET not in INSTRUCTION_SETS:
    raise ImportError(
        f"INFOBOUND_INSTRUCTION_SET is {INSTRUCTION_SET!r}, which cannot run here; "
        f"unset it, or choose from {', '.join(INSTRUCTION_SETS)}"
    )

globals().update(
    (name, value)
    for name, value in vars(importlib.import_module(f"{__name__}.{INSTRUCTION_SET}")).items()
    if not name.startswith("_")
)
