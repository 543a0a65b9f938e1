"""Checkpoints, shards and early stopping."""

import contextlib
import shutil
import subprocess
import sys
import time
import types

import numpy as np
import pytest
from scipy import stats

import infobound as ib
import jobs
from cases import write_case
from helpers import ROOT
from infobound import _atomic
from infobound.cli import main
from infobound.dispatch import checkpoint, pieces
from infobound.dispatch.dispatcher import Dispatcher

COIN = (
    ib.Simulator(lambda x: x[:, 0], vectorised=True),
    {"x": stats.uniform()},
    {"heads": ib.Output() < 0.3},
)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.json"


@pytest.fixture
def often(monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0.0)
    monkeypatch.setattr(pieces, "TASK_SECONDS", 0.002)


def test_the_same_call_resumes_and_a_larger_one_extends(file):
    first = jobs.simulate(5000, None, checkpoint=file)
    assert (
        dict(ib.load_run(file)) == dict(first) == dict(jobs.simulate(5000, None, checkpoint=file))
    )
    assert dict(jobs.simulate(12_345, None, checkpoint=file)) == dict(
        jobs.simulate(12_345, first.seed)
    )
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.slow
def test_a_run_that_is_killed_at_random_moments(file):
    n, counts = 600_000, []
    for delay in np.random.default_rng(0).uniform(0.1, 0.45, 6):
        with subprocess.Popen(
            [sys.executable, jobs.__file__, "kill", file, str(n)], stdout=subprocess.PIPE
        ) as child:
            child.stdout.readline()
            time.sleep(delay)
            child.kill()
        counts += (
            [each.length for each in checkpoint.read(file).entries.values()]
            if file.exists()
            else []
        )
    assert counts == sorted(counts)
    assert 0 < counts[0] < n
    assert dict(jobs.simulate(n, checkpoint=file)) == dict(jobs.simulate(n))
    assert list(file.parent.iterdir()) == [file]


def test_a_run_removes_the_drafts_of_its_own_checkpoint_only(file):
    def abandoned(path):
        with _atomic.replacing(path) as draft:
            draft.touch()
        path.unlink()
        draft.touch()
        return draft

    abandoned(file)
    others = abandoned(file.with_name("other.json"))
    jobs.simulate(100, checkpoint=file)
    assert set(file.parent.iterdir()) == {file, others}


def test_a_failed_write_loses_nothing(file, often, monkeypatch):
    jobs.simulate(1000, checkpoint=file)
    before = file.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.warns(RuntimeWarning, match="was not updated"):
            assert dict(jobs.simulate(checkpoint=file)) == dict(jobs.simulate())
    assert [each.read_bytes() for each in file.parent.iterdir()] == [before]
    assert dict(jobs.simulate(checkpoint=file)) == dict(jobs.simulate())


@pytest.mark.parametrize("job", [jobs.assess, jobs.path_bound])
def test_an_interrupted_study_or_path_bound_resumes(job, file, often, monkeypatch):
    put, calls = checkpoint.Checkpoint.put, []

    def interrupted(self, key, entry):
        put(self, key, entry)
        calls.append(key)
        if len(calls) % 4 == 0 and len(calls) < 13:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "put", interrupted)
    with pytest.raises(KeyboardInterrupt):
        job(checkpoint=file)
    for _ in range(2):
        with contextlib.suppress(KeyboardInterrupt):
            job(checkpoint=file)
    assert str(job(checkpoint=file)) == str(job())
    calls.clear()
    job(checkpoint=file)
    assert not calls


def test_values_from_many_tasks_join_in_order_across_a_restart(file, often):
    rows = np.arange(600.0).reshape(300, 2)

    def values(first, n, threads, progress):
        time.sleep(0.003)
        return {"rows": rows[first : first + n]}

    job = types.SimpleNamespace(names=["rows"], step=7, values=values)
    for n in (100, 300):
        found = Dispatcher(1, 1, False, checkpoint=file).values("key", job, 0, n)
        assert np.array_equal(found["rows"], rows[:n])


def scaled(factor):
    return ib.Simulator(lambda x: factor * x[0]), {"x": stats.norm()}, {"y": ib.Output()}, 10, 1


