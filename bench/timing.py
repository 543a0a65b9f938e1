"""Timing that the benchmarks share. Import it before NumPy, so that every library gets one core."""

import ctypes
import os
import subprocess
import sys
import time

for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[name] = "1"
# Where these are set, they hold OpenBLAS to an older kernel.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
# Or else every whole program would be timed compiling its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Some libraries, such as pandas, start threads whatever those say.
CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {max(CORES)})


def _seconds(work, count):
    start = time.perf_counter()
    work(count)
    return time.perf_counter() - start


class Costs(dict):
    """Seconds for each entrant, and the `megabytes` by which its least job raised the peak."""

    megabytes = None


def _status(name):
    with open("/proc/self/status") as file:
        return next(int(line.split()[1]) for line in file if line.startswith(name)) / 1024


def _peak_growth(work, count):
    """Needs Linux and glibc, which can give back freed memory and forget the earlier peak."""
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before = _status("VmRSS")
    work(count)
    return _status("VmHWM") - before


def unit_costs(entrants, least=1, duration=0.6):
    """Seconds per unit for each work(count): the best of three interleaved rounds."""
    counts, megabytes = {}, {}
    for name, work in entrants.items():
        work(least)
        megabytes[name], counts[name] = _peak_growth(work, least), least
        while (took := _seconds(work, counts[name])) < duration / 2:
            counts[name] *= min(max(round(duration / took), 2), 20)
    rounds = [
        {name: _seconds(entrants[name], n) / n for name, n in counts.items()} for _ in range(3)
    ]
    costs = Costs({name: min(each[name] for each in rounds) for name in entrants})
    costs.megabytes = megabytes
    return costs


def repeated(work):
    def run(count):
        for _ in range(count):
            work()

    return run


def _time(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{scale * seconds:8.3g} {unit:2}"


def report(label, costs):
    """Prints infobound against the best of the others."""

    def shown(name):
        return f"{_time(costs[name])}{max(costs.megabytes[name], 0):6.0f} MB"

    rival = min((name for name in costs if name != "infobound"), key=costs.get, default=None)
    theirs = f"{shown(rival)}{costs[rival] / costs['infobound']:7.2f}x  {rival}" if rival else ""
    print(f"{label:48}{shown('infobound')}{theirs}", flush=True)


def race(label, ours, duration=0.3, **rivals):
    """Of functions without arguments."""
    entrants = {"infobound": ours, **{name.replace("_", " "): x for name, x in rivals.items()}}
    report(label, unit_costs({name: repeated(x) for name, x in entrants.items()}, 1, duration))


def heading(label):
    import infobound

    label += f" ({infobound.INSTRUCTION_SET})"
    print(f"\n{label:48}{'infobound':>20}{'best rival':>20}{'ratio':>8}", flush=True)


def process(code):
    """The time and peak memory of a fresh interpreter that runs `code`."""
    probe = "print([x.split()[1] for x in open('/proc/self/status') if x.startswith('VmHWM')][0])"
    start = time.perf_counter()
    command = [sys.executable, "-c", f"{code}\n{probe}"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, int(output.split()[-1]) / 1024


def race_processes(label, ours, rounds=3, **rivals):
    """Of whole programs."""
    programs = {"infobound": ours, **{name.replace("_", " "): x for name, x in rivals.items()}}
    found = {name: min(process(code) for _ in range(rounds)) for name, code in programs.items()}
    costs = Costs({name: each[0] for name, each in found.items()})
    costs.megabytes = {name: each[1] for name, each in found.items()}
    report(label, costs)


def run(*parts):
    """Runs the parts that the command line names, or else all of them."""
    for part in parts:
        if len(sys.argv) < 2 or part.__name__ in sys.argv[1:]:
            part()
