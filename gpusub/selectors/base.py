"""What all selectors share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from gpusub.data.containers import is_partitioned
from gpusub.data.table import Table, holder_name
from gpusub.data.targets import TargetKind
from gpusub.errors import InputError
from gpusub.kernels import Kernels, explaining_gpu_memory, kernels_for
from gpusub.parameters import generator_from, row_count
from gpusub.results.subdata import Choice, Subdata
from gpusub.stages import Progress, Stages


@dataclass(frozen=True)
class Run:
    """The validated inputs of one selection."""

    table: Table
    n: int
    rng: np.random.Generator
    stages: Stages
    X: Any
    """The caller's own features."""


class Selector(BaseEstimator, ABC):
    """A method that chooses exactly `n` distinct rows. Subclasses write `_choose`."""

    n: int | float
    random_state: Any
    device: str

    def select(self, X: Any, y: Any = None, *, progress: Progress | None = None) -> Subdata:
        """Choose rows of X, a NumPy or CuPy array or a pandas, Polars, Arrow or cuDF table.

        PED, Guided, GroupExchange and Uniform also take Dask DataFrames and arrays.
        `progress`, if given, is called with each stage's name and the share of it that is done.
        """
        with self._running(X, y, progress) as run:
            return Subdata.of(type(self).__name__, run.table, self._choose(run), run.stages)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the chosen rows of X and y, and keep their positions in `sample_indices_`."""
        subdata = self.select(X, y)
        self.sample_indices_ = subdata.indices
        return subdata.take(X), None if y is None else subdata.take(y)

    def check_parameters(self) -> None:
        """Refuse bad options before any work."""

    def target_kind(self) -> TargetKind:
        """Say what y must be, where it is given."""
        return "either"

    def scales_out(self) -> bool:
        """Say whether the method takes Dask data."""
        return False

    def needs_target(self) -> bool:
        return self.target_kind() != "either"

    @contextmanager
    def _running(self, X: Any, y: Any, progress: Progress | None = None) -> Iterator[Run]:
        self.check_parameters()
        rng = generator_from(self.random_state)
        if y is None and self.needs_target():
            raise InputError(f"{type(self).__name__} needs a target. Pass it as y.")
        kernels = kernels_for(self.device)
        stages = Stages(kernels.engine, kernels.synchronize, progress)
        with explaining_gpu_memory(kernels):
            with stages.run("encode", holder_name(X, kernels)):
                table = self._read(X, y, kernels, progress)
            yield Run(table, row_count(self.n, len(table)), rng, stages, X)

    def _read(self, X: Any, y: Any, kernels: Kernels, progress: Progress | None) -> Table:
        if not (is_partitioned(X) and self.scales_out()):
            return Table.read(X, y, kernels, self.target_kind())
        from gpusub.data.split.table import SplitTable

        return SplitTable.survey(X, y, self.device, self.target_kind(), progress)

    @abstractmethod
    def _choose(self, run: Run) -> Choice: ...
