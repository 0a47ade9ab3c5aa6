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
from gpusub.data.targets import Labels, Response, TargetKind, read_target, refuse_many_classes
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


def classes_in(kind: TargetKind, device: str, part: Any) -> tuple[int, Any, Any]:
    """Return a partition's length, and its classes and their sizes if it is labels."""
    if not len(part):
        return 0, [], []
    try:
        target = read_target(part, len(part), kind, kernels_for(device))
    except InputError as error:
        raise InputError(f"Within one partition of y: {error}") from None
    is_labels = isinstance(target, Labels)
    return (len(part), target.classes, target.counts) if is_labels else (len(part), None, None)  # type: ignore[union-attr]


def united_target(kind: TargetKind, found: list[tuple[int, Any, Any]]) -> Labels | Response:
    """Return a target of no rows, which describes all partitions."""
    found = [entry for entry in found if entry[0]]
    if any(classes is None for _, classes, _ in found):
        return Response(np.zeros(0))
    classes, codes = np.unique(np.concatenate([entry[1] for entry in found]), return_inverse=True)
    try:
        refuse_many_classes(len(classes))
    except InputError:
        if kind == "classes" or classes.dtype.kind not in "iuf":
            raise
        return Response(np.zeros(0))
    counts = np.bincount(codes, np.concatenate([entry[2] for entry in found])).astype(np.int64)
    return Labels(np.zeros(0, np.int32), classes, counts)


@dataclass(frozen=True)
class Encoder:
    """Reads a partition on a worker. `codes` is any later recoding of the levels."""

    device: str
    levels: dict[int, pa.Array]
    target: Labels | Response | None
    codes: dict[int, np.ndarray]

    def read(self, X: Any, y: Any) -> tuple[Table, int]:
        """Also return a signature, which shows if the partition's rows change between passes."""
        if y is not None and len(y) != len(X):
            raise InputError(
                f"A partition of X has {len(X):,} rows, but y's has {len(y):,}. Take both from one "
                "DataFrame, or cut them alike."
            )
        kernels = kernels_for(self.device)
        own = Table.read(X, y, kernels, "classes" if isinstance(self.target, Labels) else "numbers")
        values, target = own.values, own.target
        if self.levels.keys() - own.features.levels.keys():
            values = values.copy()
        codes = {}
        for column, levels in self.levels.items():
            if column not in own.features.levels:  # nothing but missing values
                values[:, column] = 0
            seen = own.features.levels.get(column, pa.nulls(1)).cast(levels.type)
            codes[column] = pc.index_in(seen, levels).to_numpy()
        if isinstance(target, Labels) and isinstance(self.target, Labels):
            ranks = np.searchsorted(self.target.classes, target.classes).astype(np.int32)
            counts = np.bincount(ranks, target.counts, len(self.target.classes)).astype(np.int64)
            target = Labels(kernels.xp.asarray(ranks)[target.values], self.target.classes, counts)
        table = Table(kernels, replace(own.features, values=values, levels=self.levels), target)
        some = kernels.to_host(values[:: max(1, len(values) // _SIGNED_ROWS)])
        signature = zlib.crc32(some.tobytes())
        return table.recoded(
            {c: self.codes[c][own] if self.codes else own for c, own in codes.items()}
        ), signature
