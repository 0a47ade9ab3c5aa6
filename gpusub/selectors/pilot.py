"""The uniform pilot sample, and the fit on it, that model-based methods start from."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gpusub.data.targets import Labels
from gpusub.errors import InputError
from gpusub.models.base import Model
from gpusub.models.columns import ColumnReader
from gpusub.models.logit import MultinomialLogit
from gpusub.parameters import row_count
from gpusub.sampling.draws import draw_rows
from gpusub.selectors.base import Run

_PILOT_SHARE = 0.3
_ROWS_OF_A_MISSED_CLASS = 3
# A small pilot is often separated. A nearly free fit would then be sure of every row, and see
# information in none.
_LEAST_LOGIT_RIDGE = 0.05


def pilot_size(pilot: Any, n: int) -> int:
    """Read a row count, or a fraction of n. None means the slides' 30%."""
    if pilot is None:
        return round(_PILOT_SHARE * n)
    with suppress(InputError):
        if (size := row_count(pilot, n)) < n:
            return size
    raise InputError(
        f"pilot must be a row count or a fraction of n, and n={n} must exceed it, since n includes "
        f"the pilot. It was {pilot!r}."
    )


def draw_pilot(run: Run, size: int, *, every_class: bool) -> np.ndarray:
    """Draw uniformly. With `every_class`, add a few rows of each class missed, as n allows."""
    table, labels = run.table, run.table.target
    rows = draw_rows(len(table), size, run.rng)
    if not (every_class and isinstance(labels, Labels)):
        return rows
    seen = np.bincount(table.on_host(labels.values, rows), minlength=len(labels.classes))
    missed, room = np.flatnonzero(seen == 0), run.n - size - 1
    each = np.clip(room // (4 * max(1, len(missed))), 1, _ROWS_OF_A_MISSED_CLASS)
    for code in missed[:room].tolist():
        members = table.kernels.xp.flatnonzero(labels.values == code)
        some = run.rng.choice(len(members), min(each, len(members)), replace=False)
        rows = np.union1d(rows, table.on_host(members, some))
    return rows


def fit_on_rows(
    model: Model, reader: ColumnReader, rows: np.ndarray, start: np.ndarray | None = None
) -> None:
    """Fit a model, which was prepared on the whole table, as a guide to further rows."""
    if isinstance(model, MultinomialLogit):
        model.set_params(ridge=max(model.ridge, _LEAST_LOGIT_RIDGE))
    # With n = 1 there is no pilot, and one row of no weight leaves the fit to the ridge.
    weights = None if len(rows) else reader.table.kernels.xp.full(1, 1e-9)
    some = reader.table.subset(rows if len(rows) else np.zeros(1, np.int64))
    model.table_fit(replace(reader, table=some), weights, start)
