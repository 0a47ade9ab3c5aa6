"""The CUDA sources compile, and the stand-ins catch what they are meant to catch."""

import re
from importlib.resources import files
from itertools import product

import numpy as np
import pytest

from tests.standins import emulator

cupy = pytest.importorskip("cupy")
from gpusub.kernels.cuda.sources import source_of  # noqa: E402
from tests.standins import strict_cupy  # noqa: E402

FILES = sorted(
    f.name for f in (files("gpusub.kernels") / "cuda").iterdir() if f.name.endswith(".cu")
)


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_compiles_with_nvrtc_and_spills_nothing(file, architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    for real, coord in product([np.float32, np.float64], repeat=2):
        source = source_of(file, real=real, coord=coord).encode()
        _, program = nvrtc.nvrtcCreateProgram(source, file.encode(), 0, [], [])
        options = [
            f"--gpu-architecture={architecture}".encode(),
            b"--std=c++17",
            b"--ptxas-options=-v",
        ]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
        nvrtc.nvrtcGetProgramLog(program, log)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
        print(log.decode())  # the resource report, shown by pytest -s
        assert set(re.findall(r"(\d+) bytes (?:spill|stack frame)", log.decode())) == {"0"}


FAULTY = """
#define KERNEL extern "C" void
KERNEL leaves_early(int* out) { if (threadIdx.x == 3) return; __syncthreads(); }
KERNEL overruns(int* out) { DYNAMIC_SHARED(int, cells); cells[threadIdx.x] = 1; }
KERNEL lacks_a_barrier(int* out) {
  DYNAMIC_SHARED(int, cells);
  if (threadIdx.x < 4) cells[threadIdx.x] = 1;
  if (threadIdx.x == 0) out[0] = cells[3];
}
"""


def test_the_emulator_catches_planted_faults():
    out = np.zeros(1, np.int32)
    with pytest.raises(RuntimeError, match="barrier"):
        emulator.launch(FAULTY, "leaves_early", (1,), (64,), [out], 0)
    with pytest.raises(RuntimeError, match="overrun"):
        emulator.launch(FAULTY, "overruns", (1,), (64,), [out], 16)
    with pytest.raises(TypeError, match="sizes"):
        emulator.launch(FAULTY, "overruns", (1,), (64,), [np.int32(0)], 16)
    emulator.launch(FAULTY, "lacks_a_barrier", (1,), (64,), [out], 16)
    assert out[0] != 1


@pytest.mark.parametrize(
    "fault",
    [
        lambda xp, device, host: device + host,
        lambda xp, device, host: host * device,
        lambda xp, device, host: host[device],
        lambda xp, device, host: np.sum(np.asarray(device)),
        lambda xp, device, host: xp.concatenate([device, host]),
        lambda xp, device, host: xp.errstate,
        lambda xp, device, host: xp.argsort(device, stable=True, order=None),
        lambda xp, device, host: range(device.sum()),
        lambda xp, device, host: xp.bincount(device, minlength=2**21),
        lambda xp, device, host: xp.cumsum(device / 2),
        lambda xp, device, host: xp.ones((100_000, 2)).sum(axis=0),
    ],
)
def test_the_stand_in_refuses_what_cupy_refuses(fault):
    xp = strict_cupy.as_module()
    with pytest.raises((TypeError, AttributeError, IndexError, OverflowError, RuntimeError)):
        fault(xp, xp.arange(3), np.arange(3))
