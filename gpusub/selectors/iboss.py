"""Information-based optimal subdata selection (Wang, Yang and Stufken, 2019)."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from gpusub.data.targets import Labels, TargetKind
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.kernels.blas import serial_blas
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.logit import MultinomialLogit
from gpusub.parameters import number_within, one_of
from gpusub.results.subdata import Choice
from gpusub.sampling.extremes import highest
from gpusub.selectors.base import Run, Selector
from gpusub.selectors.pilot import draw_pilot, fit_on_rows, pilot_size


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
    return kernels.to_host(xp.concatenate(chosen))
