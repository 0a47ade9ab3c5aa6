"""Find out, by a trial fit, in what form the user's estimator takes the rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpusub.data.containers import take_rows
from gpusub.data.coordinates import coordinates_of, points_of
from gpusub.data.levels import LevelOrder
from gpusub.data.table import Table
from gpusub.errors import InputError
from gpusub.guidance.students import EstimatorStudent
from gpusub.sampling.draws import draw_rows


def enrolled(
    estimator: Any,
    X: Any,
    everything: Table,
    candidates: Table,
    levels: LevelOrder,
    n: int,
    rng: np.random.Generator,
) -> tuple[EstimatorStudent, list[str]]:
    """Return a student on the caller's own rows or else on numbers, with a note in that case."""
    positions = candidates.positions_of(np.arange(len(candidates)))
    own = take_rows(X, positions, len(everything), everything.lengths)
    trial, errors = _trial_rows(candidates, n, rng), list[Exception]()
    for inputs in (
        lambda rows: take_rows(own, rows, len(candidates)),
        _standardised(candidates, levels),
    ):
        student = EstimatorStudent(candidates, estimator, inputs, [])
        try:
            student.fitted(trial, rng)
        except (ValueError, TypeError) as error:
            errors.append(error)
        else:
            return student, [
                "The estimator refused X as it is, and got standardised numbers."
            ] * len(errors)
    raise InputError(
        f"The estimator cannot be fitted on {len(trial):,} rows of X: {errors[0]}"
    ) from errors[0]


def _trial_rows(table: Table, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw n rows. Add one of each class, and one with a missing value if there is any."""
    xp, to_host = table.kernels.xp, table.kernels.to_host
    incomplete = int(xp.isfinite(table.values).all(axis=1).argmin())
    firsts = np.unique(to_host(table.labels.values), return_index=True)[1]
    return np.union1d(draw_rows(len(table), n, rng), [incomplete, *firsts])


def _standardised(table: Table, levels: LevelOrder) -> Callable[[np.ndarray], np.ndarray]:
    """Give rows as twinning's coordinates, which are finite and near unit size."""
    features, kernels = replace(table, target=None), table.kernels
    coordinates = coordinates_of(features, levels)
    return lambda rows: kernels.to_host(
        points_of(features, coordinates, kernels.xp.asarray(rows), np.float64)
    )
