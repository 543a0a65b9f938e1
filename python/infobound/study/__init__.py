"""From wells to an interval: the study, and its case files and reports."""
