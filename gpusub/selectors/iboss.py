"""Information-based optimal subdata selection (Wang, Yang and Stufken, 2019)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from gpusub.data.draws import spread_rows, union_of
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels, Task
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model, fitted_as_guide, prepare
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.glm import LinearModel
from gpusub.models.passes import count_by_column, row_blocks
from gpusub.parameters import number_within, one_of
from gpusub.results.inference import Designed
from gpusub.results.subdata import Choice
from gpusub.sampling.extremes import highest
from gpusub.selectors.base import Run
from gpusub.selectors.model_based import ModelBased

_SAMPLED_ROWS = 16_384


class IBOSS(ModelBased):
    """Take the smallest and the largest rows of each feature in turn. It defines no weights.

    The logistic form first fits a pilot, and looks only at rows whose log odds are near the
    D-optimal +c or -c, where c tanh(c / 2) = 2 / (number of parameters).

    For two classes or a numeric y, the result has `GroupExchange`'s `model` and `fit_check`.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`. n includes any pilot.
    kind : {"auto", "linear", "logistic"}
        "linear" serves clusterwise regression too. "auto" is logistic for a y of two classes.
    pilot : int or float, optional
        The pilot's rows, as a count or a fraction of n. None means 30%.
    window : float
        How far the log odds may be from +c or -c. It widens if it holds too few rows.
    check_fit, keep_keys
        As for `GroupExchange`.

    References
    ----------
    Wang, Yang and Stufken (2019). Information-based optimal subdata selection for big data linear
    regression. Journal of the American Statistical Association 114.

    Cheng, Wang and Yang (2020). Information-based optimal subdata selection for big data logistic
    regression. Journal of Statistical Planning and Inference 209.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.IBOSS(2).select([[0.3], [-2.5], [0.1], [4.5]]).indices
    array([1, 3])
    """

    def __init__(
        self,
        n: int | float,
        *,
        kind: str = "auto",
        pilot: int | float | None = None,
        window: float = 0.5,
        check_fit: bool = True,
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.kind = kind
        self.pilot = pilot
        self.window = window
        self.check_fit = check_fit
        self.keep_keys = keep_keys

    @serial_blas()
    def choose(self, run: Run) -> Choice:
        table, taken, pilot, labelled = run.table, run.included, run.included[:0], run.table
        if run.labeller is not None:
            taken, pilot = self._draw_pilot(run, table, taken, self._uniform_order(run, table))
            taken, labelled = self._first_labels(run, table, taken)
        target = labelled.target
        is_binary = isinstance(target, Labels) and len(target.classes) == 2
        if self.kind == "logistic" and not is_binary:
            raise InputError("kind='logistic' needs exactly two classes. Use kind='linear'.")
        is_logistic = is_binary and self.kind != "linear"
        if is_logistic and run.labeller is None:
            taken, pilot = self._draw_pilot(run, table, taken, self._uniform_order(run, table))
            taken = self._with_every_class(run, table, taken)
            labelled = table.take(taken)

        has_model = is_logistic or (target is not None and not isinstance(target, Labels))
        model = self._own_model(run, labelled) if has_model else LinearModel()
        with run.stages.run("fit"):
            reader = (
                prepare(model, table, like=labelled)
                if has_model
                else ModelColumns.of(table.features).reader(table)
            )
            guide = fitted_as_guide(model, reader.on(labelled)) if is_logistic else None
        with run.stages.run("extremes", table.kernels.array_library):
            if count := run.n - len(taken):
                closed = self._closed_rows(guide, reader, taken, count)
                taken = union_of(np, taken, _extremes(reader, closed, count))
        details: dict[str, Any] = {}
        notes = [f"The rows suit a {'logistic' if is_logistic else 'linear'} model."]
        if has_model:
            details, more = self._final_model(
                run, model, reader, table, len(table), taken, pilot, None, self.check_fit
            )
            notes += more
        return Choice(taken, None, notes, details, Designed(pilot))

    def _closed_rows(
        self, guide: Model | None, reader: ColumnReader, taken: np.ndarray, count: int
    ) -> Array:
        """Mark the rows taken, and for a logit those outside the window, leaving `count` open."""
        xp = reader.rows.kernels.xp
        if guide is None:
            closed = xp.zeros(len(reader.rows), bool)
            closed[xp.asarray(taken)] = True
            return closed
        own = guide.specification_
        best = brentq(lambda c: c * np.tanh(c / 2) - 2 / own.layout.size, 0, 10)
        nearness = -xp.abs(xp.abs(own.map_predictors(reader, lambda odds: odds)[0]) - best)
        nearness[xp.asarray(taken)] = -np.inf
        closed = ~(nearness > -min(self.window, 1e300))
        closed[highest(xp, nearness, count)] = False
        return closed

    def check_parameters(self) -> None:
        super().check_parameters()
        one_of("kind", self.kind, ("auto", "linear", "logistic"))
        one_of("check_fit", self.check_fit, (True, False))
        number_within("window", self.window, 0, np.inf)

    @property
    def needs_target(self) -> bool:
        return self.kind == "logistic"

    def _reading_options(self, X: Any) -> tuple[Task, None]:
        return "classification" if self.kind == "logistic" else "auto", None

    def _refuse_unclear_target(self, rows: Rows, glimpse: Table) -> None:
        """Many classes and numbers get the same rows."""


def _extremes(reader: ColumnReader, closed: Array, n: int) -> np.ndarray:
    """Share n among the two ends of each column that varies, leaving out the closed rows."""
    kernels, xp = reader.table.kernels, reader.table.kernels.xp
    varying = reader.varying()
    if not len(varying):
        return kernels.to_host(xp.flatnonzero(~closed)[:n])
    near = _near_an_end(reader, varying, closed, n)
    if near is not None:
        few = replace(reader.table, values=reader.table.values[near], y=None)
        reader, closed = reader.on(few), xp.zeros(len(near), bool)
    counts = np.diff(np.linspace(0, n, 2 * len(varying) + 1).round()).astype(int).reshape(-1, 2)
    chosen = []
    for column, ends in zip(varying, counts.tolist(), strict=True):
        if not any(ends):
            continue
        values = reader.column(column)
        for sign, count in zip((-1, 1), ends, strict=True):
            if count:
                chosen.append(highest(xp, xp.where(closed, -np.inf, sign * values), count))
                closed[chosen[-1]] = True
    rows = xp.concatenate(chosen)
    return kernels.to_host(rows if near is None else near[rows])


def _near_an_end(reader: ColumnReader, varying: list[int], closed: Array, n: int) -> Array | None:
    """Find in one pass open rows that include the n last at every end, if those are few."""
    table, xp, to_host = reader.table, reader.table.kernels.xp, reader.table.kernels.to_host
    some = spread_rows(len(table), _SAMPLED_ROWS)
    some = some[~table.on_host(closed, some)]
    expected = n * min(1, _SAMPLED_ROWS / len(table))
    depth = int(expected + 4 * expected**0.5 + 4)
    if table.features.levels or 4 * depth * len(varying) > len(some):
        return None
    sample = np.sort(table.on_host(table.values, some), axis=0)
    is_varying = np.isin(np.arange(sample.shape[1]), varying)
    low = xp.asarray(np.where(is_varying, sample[depth], -np.inf))
    high = xp.asarray(np.where(is_varying, sample[-1 - depth], np.inf))

    def of_block(rows: slice) -> tuple[Array, Array]:
        values = table.values[rows]
        is_near = xp.zeros(len(values), bool)
        is_near[xp.flatnonzero((values <= low) | (values >= high)) // len(low)] = True
        near = xp.flatnonzero(is_near & ~closed[rows])
        ends = values[near] <= low, values[near] >= high
        return near + rows.start, xp.stack([count_by_column(table.kernels, end) for end in ends])

    near, counts = zip(
        *table.kernels.map_blocks(of_block, row_blocks(table, len(low))), strict=True
    )
    return xp.concatenate(near) if to_host(sum(counts))[:, varying].min() >= n else None
