"""Estimate a model from chosen rows, in the way that their method allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from gpusub.data.draws import draw_rows, union_of
from gpusub.data.reading import read_rows
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels
from gpusub.errors import InputError
from gpusub.kernels import kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import (
    Model,
    adopt,
    copy_of,
    fit_rows,
    minimise,
    prepare,
    terms_of,
    warn_of_faults,
)
from gpusub.models.checking import (
    FitCheck,
    check_for_omitted_terms,
    compare_with_other_rows,
    correct,
    robust_estimate,
    widen_by,
)
from gpusub.models.columns import ColumnReader
from gpusub.models.objective import Objective
from gpusub.models.optimisers import Minimum

_FEWEST_CHECK_ROWS, _MOST_CHECK_ROWS = 20_000, 200_000
# Few labels give a weak test, so a fit that passes with a smaller p-value gets wider intervals.
_DOUBTFUL = 0.25

Fit = tuple[Objective, Minimum]


class Inference(Protocol):
    def fit(self, subdata: Any, model: Model, X: Any, y: Any) -> Model: ...


@dataclass(frozen=True)
class Refused:
    """The weights are no inverse probabilities."""

    reason: str

    def fit(self, subdata: Any, model: Model, X: Any, y: Any) -> Model:
        raise InputError(f"{self.reason}, so a fit on them has no valid standard errors.")


@dataclass(frozen=True)
class Weighted:
    """A probability sample. `strata` numbers the stratum of each chosen row, in ascending order."""

    strata: np.ndarray | None = None

    def fit(self, subdata: Any, model: Model, X: Any, y: Any) -> Model:
        model = copy_of(model).set_params(weight_type="sampling")
        with kernels_for(model.device).working(), serial_blas():
            chosen = _chosen_rows(subdata, model, X, y)
            weights = chosen.kernels.to_device(subdata.weights)
            fit_rows(model, prepare(model, chosen, weights), weights, strata=self.strata)
        return warn_of_faults(model)


@dataclass(frozen=True)
class Designed:
    """Rows chosen by their features. Those at the positions `pilot` were drawn uniformly."""

    pilot: np.ndarray

    def fit(self, subdata: Any, model: Model, X: Any, y: Any) -> Model:
        model, rng = copy_of(model), np.random.default_rng(0)
        with kernels_for(model.device).working(), serial_blas():
            if "labels" in subdata.details:
                reader = prepare(model, _chosen_rows(subdata, model, X, y))
                check = fit_against_pilot(model, reader, np.isin(subdata.indices, self.pilot))
            else:
                rows = _read(subdata, model, X, X, _needed(y))
                if len(rows) != subdata.n_rows:
                    raise InputError(
                        f"The rows were chosen from {subdata.n_rows:,}, but X has {len(rows):,}."
                    )
                everything = prepare(model, rows)
                some = draw_rows(len(rows), check_size(rows, len(subdata)), rng)
                table, _ = rows.including(union_of(np, subdata.indices, some))
                chosen, sample = table.rows_at(subdata.indices), table.rows_at(some)
                check = fit_against_sample(model, everything, table, chosen, sample)
        record(model, check)
        return warn_of_faults(model)


def record(model: Model, check: FitCheck) -> None:
    """Keep the outcome on the model, for `fit_check_` and its summary."""
    notes = [*model.estimate_.notes, check.describe(type(model).__name__)]
    model.fit_check_, model.estimate_ = check, replace(model.estimate_, notes=notes)


def check_size(rows: Rows, n: int) -> int:
    """A designed row can be worth ten uniform ones, so a test needs about 10 n of those."""
    return int(min(len(rows), np.clip(10 * n, _FEWEST_CHECK_ROWS, _MOST_CHECK_ROWS)))


def fit_against_sample(
    model: Model,
    everything: ColumnReader,
    table: Table,
    chosen: np.ndarray,
    sample: np.ndarray,
    start: np.ndarray | None = None,
) -> FitCheck:
    """Fit on a table's chosen rows, test on its uniform sample, and correct on `everything`."""
    others = sample[~np.isin(sample, chosen)]
    designed, rest = (everything.on(table.take(rows)) for rows in (chosen, others))

    @cache
    def fit_on_both() -> Fit:
        both = everything.on(table.take(union_of(np, chosen, sample)))
        near = None if model.has_one_optimum else model.specification_.parameters
        return minimise(model, both, None, near)

    check = FitCheck(_fit_and_test(model, designed, rest, start, fit_on_both), len(others))
    if not check.has_failed:
        return check
    check = replace(check, is_separated=model.estimate_.separation is not None)
    passes = correct(model, *fit_on_both(), everything)
    return replace(check, remedy="all rows", passes=passes)


