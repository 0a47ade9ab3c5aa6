"""Clocks, memory readings and table rows for the benchmarks."""

import os
import statistics
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

_MOST_RUNS = 7
_SECONDS_PER_CASE = 2.0


@dataclass(frozen=True)
class Bench:
    device: str
    toy: bool
    plot: Path | None = None

    def rows(self, count: float) -> int:
        return min(int(count), 3000) if self.toy else int(count)

    def placed(self, *arrays: Any) -> tuple[Any, ...]:
        """Move arrays to the device before the clock starts."""
        if self.device == "cpu":
            return arrays
        import cupy

        return tuple(map(cupy.asarray, arrays))

    def timed(self, work: Callable[[], Any], warm_up: bool = True) -> tuple[float, Any]:
        """Return the median time of as many runs as fit in a few seconds, and the last result."""
        if warm_up:
            work()
        times: list[float] = []
        while not times or (
            not self.toy and len(times) < _MOST_RUNS and sum(times) < _SECONDS_PER_CASE
        ):
            started = perf_counter()
            result = work()
            times.append(perf_counter() - started)
        return statistics.median(times), result


def peak_extra_bytes(work: Callable[[], Any]) -> int:
    """Measure the peak of host allocations. NumPy and Numba both report to tracemalloc."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def real_data_files() -> dict[str, Path]:
    """Return the Parquet files in the folder that GPUSUB_DATA names, by name."""
    folder = os.environ.get("GPUSUB_DATA")
    return {path.stem: path for path in sorted(Path(folder).glob("*.parquet"))} if folder else {}


def needed_file(name: str) -> Path | None:
    """Return a real set's file, or else say that the suite cannot run without it."""
    if (path := real_data_files().get(name)) is None:
        print(f"This needs {name}.parquet in the folder that GPUSUB_DATA names.")
    return path


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )
