"""A damped spring of uncertain stiffness and damping, from propagation to a model-form bound.

    python examples/damped_spring.py

A unit mass is released from a displacement of 1. The question is how far it still swings after four
seconds. The spring that is measured stiffens as it stretches, which the model leaves out.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import integrate, stats

import infobound as ib
from infobound import analysis

INPUTS = {"stiffness": stats.lognorm(0.2, scale=10.0), "damping": stats.lognorm(0.4, scale=0.6)}
TRUTH, HARDENING = (10.0, 0.45), 2.5
TIMES, NOISE = np.linspace(0.1, 3.0, 30), 0.01
LATE, LIMIT = np.linspace(4.0, 7.0, 61), 0.45


def displacement(x, times=TIMES):
    """The linear model, with a row for each pair of stiffness and damping."""
    decay = x[:, 1:] / 2
    frequency = np.sqrt(x[:, :1] - decay**2 + 0j)
    swing = np.cos(frequency * times) + decay * times * np.sinc(frequency * times / np.pi)
    return np.exp(-decay * times) * swing.real


def late_swing(x):
    return np.abs(displacement(x, LATE)).max(axis=1)


def real_spring(times):
    def motion(_, state):
        return state[1], -TRUTH[0] * state[0] - HARDENING * state[0] ** 3 - TRUTH[1] * state[1]

    return integrate.solve_ivp(motion, (0, times[-1]), (1, 0), t_eval=times, rtol=1e-9).y[0]


def main():
    print("1. Propagation")
    prior = analysis.quasi_random(late_swing, INPUTS, 2**13, seed=1)
    print(prior, f"\n  P(swing > {LIMIT}) = {prior.probability(above=LIMIT)}")

    print("\n2. Sensitivity")
    print(analysis.sobol(late_swing, INPUTS, 4096, seed=1))

    print("\n3. Calibration, without and with a term for the model's own error")
    observed = real_spring(TIMES) + NOISE * np.random.default_rng(0).standard_normal(len(TIMES))
    naive = analysis.calibrate(displacement, INPUTS, observed, seed=1, noise=NOISE)
    error = ib.SquaredExponential(variance=0.04**2, length=0.4)
    calibration = analysis.calibrate(
        displacement, INPUTS, observed, seed=1, noise=NOISE, at=TIMES, discrepancy=error
    )
    print(naive, calibration, sep="\n")

    print("\n4. The swing under every law near the posterior")
    swing = calibration.predict(late_swing)
    bound = ib.bound(swing, kl=0.2, support=(0, 1))
    truth = np.abs(real_spring(LATE)).max()
    print(bound)
    print(
        f"The real spring swings {truth:.3f}, "
        f"{'inside' if bound.lower < truth < bound.upper else 'outside'} that bound."
    )

    _, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    times = np.linspace(0, 7, 300)
    random = np.random.default_rng(1)
    laws = {
        "prior": np.transpose([each.rvs(2000, random_state=random) for each in INPUTS.values()]),
        "posterior": np.transpose(list(calibration.parameters.values())),
    }
    for (label, draws), colour in zip(laws.items(), ("0.85", "C0"), strict=True):
        band = np.quantile(displacement(draws, times), [0.025, 0.975], axis=0)
        left.fill_between(times, *band, color=colour, label=f"{label}, 95%")
    left.plot(times, real_spring(times), "C1", linewidth=1, label="real spring")
    left.plot(TIMES, observed, "k.", markersize=4, label="measurements")
    left.set(xlabel="time (s)", ylabel="displacement")
    left.legend(ncols=2, loc="upper right")
    ib.plot.budget(ib.bound(swing, kl=np.linspace(0, 1, 21), support=(0, 1)), right)
    right.axhline(truth, color="C1", label="real spring")
    right.set(ylabel="late swing")
    right.legend()
    plt.savefig("damped_spring.png", dpi=130)


if __name__ == "__main__":
    main()