def fit_against_pilot(
    model: Model, reader: ColumnReader, is_pilot: np.ndarray, start: np.ndarray | None = None
) -> FitCheck:
    """Where only the chosen rows have labels, test on those, with their pilot as the only remedy.

    The designed rows' fit is compared with the pilot's, and all rows are tested for omitted terms.
    """
    designed, pilot = (
        reader.on(reader.table.take(np.flatnonzero(own))) for own in (~is_pilot, is_pilot)
    )
    size, informative = model.specification_.layout.size, _informative_rows(pilot.table)
    p_values = [
        _fit_and_test(model, designed, pilot, start, partial(minimise, model, reader), False)
        if len(designed.rows) and informative >= 2 * size
        else np.nan,
        check_for_omitted_terms(model, reader),
    ]
    made = [p for p in p_values if not np.isnan(p)]
    p_value = min(1, len(made) * min(made)) if made else np.nan
    check = FitCheck(p_value, len(pilot.rows), n_labelled=len(reader.rows))
    if check.has_failed and informative > size:
        _fit_robustly(model, pilot, start)
        return replace(check, remedy="pilot")
    _fit_robustly(model, reader, start)
    if p_value < _DOUBTFUL and informative > size and model.errors == "auto":
        near = model.specification_.parameters
        widen_by(model, minimise(model, pilot, None, near)[1].point.parameters - near)
    return check


def _informative_rows(table: Table) -> int:
    """A pilot with a handful of events can neither test a fit nor take its place."""
    if not isinstance(table.target, Labels) or not len(table):
        return len(table)
    return len(table) - int(table.count_codes(table.y, len(table.target.classes)).max())


def _fit_and_test(
    model: Model,
    designed: ColumnReader,
    others: ColumnReader,
    start: np.ndarray | None,
    fit_on_both: Callable[[], Fit],
    can_correct: bool = True,
) -> float:
    objective, minimum = _fit_robustly(model, designed, start)
    if model.estimate_.separation is not None and len(others.rows):
        # There is no estimate to test. Only more rows can give one.
        return 0.0 if can_correct else np.nan
    return compare_with_other_rows(model, objective, minimum, others, fit_on_both)


def _fit_robustly(model: Model, reader: ColumnReader, start: np.ndarray | None) -> Fit:
    objective, minimum = minimise(model, reader, None, start)
    adopt(model, robust_estimate(model, objective, minimum))
    return objective, minimum


def _chosen_rows(subdata: Any, model: Model, X: Any, y: Any) -> Rows:
    labels = subdata.details["labels"] if "labels" in subdata.details else subdata.take(_needed(y))
    return _read(subdata, model, X, subdata.take(X), labels)


def _read(subdata: Any, model: Model, X: Any, some_X: Any, some_y: Any) -> Rows:
    """Read some rows of X without the selection's keys, or else by the model's formula.

    A formula's terms are fixed on all rows, so they mean what they would in a full fit.
    """
    terms = terms_of(model, X)
    rows = read_rows(some_X, some_y, model.device, model.task, None, terms)
    keys = frozenset(i for i, name in enumerate(rows.features.names) if name in subdata.keys)
    return rows.described_by(replace(rows.features, keys=keys)) if terms is None else rows


def _needed(y: Any) -> Any:
    if y is None or callable(y):
        raise InputError("A fit needs the target. Pass all of it as y.")
    return y
