"""Find out, by a trial fit, in what form the user's estimator takes the rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from gpusub.data.reading import take_rows
from gpusub.data.coordinates import coordinates_of, points_of
from gpusub.data.draws import draw_rows, union_of
from gpusub.data.features import is_frame
from gpusub.data.levels import LevelOrder
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels
from gpusub.errors import InputError
from gpusub.guidance.students import EstimatorStudent


def student_of(
    estimator: Any,
    X: Any,
    everything: Rows,
    candidates: Table,
    levels: LevelOrder,
    n: int,
    rng: np.random.Generator,
) -> tuple[EstimatorStudent, list[str]]:
    """Return a student on the caller's own rows or else on numbers, with a note in that case."""
    own = X
    if candidates.positions is not None:
        order = np.argsort(candidates.positions)
        own = take_rows(X, candidates.positions[order], len(everything), everything.lengths)
        own = take_rows(own, np.argsort(order), len(order)) if (np.diff(order) < 0).any() else own

    def given(rows: np.ndarray) -> Any:
        return take_rows(own, rows, len(candidates))

    keys = sorted(candidates.features.keys)
    forms = [lambda rows: _without(given(rows), keys)] * bool(keys) + [
        given,
        _standardised(candidates, levels),
    ]
    trial, errors = _trial_rows(candidates, n, rng), list[Exception]()
    for inputs in forms:
        student = EstimatorStudent(candidates, estimator, inputs)
        try:
            student.fitted(trial, rng)
        except (ValueError, TypeError) as error:
            errors.append(error)
        else:
            return student, ["The estimator refused X as it is, and got standardised numbers."] * (
                inputs is forms[-1]
            )
    raise InputError(
        f"The estimator cannot be fitted on {len(trial):,} rows of X: {errors[0]}"
    ) from errors[0]


def _without(X: Any, keys: list[int]) -> Any:
    if not is_frame(X):
        return np.delete(X, keys, axis=1)
    frame = nw.from_native(X)
    return frame.drop([frame.columns[key] for key in keys]).to_native()


def _trial_rows(table: Table, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw n rows. Add one of each class, and one with a missing value if there is any."""
    xp = table.kernels.xp
    rows = union_of(
        np,
        draw_rows(len(table), n, rng),
        np.array([int(xp.isfinite(table.values).all(axis=1).argmin())]),
    )
    if not isinstance(table.target, Labels):
        return rows
    missed = np.bincount(table.on_host(table.y, rows), minlength=len(table.target.classes)) == 0
    firsts = [int((table.y == code).argmax()) for code in np.flatnonzero(missed).tolist()]
    return union_of(np, rows, np.array(firsts, np.int64))


def _standardised(table: Table, levels: LevelOrder) -> Callable[[np.ndarray], np.ndarray]:
    """Give rows as twinning's coordinates, which are finite and near unit size."""
    features, kernels = replace(table, target=None), table.kernels
    coordinates = coordinates_of(features, levels)
    return lambda rows: kernels.to_host(
        points_of(features, coordinates, kernels.xp.asarray(rows), np.float64)
    )
