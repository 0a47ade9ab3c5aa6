"""A table whose rows stay with Dask. Only what a pass returns reaches this process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, Self

import numpy as np

from gpusub.data.containers import is_a, is_partitioned, rows_by_partition
from gpusub.data.features import Features
from gpusub.data.split.encoding import Encoder, levels_in, target_in, united_levels, united_target
from gpusub.data.split.partitions import Partitions
from gpusub.data.table import Probability, Result, Rows, Table, poisson_sample
from gpusub.data.targets import Target, Task
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels, kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.kernels.cpu.threads import one_thread
from gpusub.stages import Progress

_GLIMPSED_CELLS = 1 << 21


@dataclass
class _Passes:
    """Counts the passes over all columns, and holds each to what the first one saw."""

    X: Partitions
    y: list[Any]
    n_rows: int
    progress: Progress | None
    count: int = 0
    seen: list[tuple[int, int]] = field(default_factory=list)

    def run(self, encoder: Encoder, function: Callable[..., Any], extras: Any) -> Iterator[Any]:
        """Yield each non-empty partition's first position, and `function(table, its extra)`."""
        self.count += 1
        report = partial(self.progress or (lambda stage, share: None), f"pass {self.count}")
        task, start = partial(_on_worker, encoder, function), 0
        results = self.X.run(task, self.X.parts, self.y, extras, report=report)
        for number, (length, signature, result) in enumerate(results):
            if number == len(self.seen):
                self.seen.append((length, signature))
            if self.seen[number] != (length, signature):
                raise InputError(
                    f"Partition {number} gave other rows when it was read again. After a "
                    "random step, persist the data or write it to Parquet first."
                )
            if length:
                yield start, result
            start += length
        if start != self.n_rows:
            raise InputError(f"X has {start:,} rows but y has {self.n_rows:,}. They must match.")
        report(1.0)


@dataclass(eq=False)
class SplitTable(Rows):
    kernels: Kernels
    features: Features
    target: Target | None
    encoder: Encoder
    passes: _Passes

    @classmethod
    def survey(
        cls, X: Any, y: Any, device: str, task: Task, progress: Progress | None
    ) -> "SplitTable":
        """Find the levels, the classes and the number of rows, reading only their columns."""
        if getattr(X, "ndim", 2) != 2:
            raise InputError("X must be a table of rows and columns, but it is one column.")
        parts = Partitions.of(X)
        report = partial(progress or (lambda stage, share: None), "survey")
        labels, found = [None] * len(parts.parts), []
        if y is not None:
            column = _cut_like(X, y, len(parts.parts))
            labels, describe = column.parts, partial(target_in, task, device)
            found = list(filter(None, column.run(describe, column.light, report=report)))
        n_rows = parts.count_rows() if y is None else sum(target.n_rows for target in found)
        if not (n_rows and parts.names):
            raise InputError(f"X is empty: it has {n_rows} rows and {len(parts.names)} columns.")
        target = None if y is None else united_target(task, found)
        seen = parts.run(levels_in, parts.light if parts.text else [], report=report)
        united = united_levels([parts.names[column] for column in parts.text], seen)
        levels = {parts.text[index]: own for index, own in united.items()}
        encoder, passes = (
            Encoder(device, levels, target, {}),
            _Passes(parts, labels, n_rows, progress),
        )
        return cls(kernels_for(device), Features(parts.names, levels), target, encoder, passes)

    def __len__(self) -> int:
        return self.passes.n_rows

    def map(self, function: Callable[[Table], Result]) -> Iterator[Result]:
        results = self.passes.run(self.encoder, lambda part, _: function(part), self._numbers)
        return (result for _, result in results)

    def pieces(self, choose: Callable[[Table, int], Array]) -> Iterator[Table]:
        return self._pieces(choose, self._numbers)

    def sample(self, probability: Probability, rng: np.random.Generator) -> Table:
        return poisson_sample(self, probability, rng)

    def take(self, positions: np.ndarray) -> Table:
        lengths = self.passes.X.lengths() if self.lengths is None else self.lengths
        return Table.join(self._pieces(lambda _, own: own, rows_by_partition(positions, lengths)))

    def including(self, positions: np.ndarray) -> tuple[Table, np.ndarray]:
        return self.take(positions), np.arange(len(positions))

    def glimpse(self) -> Table:
        """Fetch the first rows of the first and the last partition that have any."""
        X, task = self.passes.X, partial(_on_worker, self.encoder, _first_rows)
        found: dict[int, Table] = {}
        for numbers in (self._numbers, self._numbers[::-1]):
            for number in takewhile(lambda each: each not in found, numbers):
                one = replace(X, parts=[X.parts[number]])
                ((length, _, own),) = one.run(task, one.parts, [self.passes.y[number]], [0])
                if length:
                    found[number] = self._table_of(*own[1:]).described_by(own[0])
                    break
        return Table.join(found.values())

    def recode(self, codes: dict[int, np.ndarray]) -> None:
        self.encoder = replace(self.encoder, codes=codes)

    def described_by(self, features: Features) -> Self:
        return replace(self, features=features)

    @property
    def lengths(self) -> np.ndarray | None:
        return np.array([length for length, _ in self.passes.seen]) if self.passes.seen else None

    @property
    def notes(self) -> list[str]:
        return [
            f"Dask's partitions: {len(self.passes.y):,}. Passes over them: {self.passes.count}."
        ]

    @property
    def _numbers(self) -> range:
        return range(len(self.passes.y))

    def _pieces(self, choose: Callable[[Table, Any], Array], extras: Any) -> Iterator[Table]:
        results = self.passes.run(self.encoder, partial(_rows, choose), extras)
        return (self._table_of(start + rows, *own) for start, (rows, *own) in results)

    def _table_of(self, positions: np.ndarray, values: np.ndarray, y: np.ndarray | None) -> Table:
        to_device = self.kernels.to_device
        y = None if y is None else to_device(y)
        return Table(self.kernels, self.features, self.target, to_device(values), y, positions)


def _on_worker(encoder: Encoder, function: Callable[..., Any], X: Any, y: Any, extra: Any) -> Any:
    if not len(X) and (y is None or not len(y)):
        return 0, 0, None
    with one_thread(), serial_blas(), kernels_for(encoder.device).working():
        table, signature = encoder.read(X, y)
        return len(table), signature, function(table, extra)


def _rows(choose: Callable[[Table, Any], Array], part: Table, extra: Any) -> tuple[Any, ...]:
    chosen = part.take(choose(part, extra), kernels_for("cpu"))
    return chosen.positions, chosen.values, chosen.y


def _first_rows(part: Table, _: Any) -> tuple[Any, ...]:
    count = min(len(part), _GLIMPSED_CELLS // part.values.shape[1] + 1)
    return part.features, *_rows(lambda *_: np.arange(count), part, None)


def _cut_like(X: Any, y: Any, count: int) -> Partitions:
    if is_a(X, "dask.array", "Array") and not is_a(y, "dask.dataframe", "Series", "DataFrame"):
        import dask.array

        y = dask.array.asarray(y)
        if y.shape[:1] == X.shape[:1] and not np.isnan(X.shape[0]):
            y = y.rechunk({0: X.chunks[0]})
    if not is_partitioned(y) or len((column := Partitions.of(y)).parts) != count:
        raise InputError(
            "y must be a Dask column with the same rows and partitions as X. Take both from one "
            "DataFrame."
        )
    if len(column.names) != 1:
        raise InputError(f"y must be one column, but it has {len(column.names)}.")
    return column
