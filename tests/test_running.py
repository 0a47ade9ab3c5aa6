"""gpusub in the places where it is run: read-only installs, threads and job launchers."""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
import submitit
from hydra.core.global_hydra import GlobalHydra
from threadpoolctl import threadpool_info, threadpool_limits

from experiments import launchers
from experiments.__main__ import main
from experiments.schema import register
from gpusub.kernels.blas import serial_blas


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernels_are_cached_only_where_they_can_be(tmp_path, monkeypatch, is_writable):
    # A file in a folder's place stops even the superuser.
    blocked = tmp_path / ("elsewhere" if is_writable else "__pycache__")
    blocked.touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    source = tmp_path / "kernel.py"
    source.write_text(
        "from gpusub.kernels.cpu.threads import compiled\n"
        "@compiled\ndef inverse(x):\n    return 1 / x\n"
    )
    assert runpy.run_path(str(source))["inverse"](0.0) == float("inf")
    assert any(tmp_path.rglob("*.nbi")) == is_writable


def blas_threads():
    """Other packages, such as cvxpy's solvers, may bring a BLAS that has no threads."""
    pools = [pool for pool in threadpool_info() if pool.get("threading_layer") != "disabled"]
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


@pytest.fixture
def threads():
    """Give two threads that stay alive, as a pool's do, and a BLAS that has two of its own."""

    def set_from_a_passing_thread(limits):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(threadpool_limits, limits, "blas").result()

    before = max(blas_threads())
    set_from_a_passing_thread(2)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield [lambda *call, pool=pool: pool.submit(*call).result() for pool in (first, second)]
    set_from_a_passing_thread(before)


def test_blas_is_serial_until_the_last_selection_ends_and_no_longer(threads):
    first, second = threads
    early, late = serial_blas(), serial_blas()
    first(early.__enter__)
    second(late.__enter__)
    first(early.__exit__, None, None, None)
    assert second(blas_threads) == {1}
    second(late.__exit__, None, None, None)
    assert first(blas_threads) == second(blas_threads) == blas_threads() == {2}


def test_a_limit_that_another_library_has_lifted_does_not_come_back(threads):
    first, second = threads
    theirs, ours = first(lambda: threadpool_limits(1, "blas").__enter__()), serial_blas()
    second(ours.__enter__)
    first(theirs.__exit__, None, None, None)
    second(ours.__exit__, None, None, None)
    assert blas_threads() == {2}


def test_the_callers_own_limit_nests_with_ours(threads):
    with threadpool_limits(3, "blas"):
        with serial_blas():
            with threadpool_limits(1, "blas"), serial_blas():
                assert blas_threads() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {3}
    assert blas_threads() == {2}


class Submitted(BaseException):
    """Stops a sweep where submitit would start its first process."""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Give the executor that Hydra's launcher sets up for a sweep."""

    def stop(executor, *_):
        raise Submitted(executor._executor)

    def launch(launcher, words, has_gpu):
        monkeypatch.setattr(launchers, "gpu_fault", lambda: None if has_gpu else "there is none")
        sweep = (
            f"-m data=radial hydra/launcher=submitit_{launcher} hydra/hydra_logging=none {words}"
        )
        monkeypatch.setattr(sys, "argv", ["experiments", *sweep.split(), f"output_dir={tmp_path}"])
        register()
        GlobalHydra.instance().clear()
        with pytest.raises(Submitted) as stopped:
            main()
        return stopped.value.args[0]

    monkeypatch.setattr(submitit.AutoExecutor, "map_array", stop)
    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", classmethod(lambda _: 2))
    return launch


@pytest.mark.parametrize(
    ("launcher", "words", "has_gpu", "gpus"),
    [
        ("local", "", True, 1),
        ("local", "", False, None),
        ("local", "device=cpu", True, None),
        ("slurm", "device=cuda", False, 1),
        ("slurm", "device=cpu,cuda", False, 1),
        ("slurm", "hydra.launcher.gpus_per_node=2", True, 2),
    ],
)
def test_a_job_gets_a_gpu_when_it_would_use_one(launch, launcher, words, has_gpu, gpus):
    asked = launch(launcher, words, has_gpu).parameters
    assert asked.get("gpus_per_node") == gpus
    assert asked["timeout_min" if launcher == "local" else "time"] >= 24 * 60


@pytest.mark.parametrize(("given", "seen"), [(None, "0"), ("3", "3")])
def test_a_local_job_sees_the_users_own_gpu(launch, monkeypatch, given, seen):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if given:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", given)
    job = launch("local", "", True).submit(os.getenv, "CUDA_VISIBLE_DEVICES")
    assert job.result() == seen
