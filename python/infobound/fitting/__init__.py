"""From measurements to fields: fits, refits and diagnostics."""