def test_another_run_or_a_damaged_file_is_refused_and_left_alone(file):
    jobs.simulate(1000, checkpoint=file)
    good = file.read_text()
    for content, call, message in [
        (good, lambda: jobs.simulate(seed=2, checkpoint=file), "another seed"),
        (
            good,
            lambda: jobs.simulate(
                field=jobs.FIELD.with_parameters({"length": 3.001}), checkpoint=file
            ),
            "another model",
        ),
        (good, lambda: jobs.assess(checkpoint=file), "another model"),
        (good, lambda: jobs.simulate(500, checkpoint=file), "already holds 1,000"),
        (good[:-40], lambda: jobs.simulate(checkpoint=file), "is damaged"),
        (good.replace('"count": 1000', '"count": 1001'), lambda: ib.load_run(file), "is damaged"),
        (
            good.replace('"format_version": 1', '"format_version": 2'),
            lambda: ib.load_run(file),
            "upgrade",
        ),
        ("x,y\n1,2\n", lambda: jobs.simulate(checkpoint=file), "not a checkpoint"),
    ]:
        file.write_text(content)
        with pytest.raises(ValueError, match=message):
            call()
        assert file.read_text() == content
    file.unlink()
    ib.simulate(*scaled(2), checkpoint=file)
    ib.simulate(*scaled(2), checkpoint=file)
    with pytest.raises(ValueError, match="another model"):
        ib.simulate(*scaled(3), checkpoint=file)


SETTINGS = """
import dataclasses, functools
RATE, cache = 1, {}
class Fixed:
    factor = 2
    def solve(self, x):
        return self.factor * x + 3
@dataclasses.dataclass
class Model(Fixed):
    shift: float = 4.0
    def __call__(self, x):
        cache[len(cache)] = x
        return self.solve(x[0]) + self.shift * RATE * helper()
@functools.lru_cache
def helper():
    return 5
"""


@pytest.mark.parametrize("digit", "12345")
def test_a_change_anywhere_in_a_users_module_is_another_model(digit, file, monkeypatch):
    def run(source):
        module = types.ModuleType("settings")
        module.__file__ = str(file.with_name("settings.py"))
        monkeypatch.setitem(sys.modules, "settings", module)
        exec(compile(source, module.__file__, "exec"), vars(module))
        simulator = ib.Simulator(lambda x: module.Model()(x))
        for _ in range(2):
            ib.simulate(simulator, {"x": stats.norm()}, {"y": ib.Output()}, 10, 1, checkpoint=file)

    run(SETTINGS)
    run(SETTINGS)
    with pytest.raises(ValueError, match="another model"):
        run(SETTINGS.replace(digit, "9"))


@pytest.mark.parametrize(
    "source",
    [
        "lazy import rates\ndef model(x): return rates.RATE * x[0]",
        "lazy from rates import RATE\ndef model(x): return RATE * x[0]",
        "lazy from rates import RATE\nlazy import absent\n"
        "def model(x): return RATE * x[0] if len(x) else absent.value",
    ],
)
def test_what_a_user_imports_lazily_is_part_of_the_model(source, file, monkeypatch):
    def run(rate):
        module, names = types.ModuleType("rates"), {"__name__": "__main__"}
        module.__file__, module.RATE = str(file.with_name("rates.py")), rate
        monkeypatch.setitem(sys.modules, "rates", module)
        exec(compile(source, file.with_name("model.py"), "exec"), names)
        simulator = ib.Simulator(names["model"])
        for _ in range(2):
            ib.simulate(simulator, {"x": stats.norm()}, {"y": ib.Output()}, 10, 1, checkpoint=file)

    run(1.0)
    run(1.0)
    with pytest.raises(ValueError, match="another model"):
        run(2.0)


def test_another_histogram_is_another_model(file):
    first, second = (
        {"x": stats.rv_histogram(([1, 2], [0, top, 9]), density=False)()} for top in (1, 5)
    )
    ib.simulate(COIN[0], first, COIN[2], 10, 1, checkpoint=file)
    with pytest.raises(ValueError, match="another model"):
        ib.simulate(COIN[0], second, COIN[2], 10, 1, checkpoint=file)


