import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock
from sklearn.dummy import DummyClassifier

import mcnn
from mcnn.harness.config import read_request
from mcnn.harness.models import device_for
from mcnn.harness.sweep import arrays, facts, launcher, progress
from mcnn.harness.sweep.plan import Job
from mcnn.harness.sweep.worker import Noticeboard, Worker

# Series lengths, by which the journal tells datasets apart: 24, 286 and 150.
DATASETS = "dataset=ItalyPowerDemand,Coffee,GunPoint"
JOBLIB = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
PARENT_RUNS = "select name, status from runs where name not like 'ratio%'"


def table(results):
    return [(r["dataset"], r["seed"], r["test_error"], r["id"]) for r in results]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("the sweep made no progress")


def test_longest_first_and_finished_runs_are_skipped(run, journal):
    first = run(DATASETS)
    assert [line.split()[1] for line in journal("fit")] == ["286", "150", "24"]
    assert "[1/3] centroid on Coffee" in first.out
    assert "left" in first.out
    assert "3 runs to do, 3 finished earlier" in run(DATASETS, "seed=0,1").out
    assert len(journal("fit")) == 6


def test_failures_are_named_and_stop_nothing_else(run, results):
    done = run(f"{DATASETS},Yoga", "model.fault=raise286")
    assert done.status == 1
    assert "2 of 4 runs finished" in done.out
    assert "failed: centroid on Coffee, seed 0\n    RuntimeError: the solver diverged" in done.out
    assert "failed: centroid on Yoga, seed 0\n    Yoga is not available" in done.out
    assert [result["dataset"] for result in results()] == ["GunPoint", "ItalyPowerDemand"]


