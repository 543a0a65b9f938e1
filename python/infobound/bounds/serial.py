"""Serial correlation, as in the output of a Markov chain."""

import numpy as np

from .. import _core
from .._checks import Floats

_MOST_TRANSFORMED = 2**18
_LEAST_STRETCHES = 32


def correlation_time(values: Floats, summary: _core.Scan) -> float:
    """How many values in a row are worth one independent draw; exactly 1 unless clearly more.

    It is the largest of several estimates, made on the means of ever longer stretches, so that
    interleaved chains are caught too.
    """
    if not _core.serially_correlated(values, summary):
        return 1.0
    series = (values - values.mean()) / (summary.high - summary.low)
    variance, stretch, time = series.var(), 1, 1.01
    while stretch == 1 or len(series) >= _LEAST_STRETCHES:
        if len(series) <= _MOST_TRANSFORMED:
            time = max(time, stretch * _long_run_variance(series) / variance)
        series = series[: len(series) // 8 * 8].reshape(-1, 8).mean(axis=1)
        stretch *= 8
    # A chain of only a few correlation times understates its own.
    return float(min(time * (1 + 20 * time / len(values)), len(values)))


def _long_run_variance(series: Floats) -> float:
    """Geyer's initial monotone sequence estimate."""
    n = len(series)
    spectrum = np.fft.rfft(series, 1 << (2 * n).bit_length())
    covariances = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: n // 2 * 2] / n
    pairs = np.minimum.accumulate(covariances.reshape(-1, 2).sum(axis=1))
    return float(2 * pairs[pairs > 0].sum() - covariances[0])
