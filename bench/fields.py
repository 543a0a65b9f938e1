"""Field sampling alone, against GSTools, gaussianfft and parafields.

All return NumPy arrays. GSTools's default method and gaussianfft's default padding are approximate.
"""

import timing  # isort: skip

import gaussianfft
import gstools
import numpy as np
import parafields

import infobound as ib


def entrants(shape, length):
    grid, field = ib.Grid(shape), ib.Field(ib.Exponential(1.0, length))

    def ours(n):
        sampler, step = field.sampler(grid), 8 * (1 + 2**16 // grid.cells)
        for first in range(0, n, step):
            sampler.sample(min(step, n - first), seed=1, first=first, threads=1)

    spectral = gstools.SRF(gstools.Exponential(dim=len(shape), len_scale=length))
    axes = [np.arange(n) + 0.5 for n in shape]
    variogram = gaussianfft.variogram("exponential", 3 * length)
    cells = [each for n in shape for each in (n, 1.0)]
    embedded = parafields.generate_field(
        cells=shape, extensions=tuple(map(float, shape)), corrLength=length, seed=1
    )

    def by_parafields():
        embedded.generate(seed=np.random.default_rng().integers(2**31).item())
        return embedded.evaluate()

    return {
        "infobound": ours,
        "GSTools": timing.repeated(lambda: spectral.structured(axes, seed=None)),
        "gaussianfft": timing.repeated(lambda: gaussianfft.simulate(variogram, *cells)),
        "parafields": timing.repeated(by_parafields),
    }


def main():
    timing.heading("grid")
    for shape in [(32, 32), (220, 60), (256, 256), (32, 32, 32)]:
        costs = timing.unit_costs(entrants(shape, min(shape) / 12), duration=0.4)
        timing.report(" x ".join(map(str, shape)), costs)
        print(
            "    "
            + ", ".join(
                f"{name} {cost / costs['infobound']:.1f}x" for name, cost in list(costs.items())[1:]
            )
        )


if __name__ == "__main__":
    main()
