"""The sampling loop: from a model and its goals to tallies."""