def test_the_first_checkpoint_format_still_opens_and_resumes(file):
    shutil.copy(ROOT / "tests/reference/checkpoint-format-1.json", file)
    stored = ib.load_run(file)
    assert (stored["leak"].mean, stored["outflow"].mean) == pytest.approx((11 / 40, 0.80741642))
    first, whole = (n * jobs.simulate(n)["outflow"].mean for n in (40, 100))
    assert 100 * jobs.simulate(100, checkpoint=file)["outflow"].mean == pytest.approx(
        40 * stored["outflow"].mean + whole - first
    )


def test_shards_merge_exactly_and_faults_are_refused(tmp_path, file):
    files = [tmp_path / f"{k}.json" for k in range(3)]
    for k, each in enumerate(files):
        jobs.simulate(10_001, shard=(k, 3), checkpoint=each)
    assert (
        dict(ib.merge(files[::-1], file)) == dict(ib.load_run(file)) == dict(jobs.simulate(10_001))
    )
    assert dict(jobs.simulate(11_000, checkpoint=file)) == dict(jobs.simulate(11_000))
    jobs.simulate(
        10_001,
        field=ib.Field(ib.Exponential(2.0, 3.0)),
        shard=(2, 3),
        checkpoint=tmp_path / "other.json",
    )
    record = checkpoint.read(files[2])
    checkpoint.write(
        tmp_path / "short.json",
        record._replace(entries={"run": record.entries["run"]._replace(length=5)}),
    )
    for last, message in [
        ([], "missing: 2"),
        (files[1:], "both shard 1"),
        ([tmp_path / "other.json"], "another model"),
        ([tmp_path / "short.json"], "only 5 of"),
        ([file], "not a shard"),
    ]:
        with pytest.raises(ValueError, match=message):
            ib.merge(files[:2] + last)
    with pytest.raises(FileExistsError):
        ib.merge(files, files[0])


def test_shards_from_the_command_line(tmp_path, file, capsys):
    case, files = str(write_case(tmp_path)), [str(tmp_path / f"{k}.json") for k in range(2)]
    for k, each in enumerate(files):
        assert (
            main(["simulate", case, "--samples", "3e3", "--shard", f"{k}/2", "--checkpoint", each])
            == 0
        )
    assert main(["merge", files[0]]) == 2
    assert main(["merge", *files, "--out", str(file)]) == 0
    assert dict(ib.load_run(file)) == dict(ib.read_case(case).simulate(3000))
    assert main(["bound", str(file), "--kl", "0.1", "--column", "flood"]) == 0
    printed = capsys.readouterr().out
    assert "guaranteed at 95% confidence from 3,000 samples" in printed
    assert "flood: probability" in printed


def test_a_run_stops_at_its_precision_and_pays_for_its_looks(file):
    run = ib.simulate(*COIN, 10**7, 1, precision=0.01, checkpoint=file)
    assert ib.load_run(file)["heads"].looks == run["heads"].looks
    found, plain = (
        ib.bound(each["heads"], kl=0.0) for each in (run, ib.simulate(*COIN, run.count, 1))
    )
    assert (run.stopped_by, found.nominal) == ("precision", plain.nominal)
    assert 0.02 / 1.3 < found.upper - found.lower <= 0.02
    assert (found.upper - found.lower) / (plain.upper - plain.lower) == pytest.approx(
        stats.norm.isf(0.025 / run["heads"].looks) / 1.96, rel=0.02
    )
    assert ib.simulate(*COIN, 5000, 1, precision=1e-9).stopped_by is None


def test_a_run_stops_at_its_time_limit_on_a_whole_count(file):
    run = jobs.simulate(10**12, time_limit=0.2, checkpoint=file)
    assert run.stopped_by == "time limit"
    assert run["leak"].looks > 50
    assert dict(run) == dict(jobs.simulate(run.count))
    assert (saved := ib.load_run(file).count) >= run.count
    assert jobs.simulate(10**12, time_limit=1e-9, checkpoint=file).count == saved
