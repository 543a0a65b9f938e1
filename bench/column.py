"""One-dimensional sampling against NumPy's FFT, BLAS and a Numba loop, and its peak memory.

Our set-up is timed; the rivals' is not.
"""

import timing  # isort: skip

import sys

import numba
import numpy as np
from scipy import fft, linalg

import infobound as ib

MEAN, VARIANCE, NUGGET, BATCH = 0.8, 4.0, 0.045, 128
CASES = [
    (1024, 16, 0.005 / 2**0.5),
    (1024, 16, 0.0002),
    (1024, 16, 0.1),
    (48, 2, 0.01),
    (2900, 1, 0.0001),
    (6000, 2, 0.00003),
    (100, 1, 0.001),
    (20, 1, 0.01),
    (700, 7, 0.02),
    (5000, 10, 0.5),
]


def ours(cells, coarsen, length):
    grid = ib.Grid((cells,), size=(1.0,))
    flow = ib.Darcy(grid, head={"xmin": 0.0}, inflow={"xmax": 1.0}, source=1.0, coarsen=coarsen)
    field = ib.Field(ib.SquaredExponential(VARIANCE, length), mean=MEAN, nugget=NUGGET)
    return lambda n: ib.simulate(flow, field, {"u": ib.Head(1.0)}, n, seed=1, threads=1)["u"].mean


def banded_loop(cells, width, coarsen):
    """Compiled for these sizes, which lets the short loops unroll."""

    @numba.njit(fastmath=True)
    def loop(n, rows, weights, rng):
        z, total = np.zeros(cells + width - 1), 0.0
        for _ in range(n):
            for cell in range(cells):
                z[cell + width - 1] = rng.standard_normal()
            for element, weight in enumerate(weights):
                conductivity = 0.0
                for cell in range(element * coarsen, element * coarsen + coarsen):
                    log_k = MEAN
                    for k in range(width):
                        log_k += rows[cell, k] * z[cell + k]
                    conductivity += np.exp(log_k)
                total += weight / conductivity
        return total / n

    return loop


def rivals(cells, coarsen, length):
    rng, elements = np.random.Generator(np.random.SFC64(1)), cells // coarsen
    weights = coarsen / elements * (2 - np.linspace(0.5, elements - 0.5, elements) / elements)

    def covariance(lags):
        return VARIANCE * np.exp(-((lags / cells / length) ** 2) / 2) + NUGGET * (lags == 0)

    def in_batches(draw):
        def heads():
            logs = draw()
            logs += MEAN
            return (
                1 / np.exp(logs, out=logs).reshape(BATCH, elements, coarsen).sum(axis=2)
            ) @ weights

        return lambda n: np.mean([heads() for _ in range(n // BATCH)])

    period = fft.next_fast_len(cells + int(min(cells, 8 * length * cells)))
    spectrum = fft.fft(covariance(abs(fft.fftfreq(period, 1 / period)))).real
    amplitude = np.sqrt(spectrum.clip(0) / period)

    def by_fft():
        noise = rng.standard_normal((BATCH // 2, 2 * period)).view(complex)
        noise *= amplitude
        pairs = fft.fft(noise, overwrite_x=True)[:, :cells]
        return np.vstack([pairs.real, pairs.imag])

    factor = np.asfortranarray(np.linalg.cholesky(linalg.toeplitz(covariance(np.arange(cells)))))
    factor[abs(factor) < 1e-14] = 0

    def by_blas():
        noise = rng.standard_normal((BATCH, cells)).T
        return linalg.blas.dtrmm(1, factor, noise, lower=True, overwrite_b=True).T

    width = np.flatnonzero(factor[:, 0]).max() + 1
    rows = np.column_stack([np.pad(factor.diagonal(-k), (k, 0)) for k in reversed(range(width))])
    loop = banded_loop(cells, width, coarsen)
    return {
        "NumPy FFT": in_batches(by_fft),
        "BLAS Cholesky": in_batches(by_blas),
        "Numba banded": lambda n: loop(n, rows, weights, rng),
    }


def main():
    timing.heading("cells, coarsen, length")
    for case in CASES:
        entrants = {"infobound": ours(*case), **rivals(*case)}
        if case[2] < 0.01:
            means = [work(64 * BATCH) for work in entrants.values()]
            if np.ptp(means) > 0.05 * means[0]:
                sys.exit(f"the means disagree: {means}")
        timing.report("{}, {}, {:.2g}".format(*case), timing.unit_costs(entrants, BATCH))

    code = (
        "import infobound as ib\n"
        "flow = ib.Darcy(ib.Grid(64), head={'xmin': 1, 'xmax': 0})\n"
        "ib.simulate(flow, ib.Field(ib.Exponential(1, 4)), {'q': ib.Outflow('xmax')}, %d, 1)"
    )
    for n in (10**5, 10**8):
        print(f"peak memory for {n:.0e} samples: {timing.process(code % n)[1]:.1f} MB")


if __name__ == "__main__":
    main()
