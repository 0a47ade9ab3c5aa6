"""Input past a limit, too little memory, and Ctrl-C."""

import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from gpusub import PED, DeviceError, Guided, Twinning
from gpusub.kernels import kernels_for
from tests.conftest import emulated_gpu
from tests.test_contract import assert_valid

UNDER_A_CAP = """
import resource, numpy as np, psutil, pyarrow as pa, gpusub
X, y = np.random.default_rng(0).random((3_000_000, 1)), np.arange(3_000_000)
ids = pa.table({"id": pa.array(y).cast(pa.string())})
levels = pa.table({"town": pa.array(y % 50_000).cast(pa.string())})
ped, exchange = gpusub.PED(10, task="classification", device="cpu"), gpusub.GroupExchange(10, model=gpusub.MultinomialLogit(), device="cpu")
ped.select(levels[:999], y[:999] % 2)
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for selector, *data in [(ped, X, y), (ped, ids, y % 2), (exchange, levels, y % 900)]:
    try:
        selector.select(*data)
    except gpusub.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_limits_are_refused_before_anything_large_is_allocated():
    classes, levels, parameters = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP], text=True
    ).splitlines()
    assert "limit is 1,000 classes" in classes
    assert "'id' has more than 1,000,000 distinct" in levels
    assert "limit is 2,000" in parameters and "'town' has 50,000 levels" in parameters


@pytest.mark.parametrize("make", [PED, Guided, Twinning])
def test_the_most_classes_and_thousands_of_levels_work(make):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(9000), "town": rng.integers(4000, size=9000).astype(str)})
    assert_valid(make(1100, random_state=0).select(frame, np.arange(9000) % 1000), 1100, 9000)


def test_one_stratum_of_millions_of_rows():
    X = np.random.default_rng(0).random((3_000_000, 2), np.float32)
    subdata = PED(5000, random_state=0).select(X, np.zeros(len(X), int))
    assert_valid(subdata, 5000, len(X))
    np.testing.assert_allclose(subdata.take(X).mean(axis=0), 0.5, atol=0.003)


def test_running_out_of_gpu_memory_says_what_was_needed_and_what_to_do(monkeypatch):
    from cupy.cuda.memory import OutOfMemoryError

    def refuse(*arguments):
        raise OutOfMemoryError(123_456_789, 1000)

    with emulated_gpu(rapids=False):
        monkeypatch.setattr(kernels_for("cuda"), "gather_points", refuse)
        with pytest.raises(DeviceError, match=r"123,456,789 bytes.*device='cpu'"):
            PED(5, device="cuda").select(np.eye(50), np.arange(50) % 2)


ANNOUNCING = """
import signal, sys, gpusub.cli, gpusub.kernels.cpu as cpu, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)
gpusub.Twinning(2, exact=True, device="cpu").select(np.eye(9))
walk = cpu.walk
cpu.walk = lambda *arguments: print(flush=True) or walk(*arguments)
"""
# Left alone, either would walk for many minutes.
LONG_RUNS = {
    "gpusub.cli.main()": 130,
    "gpusub.Twinning(0.5, exact=True, device='cpu').select(np.random.rand(300_000, 20))": -2,
}


@pytest.mark.parametrize("code", LONG_RUNS)
def test_ctrl_c_stops_a_long_run_and_leaves_no_file(tmp_path, code):
    X = np.random.default_rng(0).random((300_000, 20))
    pd.DataFrame(X).add_prefix("x").to_parquet(tmp_path / "in.parquet")
    words = "select in.parquet -n 50% -o out.csv --method twinning --exact --device cpu"
    command = [sys.executable, "-c", ANNOUNCING + code, *words.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == LONG_RUNS[code]
        finally:
            process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]
