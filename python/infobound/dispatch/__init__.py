"""Runs numbered samples on an executor, and keeps their progress in a file."""
