"""Bounds over every model within a budget, from samples, tallies, exact laws or moments."""
