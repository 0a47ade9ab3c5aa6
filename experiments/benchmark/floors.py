"""Each kernel's time beside the least that the device's memory and arithmetic allow."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from experiments.benchmark.design_cases import design_case
from experiments.benchmark.harness import Bench, header, row
from gpusub import PED, Twinning, design, simulators
from gpusub.kernels import Array, Kernels, kernels_for
from gpusub.kernels.interface import Blocks, Coordinates, Forest

Work = tuple[float, float]
"""The bytes that a call must move, and the operations that it must do."""

_SMALLEST_READ = 32
_INDEX_BYTES = 8


def _routing(values: Array, rows: Array | None, forest: Forest) -> Work:
    read = min(values[0].nbytes, _SMALLEST_READ * int(forest.depths.sum()))
    return len(values if rows is None else rows) * (read + 4), 0


def _counting(values: Array, rows: Array | None, _labels: Array, _k: int, forest: Forest) -> Work:
    return _routing(values, rows, forest)


def _summing(values: Array, rows: Array | None, addends: Array, forest: Forest) -> Work:
    return _routing(values, rows, forest)[0] + len(values if rows is None else rows) * addends[
        0
    ].nbytes, 0


def _voting(leaves: Array, votes: Array) -> Work:
    return leaves.nbytes + len(leaves) * votes[0].nbytes, 0


def _gathering(values: Array, rows: Array, _y: Array, to: Coordinates, dtype: type) -> Work:
    return len(rows) * (values[0].nbytes + to.width * np.dtype(dtype).itemsize + _INDEX_BYTES), 0


def _reading_points(points: Array, order: Array, *_: Any) -> Work:
    return points.nbytes + order.nbytes, 0


def _walking(points: Array, order: Array, blocks: Blocks, *_: Any) -> Work:
    # Each pick measures from two points, to half of its block on average.
    return points.nbytes + order.nbytes, 3.0 * points.shape[1] * (blocks.picks @ blocks.sizes)


def _thinning(points: Array, order: Array, cells: Blocks, *_: Any) -> Work:
    # A distance between every two points of a cell.
    return len(order) * (points[0].nbytes + _INDEX_BYTES), 1.5 * points.shape[1] * (
        cells.sizes @ cells.sizes
    )


def _informing(z: Array, w: Array, _: Any) -> Work:
    return z.nbytes + w.nbytes + z[0].nbytes, w.size * len(z) * (len(z) + 1)


_WORK: dict[str, Callable[..., Work]] = {
    "count_classes": _counting,
    "sum_at_leaves": _summing,
    "route": _routing,
    "sum_leaves": _voting,
    "gather_points": _gathering,
    "sum_moments": _reading_points,
    "split_blocks": _reading_points,
    "thin_cells": _thinning,
    "walk": _walking,
    "score_rows": _informing,
    "sum_information": _informing,
}


def kernels_against_their_floors(bench: Bench) -> None:
    kernels = kernels_for(bench.device)
    N = bench.rows(1e6 if bench.device == "cpu" else 1e7)

    def seconds_of(work: Callable[[], Any]) -> float:
        def to_the_end() -> None:
            work()
            kernels.synchronize()

        return bench.timed(to_the_end)[0]

    source, target = kernels.xp.ones((2, 25 * N))
    bandwidth = 2 * source.nbytes / seconds_of(partial(kernels.xp.copyto, target, source))
    peaks = {}
    for dtype in (np.float32, np.float64):
        square = kernels.xp.ones((int(N**0.5), int(N**0.5)), dtype)
        product = partial(kernels.xp.matmul, square, square)
        peaks[dtype] = 2 * len(square) ** 3 / seconds_of(product)
    print(
        f"N = {N:,}. A copy moves {bandwidth / 1e9:.3g} GB/s. A matrix product does "
        f"{peaks[np.float32] / 1e9:.3g} GFLOP/s, or {peaks[np.float64] / 1e9:.3g} in float64.\n"
    )
    header("kernel", "MB", "MFLOP", "ms", "floor, ms", "ratio")
    calls = _largest_calls(kernels, partial(_use_every_kernel, bench, kernels, N))
    for name, arguments in calls.items():
        moved, operations = _WORK[name](*arguments)
        floor = max(
            moved / bandwidth, operations / peaks[arguments[0].dtype.type] if operations else 0
        )
        seconds = seconds_of(partial(getattr(kernels, name), *arguments))
        sizes = f"{moved / 1e6:.0f}", f"{operations / 1e6:.0f}"
        row(name, *sizes, 1e3 * seconds, 1e3 * floor, f"{seconds / floor:.1f}x")


def _use_every_kernel(bench: Bench, kernels: Kernels, N: int) -> None:
    X, y = simulators.twonorm(N, 100, dtype=np.float32, random_state=0)
    PED(max(300, N // 100), device=bench.device, random_state=0).select(*bench.placed(X, y))
    some = bench.placed(X[: N // 50], X[: N // 50, 0] + y[: N // 50])
    PED(max(20, N // 5000), sampling="exact", device=bench.device, random_state=0).select(*some)
    Twinning(300, device=bench.device).select(*bench.placed(X[:3000]))  # a toy's strata need no cut
    model, X = design_case("mixture", N, bench.device)
    problem = design.Problem(model, *bench.placed(X))
    problem.objective(np.full(N, 0.5))  # the solver itself sums over few rows
    problem.solve(N // 10 if bench.toy else 10_000)
    rng = np.random.default_rng(0)
    leaves, votes = rng.integers(10_000, size=(N // 10, 100)), rng.random((10_000, 2))
    kernels.sum_leaves(*bench.placed(leaves.astype(np.int32), votes.astype(np.float32)))


def _largest_calls(kernels: Kernels, work: Callable[[], None]) -> dict[str, tuple[Any, ...]]:
    """Return the arguments with which `work` makes each kernel move the most bytes."""
    with ExitStack() as stack:
        spies = {
            name: stack.enter_context(patch.object(kernels, name, wraps=getattr(kernels, name)))
            for name in _WORK
        }
        work()
    return {
        name: max((call.args for call in spy.call_args_list), key=lambda args: _WORK[name](*args))
        for name, spy in spies.items()
    }
