"""Gaussian fields of log-conductivity: covariances, sampling, budgets, fitting and sensitivity."""
