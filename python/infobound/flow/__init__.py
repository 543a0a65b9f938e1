"""Steady, confined groundwater flow, and the goals that it offers."""
