"""`gpusub check`: prove an installation, by running everything on the GPU beside the CPU."""

import platform
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import packages_distributions, version
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import typer

from gpusub.printing import printable

_LIBRARIES = "gpusub", "numpy", "numba", "sklearn", "pyarrow", "cupy", "cudf", "cuml"


def check() -> None:
    """Run every selector and model on a small table, and compare the GPU with the CPU."""
    from gpusub.cli import check_cases
    from gpusub.kernels.probe import gpu_fault

    lines: list[str] = []

    def say(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    for line in _installation():
        say(line)
    has_gpu, faults = gpu_fault() is None, list[str]()
    say(
        f"\n{'':<18}{'measure':<26}{'CPU':>10}{'seconds':>9}"
        + f"{'GPU':>10}{'seconds':>9}" * has_gpu
    )
    data = check_cases.Data.simulated(check_cases.N_ROWS)
    with TemporaryDirectory() as folder:
        inputs = {"cpu": data} | ({"cuda": _through_cudf(data, Path(folder))} if has_gpu else {})
        for name, case in check_cases.cases().items():
            runs = [_run(name, case, own, device, faults) for device, own in inputs.items()]
            figures = [figure for figure, _ in runs]
            is_right = all(case.limits[0] <= figure <= case.limits[1] for figure in figures)
            if not (is_right := is_right and abs(figures[0] - figures[-1]) <= case.tolerance):
                faults.append(
                    f"{name}: {figures} must lie in {case.limits}, within {case.tolerance}."
                )
            cells = "".join(f"{figure:>10.5f}{seconds:>9.2f}" for figure, seconds in runs)
            say(f"{name:<18}{case.measure:<26}{cells}  {'ok' if is_right else 'WRONG'}")
    if faults:
        print("\nPlease paste this into a bug report:\n\n```", *lines, "", *faults, "```", sep="\n")
        raise typer.Exit(1)
    print(
        f"\nThe {'GPU agrees with the CPU' if has_gpu else 'CPU path works'}. The times include compiling."
    )


def _installation() -> Iterator[str]:
    from gpusub.kernels import kernels_for
    from gpusub.kernels.probe import gpu_fault
    from gpusub.kernels.rapids import can_use

    installed = packages_distributions() | {"gpusub": ["gpusub"]}
    yield f"Python {platform.python_version()} on {platform.platform()}, {kernels_for('cpu').describe()}"
    yield ", ".join(
        f"{name} {version(name)}"
        for module in _LIBRARIES
        for name in dict.fromkeys(installed.get(module, []))
    )
    if fault := gpu_fault():
        yield f"No GPU is used: {printable(fault)}."
        return
    import cupy

    gpu, runtime = kernels_for("cuda"), cupy.cuda.runtime
    driver, toolkit = (
        f"{v // 1000}.{v % 1000 // 10}"
        for v in (runtime.driverGetVersion(), runtime.runtimeGetVersion())
    )
    yield f"{gpu.describe()} ({gpu.device_count()} in all), driver for CUDA {driver}, runtime {toolkit}"
    reader, grower = (
        name if can_use(name.lower(), gpu) else other
        for name, other in (("cuDF", "Arrow"), ("cuML", "scikit-learn"))
    )
    yield f"On the GPU path, {reader} reads the table and {grower} grows the trees."


def _through_cudf(data: Any, folder: Path) -> Any:
    """Give the GPU its tables as the command would, if cuDF is installed: from Parquet."""
    from pyarrow import parquet

    from gpusub.io.cudf_parquet import ParquetInCudf
    from gpusub.io.parquet import ParquetSource
    from gpusub.kernels import kernels_for
    from gpusub.kernels.rapids import can_use

    if not can_use("cudf", kernels_for("cuda")):
        return data
    parquet.write_table(data.gappy, folder / "table.parquet", row_group_size=len(data.label) // 3)
    files = ParquetSource(folder / "table.parquet").files
    complete, gappy = (
        ParquetInCudf(files, own.column_names, frozenset()) for own in (data.complete, data.gappy)
    )
    return replace(data, complete=complete, gappy=gappy)


def _run(name: str, case: Any, data: Any, device: str, faults: list[str]) -> tuple[float, float]:
    started = perf_counter()
    try:
        with warnings.catch_warnings(action="ignore"):
            figure = float(case.figure(data, device))
    except Exception:
        figure = float("nan")
        faults.append(f"{name} on {device}: {traceback.format_exc()}")
    return figure, perf_counter() - started
