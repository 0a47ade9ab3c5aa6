"""The encoded table that every method works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpusub.data.containers import is_a
from gpusub.data.features import Features, read_features
from gpusub.data.scaling import Scaling
from gpusub.data.targets import Labels, Response, TargetKind, check_same_index, read_target
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels

_SCALING_ROWS = 512


@dataclass(frozen=True)
class Table:
    kernels: Kernels
    features: Features
    target: Labels | Response | None

    @classmethod
    def read(cls, X: Any, y: Any, kernels: Kernels, kind: TargetKind = "either") -> "Table":
        """Validate and encode the caller's data, and move it to the kernels' device."""
        features = read_features(X, kernels)
        if y is None:
            return cls(kernels, features, None)
        target = read_target(y, len(features.values), kind, kernels)
        check_same_index(X, y)
        return cls(kernels, features, target)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def values(self) -> Array:
        return self.features.values

    @property
    def labels(self) -> Labels:
        if not isinstance(self.target, Labels):
            raise InputError("This method needs class labels. Pass them as y.")
        return self.target

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.host_rows(spread_rows(len(self), _SCALING_ROWS)))

    def subset(self, rows: np.ndarray, kernels: Kernels | None = None) -> "Table":
        """Copy some rows, with all the classes and levels, to a table on any device."""
        kernels = kernels or self.kernels

        def moved(array: Array) -> Array:
            return kernels.xp.asarray(self.on_host(array, rows))

        target = self.target and replace(self.target, values=moved(self.target.values))
        if isinstance(target, Labels):
            counts = np.bincount(kernels.to_host(target.values), minlength=len(target.classes))
            target = replace(target, counts=counts)
        return Table(kernels, replace(self.features, values=moved(self.values)), target)

    def on_host(self, array: Array, rows: np.ndarray) -> np.ndarray:
        """Copy a few rows of a device array to the host."""
        return self.kernels.to_host(array[self.kernels.xp.asarray(rows)])

    def host_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.on_host(self.values, rows), np.float64)


def spread_rows(n_rows: int, count: int) -> np.ndarray:
    """Return a fixed sample for summaries, which takes nothing from the caller's seed."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False))


def holder_name(X: Any, kernels: Kernels) -> str:
    """Name the library that holds the table while it is encoded."""
    in_cudf = kernels.device == "cuda" and is_a(X, "cudf", "DataFrame")
    return "cuDF" if in_cudf else kernels.array_library