def test_killed_worker_fails_only_its_own_run(start, results, journal, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    sweep = start(DATASETS, "model.fault=crash286", *JOBLIB)
    out, _ = sweep.communicate()
    assert sweep.returncode == 1
    assert "failed: centroid on Coffee" in out
    assert [result["dataset"] for result in results()] == ["GunPoint", "ItalyPowerDemand"]
    share = max(1, launcher.cpu_count() // 2)
    assert {line.split()[-1] for line in journal("fit")} == {f"threads={share}"}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_sweep(start, journal, results, how):
    sweep = start("seed=0,1", "model.cell_seconds=20", *JOBLIB)
    wait_until(lambda: len(journal("fit")) == 2)
    sweep.send_signal(how)
    sweep.communicate()  # returns once every process that shares its output has ended
    assert results() == []


def test_sigkill_at_random_moments(start, run, results, journal, query):
    arguments = DATASETS, "seed=0,1", "model.cell_seconds=0.1"
    moments = random.Random(0)
    for _ in range(3):
        seen = len(journal("cell"))
        sweep = start(*arguments, "tracking=mlflow")
        wait_until(lambda: len(journal("cell")) > seen or sweep.poll() is not None)  # noqa: B023
        time.sleep(moments.uniform(0, 0.5))
        with suppress(ProcessLookupError):
            os.killpg(sweep.pid, signal.SIGKILL)
        sweep.wait()
        assert all("test_error" in result for result in results())
    assert run(*arguments, "tracking=mlflow").status == 0
    assert len(journal("cell")) <= 6 * 3 + 3  # a kill costs at most the cell under way

    run(*arguments, "out=undisturbed")
    assert table(results()) == table(results("undisturbed"))
    assert len(set(query(PARENT_RUNS))) == len(query(PARENT_RUNS)) == 6
    assert query("select status, count(*) from runs group by status") == [("FINISHED", 6 * 4)]


def test_two_sweeps_share_one_folder_and_a_fresh_store(start, results, journal, query):
    sweeps = [start(DATASETS, "model.cell_seconds=0.3", "tracking=mlflow") for _ in range(2)]
    for sweep in sweeps:
        out, _ = sweep.communicate()
        assert "3 of 3 runs finished" in out
        assert "warning" not in out
    assert len(journal("fit")) == len(results()) == len(query(PARENT_RUNS)) == 3


def test_run_held_by_another_sweep_is_left_until_last(start, run, journal):
    run()
    record = next(Path("outputs").rglob("result.json"))
    record.unlink()
    with FileLock(record.with_name(".lock")):
        sweep = start(DATASETS)
        wait_until(lambda: len(journal("fit")) == 3)
    assert sweep.wait() == 0
    assert [line.split()[1] for line in journal("fit")] == ["286", "150", "24", "286"]


@pytest.mark.parametrize("writes_left", range(0, 18, 2))
def test_full_disk_leaves_no_broken_record(run, results, monkeypatch, writes_left):
    allowance = iter(range(writes_left))

    def fsync(descriptor):
        if next(allowance, None) is None:
            os.ftruncate(descriptor, 5)
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        done = run("seed=0,1")
    assert done.status == 1
    assert "No space left on device" in done.out
    assert not list(Path("outputs").rglob("*.partial"))
    assert len(results()) < 2
    assert run("seed=0,1").status == 0
    run("seed=0,1", "out=undisturbed")
    assert table(results()) == table(results("undisturbed"))


def test_a_dead_job_in_an_array_fails_alone_and_nothing_is_submitted_twice(
    run, results, journal, monkeypatch
):
    pytest.importorskip("submitit")
    monkeypatch.setattr(arrays, "MAX_ARRAY_SIZE", 2)
    done = run(
        DATASETS, "model.fault=crash286", "model.cell_seconds=0.5", "hydra/launcher=submitit_local"
    )
    assert "failed: centroid on Coffee" in done.out
    assert [result["dataset"] for result in results()] == ["GunPoint", "ItalyPowerDemand"]
    lengths = [line.split()[1] for line in journal("fit")]
    assert (sorted(lengths[:2]), lengths[2:]) == (["150", "286"], ["24"])


def test_paper_experiment_is_both_models_on_the_44():
    with read_request(["experiment=paper"]) as request:
        assert len(request.jobs) == 88
        assert request.first.hydra.launcher._target_.endswith("JoblibLauncher")
    with read_request(["experiment=paper", "model=mcnn", "seed=range(3)"]) as request:
        assert len(request.jobs) == 44 * 3


def test_networks_wait_for_a_gpu_and_other_models_take_the_cores(monkeypatch, tmp_path):
    models = mcnn.MCNNClassifier(), mcnn.MCNNPlusClassifier(n_networks=1)
    assert {device_for(model, "auto") for model in models} == {"auto"}
    models = mcnn.MCNNPlusClassifier(), mcnn.MCNNPlusRegressor(), DummyClassifier()
    assert {device_for(model, "auto") for model in models} == {"cpu"}

    monkeypatch.setattr(launcher, "_find_gpus", lambda devices: ["cuda:0", "cuda:2"])
    monkeypatch.setattr(launcher, "cpu_count", lambda: 32)
    with read_request(["hydra/launcher=joblib"]) as request:
        alone, mixed = (launcher.Launcher(request.first, {"auto", *d}) for d in ([], ["cpu"]))
    assert (alone.config.hydra.launcher.n_jobs, alone.threads) == (2, 16)
    assert (mixed.config.hydra.launcher.n_jobs, mixed.threads) == (32, 1)
    assert alone.slots == mixed.slots == ("cuda:0", "cuda:2")
    worker = Worker(Noticeboard(tmp_path), None, {}, mixed.slots, wait=False)
    with worker._device("auto") as first, worker._device("cuda") as second:
        assert (first, second) == mixed.slots
    with worker._device("auto") as freed, worker._device("cpu") as named:
        assert (freed, named) == ("cuda:0", "cpu")


def test_time_left_weighs_runs_by_cost(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", lambda: 0.0)
    jobs = [Job((), name, cost) for name, cost in (("a", 4), ("b", 2), ("c", 1))]
    progress.Progress(jobs, n_settled=1).ended(jobs[0], "done", seconds=40)
    assert capsys.readouterr().out == "[2/4] a: done; about 30.0 s left\n"


def test_resuming_reads_no_data_unless_it_changed(run, own_data, monkeypatch):
    sweep = (f"dataset={own_data('mine', 'abab', 'ab')}", "resample=0,1")
    run(*sweep)
    with monkeypatch.context() as patched:
        patched.setattr(facts, "load_data", None)
        assert "0 runs to do, 2 finished" in run(*sweep).out
    own_data("mine", "abab", "ba")
    assert "2 finished" not in run(*sweep).out


def test_a_setting_that_follows_the_seed_is_composed_for_each_job(run, results):
    run("seed=0,1", "model.fault=none${seed}")
    assert len({result["settings"]["params"]["fault"] for result in results()}) == 2
