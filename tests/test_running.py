"""gpusub in the places where it is run: read-only installs, threads and job launchers."""

import runpy
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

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
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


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
