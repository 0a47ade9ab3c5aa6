import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from gpusub.kernels import kernels_for
from gpusub.kernels.probe import gpu_fault
from tests import standins

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


def emulated_gpu(rapids):
    for needed in ["cupy", "treelite"][: 1 + rapids]:
        if find_spec(needed) is None:
            pytest.skip(f"the stand-ins need {needed}, from the test extras")
    return standins.installed(rapids=rapids)


@pytest.fixture(params=["cpu", "emulated", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """Run a test on the CPU path, on the GPU path over stand-ins, and on a real GPU.

    The tests' tables are small, so the rule that sends small work to the host is lifted.
    """
    monkeypatch.setattr("gpusub.kernels.FEWEST_GPU_ROWS", 200)
    if request.param == "emulated":
        with emulated_gpu(rapids=False):
            yield "cuda"
        return
    if request.param == "gpu" and gpu_fault():
        pytest.skip(gpu_fault())
    yield "cpu" if request.param == "cpu" else "cuda"


@pytest.fixture(params=["doubles", pytest.param("real", marks=pytest.mark.gpu)])
def rapids(request):
    """Provide cuDF and cuML: the doubles, or the real ones on a GPU."""
    if request.param == "doubles":
        with emulated_gpu(rapids=True):
            yield request.param
        return
    if gpu_fault() or not (find_spec("cudf") and find_spec("cuml")):
        pytest.skip(gpu_fault() or "cuDF and cuML are not installed")
    yield request.param


@pytest.fixture
def kernels(device):
    return kernels_for(device)


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("GPUSUB_DATA")):
        pytest.skip("GPUSUB_DATA does not name a folder of real data sets")
    return Path(folder)
