"""Information-based optimal subdata selection (Wang, Yang and Stufken, 2019)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from gpusub.data.table import spread_rows
from gpusub.data.targets import Labels, TargetKind
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.kernels.blas import serial_blas
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.logit import MultinomialLogit
from gpusub.models.passes import row_blocks
from gpusub.parameters import number_within, one_of
from gpusub.results.subdata import Choice
from gpusub.sampling.extremes import highest
from gpusub.selectors.base import Run, Selector
from gpusub.selectors.pilot import draw_pilot, fit_on_rows, pilot_size

_SAMPLED_ROWS = 16_384


class IBOSS(Selector):
    """Take the smallest and the largest rows of each feature in turn. It defines no weights.

    The logistic form (Cheng, Wang and Yang, 2020) first fits a pilot, and looks only at rows whose
    log odds are near the D-optimal +c or -c, where c tanh(c / 2) = 2 / (number of parameters).

    Parameters
    ----------
    n : a row count, or a fraction of the rows. It includes any pilot.
    kind : "linear", which serves clusterwise regression too, or "logistic". "auto" is logistic
        for a y of two classes.
    pilot : the logistic pilot's rows, as a count or a fraction of n. None means 30%.
    window : how far the log odds may be from +c or -c. It widens if it holds too few rows.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        *,
        kind: str = "auto",
        pilot: int | float | None = None,
        window: float = 0.5,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.kind = kind
        self.pilot = pilot
        self.window = window
        self.random_state = random_state
        self.device = device

    def check_parameters(self) -> None:
        one_of("kind", self.kind, ("auto", "linear", "logistic"))
        number_within("window", self.window, 0, np.inf)

    def target_kind(self) -> TargetKind:
        return "classes" if self.kind == "logistic" else "either"

    @serial_blas()
    def _choose(self, run: Run) -> Choice:
        table, xp = run.table, run.table.kernels.xp
        is_binary = isinstance(table.target, Labels) and len(table.target.classes) == 2
        if self.kind == "logistic" and not is_binary:
            raise InputError("kind='logistic' needs exactly two classes. Use kind='linear'.")
        if self.kind == "linear" or not is_binary:
            with run.stages.run("extremes", table.kernels.array_library):
                reader = ModelColumns.of(table).reader(table)
                rows = _extremes(reader, xp.zeros(len(table), bool), run.n)
            return Choice(rows, None, ["The choice assumes a linear model."])

        with run.stages.run("fit"):
            model = MultinomialLogit()
            reader = model.table_prepare(table)
            pilot = draw_pilot(run, pilot_size(self.pilot, run.n), every_class=True)
            fit_on_rows(model, reader, pilot)
        with run.stages.run("extremes", table.kernels.array_library):
            best = brentq(lambda c: c * np.tanh(c / 2) - 2 / model.layout_.size, 0, 10)
            nearness = -xp.abs(xp.abs(model.table_map(reader, lambda odds: odds)[0]) - best)
            nearness[xp.asarray(pilot)] = -np.inf
            closed = ~(nearness > -min(self.window, 1e300))
            closed[highest(xp, nearness, run.n - len(pilot))] = False
            rows = _extremes(reader, closed, run.n - len(pilot))
        notes = [f"The choice assumes a logistic model, fitted on a pilot of {len(pilot):,} rows."]
        return Choice(np.concatenate([pilot, rows]), None, notes)


def _extremes(reader: ColumnReader, closed: Array, n: int) -> np.ndarray:
    """Share n among the two ends of each column that varies, leaving out the closed rows."""
    kernels, xp = reader.table.kernels, reader.table.kernels.xp
    varying = reader.varying()
    if not len(varying):
        return kernels.to_host(xp.flatnonzero(~closed)[:n])
    near = _near_an_end(reader, varying, closed, n)
    if near is not None:
        reader, closed = replace(reader, table=reader.table.subset(near)), xp.zeros(len(near), bool)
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
    rows = kernels.to_host(xp.concatenate(chosen))
    return rows if near is None else near[rows]


def _near_an_end(
    reader: ColumnReader, varying: list[int], closed: Array, n: int
) -> np.ndarray | None:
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

    def of_block(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        values = table.values[rows]
        is_near = xp.zeros(len(values), bool)
        is_near[xp.flatnonzero((values <= low) | (values >= high)) // len(low)] = True
        near = xp.flatnonzero(is_near & ~closed[rows])
        counts = xp.stack([(values[near] <= low).sum(axis=0), (values[near] >= high).sum(axis=0)])
        return to_host(near) + rows.start, to_host(counts)

    near, counts = zip(
        *table.kernels.map_blocks(of_block, row_blocks(table, len(low))), strict=True
    )
    return np.concatenate(near) if np.sum(counts, axis=0)[:, varying].min() >= n else None
