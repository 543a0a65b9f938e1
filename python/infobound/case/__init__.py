"""Case files: a study stated in TOML, with units."""

from .._extras import needs

with needs("study"):
    from .case import Case, read_case

__all__ = ["Case", "read_case"]
