"""Give every partition the same codes for its levels and classes."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.columns import refuse_many_levels
from gpusub.data.features import columns_of
from gpusub.data.table import Table
from gpusub.data.target_reading import MAX_CLASSES, read_target, refuse_many_classes
from gpusub.data.targets import Labels, Response, Target, Task
from gpusub.errors import InputError
from gpusub.kernels import kernels_for

_SIGNED_ROWS = 64


def levels_in(part: Any) -> list[pa.Array | bool]:
    """Return each column's levels or, if it has none, whether it holds any number."""
    return [
        bool((column.values == column.values).any()) if column.levels is None else column.levels
        for column in (columns_of(part) if len(part) else [])
    ]


def united_levels(names: list[str], found: Iterable[list[pa.Array | bool]]) -> dict[int, pa.Array]:
    """Join the partitions' levels in order of first appearance, with any null last."""
    levels: dict[int, pa.Array] = {}
    has_numbers, has_null = set[int](), set[int]()
    for of_part in found:
        for column, own in enumerate(of_part):
            if isinstance(own, bool):
                (has_numbers if own else has_null).add(column)
                continue
            if own.null_count:
                has_null.add(column)
            known = levels.get(column, own[:0])
            kind = own.type if not len(known) else known.type
            levels[column] = pc.unique(
                pa.concat_arrays([known.cast(kind), own.drop_null().cast(kind)])
            )
            refuse_many_levels(names[column], len(levels[column]))
    for column in has_numbers & levels.keys():
        raise InputError(
            f"Column {names[column]!r} holds text in some partitions, and numbers in others."
        )
    for column in has_null & levels.keys():
        levels[column] = pa.concat_arrays([levels[column], pa.nulls(1, levels[column].type)])
    return levels


def target_in(task: Task, device: str, part: Any) -> Target | None:
    """Describe one partition of y, unless it is empty."""
    if not len(part):
        return None
    try:
        with (kernels := kernels_for(device)).working():
            return read_target(part, len(part), task, kernels)[0]
    except InputError as error:
        raise InputError(f"Within one partition of y: {error}") from None


def united_target(task: Task, found: list[Target]) -> Target:
    """Describe all partitions of y together."""
    labels = [target for target in found if isinstance(target, Labels)]
    if len(labels) == len(found):
        classes, codes = np.unique(np.concatenate([t.classes for t in labels]), return_inverse=True)
        are_numbers = all(target.could_be_numbers for target in labels)
        if task == "classification" or not are_numbers:
            refuse_many_classes(len(classes))
        if len(classes) <= MAX_CLASSES:
            counts = np.bincount(codes, np.concatenate([target.counts for target in labels]))
            return Labels(classes, counts.astype(np.int64), are_numbers)
    # The variance of the whole is the mean of its parts' variances plus that of their means.
    parts: list[tuple[Any, Any, Any]] = [
        (t.counts, t.classes, 0 * t.counts)
        if isinstance(t, Labels)
        else ([t.n_rows], [t.mean], [t.sd])
        for t in found
    ]
    sizes, means, sds = (np.concatenate(own).astype(np.float64) for own in zip(*parts, strict=True))
    mean = np.average(means, weights=sizes)
    variance = np.average(sds**2 + (means - mean) ** 2, weights=sizes)
    return Response(float(mean), float(np.sqrt(variance)), int(sizes.sum()))


@dataclass(frozen=True)
class Encoder:
    """Reads a partition on a worker. `codes` is any later recoding of the levels."""

    device: str
    levels: dict[int, pa.Array]
    target: Target | None
    codes: dict[int, np.ndarray]

    def read(self, X: Any, y: Any) -> tuple[Table, int]:
        """Also return a signature, which shows if the partition's rows change between passes."""
        if y is not None and len(y) != len(X):
            raise InputError(
                f"A partition of X has {len(X):,} rows, but y's has {len(y):,}. Take both from one "
                "DataFrame, or cut them alike."
            )
        kernels = kernels_for(self.device)
        own = Table.read(X, y, kernels, self.target.task if self.target else "auto")
        values, y = own.values, own.y
        if self.levels.keys() - own.features.levels.keys():
            values = values.copy()
        codes = {}
        for column, levels in self.levels.items():
            if column not in own.features.levels:  # nothing but missing values
                values[:, column] = 0
            seen = own.features.levels.get(column, pa.nulls(1)).cast(levels.type)
            codes[column] = pc.index_in(seen, levels).to_numpy()
        if isinstance(own.target, Labels) and isinstance(self.target, Labels):
            ranks = np.searchsorted(self.target.classes, own.target.classes).astype(np.int32)
            y = kernels.xp.asarray(ranks)[y]
        table = Table(kernels, replace(own.features, levels=self.levels), self.target, values, y)
        some = kernels.to_host(values[:: max(1, len(values) // _SIGNED_ROWS)])
        signature = zlib.crc32(some.tobytes())
        table.recode({c: self.codes[c][own] if self.codes else own for c, own in codes.items()})
        return table, signature
