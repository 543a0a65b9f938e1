"""Timing that the benchmarks share. Import it before NumPy, so that every library gets one core."""

import os
import subprocess
import sys
import time

for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[name] = "1"
# Where these are set, they hold OpenBLAS to an older kernel.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)


def _seconds(work, count):
    start = time.perf_counter()
    work(count)
    return time.perf_counter() - start


def unit_costs(entrants, least=1, duration=0.6):
    """Seconds per unit for each work(count): the best of three interleaved rounds."""
    counts = {}
    for name, work in entrants.items():
        work(least)
        counts[name] = least
        while (took := _seconds(work, counts[name])) < duration / 2:
            counts[name] *= min(max(round(duration / took), 2), 20)
    rounds = [
        {name: _seconds(entrants[name], n) / n for name, n in counts.items()} for _ in range(3)
    ]
    return {name: min(each[name] for each in rounds) for name in entrants}


def repeated(work):
    def run(count):
        for _ in range(count):
            work()

    return run


def report(label, costs):
    """Prints infobound against the best of the others."""
    rival = min((name for name in costs if name != "infobound"), key=costs.get)
    ours, theirs = costs["infobound"], costs[rival]
    print(
        f"{label:46}{1e6 * ours:12.4g} us {1e6 * theirs:12.4g} us {theirs / ours:6.1f}x  {rival}",
        flush=True,
    )


def heading(label):
    import infobound

    label += f" ({infobound.INSTRUCTION_SET})"
    print(f"\n{label:46}{'infobound':>15} {'best rival':>15}   ratio")


def peak_megabytes(code):
    """The peak memory of a fresh interpreter that runs `code`. Needs Linux."""
    probe = "print([x.split()[1] for x in open('/proc/self/status') if x.startswith('VmHWM')][0])"
    output = subprocess.check_output([sys.executable, "-c", f"{code}\n{probe}"])
    return int(output.split()[-1]) / 1024
