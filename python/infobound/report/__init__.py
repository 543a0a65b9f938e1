"""A study as one self-contained page, and its fields for ParaView."""

from .._extras import needs

with needs("study"):
    from .outputs import write_outputs
    from .page import write_report

__all__ = ["write_outputs", "write_report"]
