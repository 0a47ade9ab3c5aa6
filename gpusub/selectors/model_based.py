"""What the methods that choose for a model share: the model, its pilot, and its final fit."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from gpusub.data.draws import draw_other_rows, draw_rows, union_of
from gpusub.data.roles import might_be_measured
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels, Task
from gpusub.errors import InputError, Setting
from gpusub.kernels import kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model, check_model, fit_rows, terms_of, warn_of_faults
from gpusub.models.columns import ColumnReader
from gpusub.models.glm import LinearModel, MultinomialLogit
from gpusub.parameters import row_count
from gpusub.printing import listed
from gpusub.results.inference import check_size, fit_against_pilot, fit_against_sample, record
from gpusub.selectors.base import Run, Selector, unclear_target

_PILOT_SHARE = 0.3
_ROWS_OF_A_MISSED_CLASS = 3


class ModelBased(Selector):
    model: Model | None = None
    pilot: int | float | None

    on_gpu = grows_selections = _asks_in_rounds = True

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.model is not None:
            check_model(self.model)

    @property
    def needs_all_labels(self) -> bool:
        return False

    def _reading_options(self, X: Any) -> tuple[Task, Any]:
        return ("auto", None) if self.model is None else (self.model.task, terms_of(self.model, X))

    def _refuse_unclear_target(self, rows: Rows, glimpse: Table) -> None:
        if might_be_measured(rows, glimpse, is_costly=True):
            raise unclear_target(
                rows,
                Setting("model", _Named("linear", "LinearModel()")),
                Setting("model", _Named("logit", "MultinomialLogit()")),
            )

    def _own_model(self, run: Run, labelled: Rows) -> Model:
        """Copy the user's model, or choose the logit for classes and else the linear model."""
        if self.model is not None:
            model = clone(self.model)
        else:
            model = MultinomialLogit() if isinstance(labelled.target, Labels) else LinearModel()
        if getattr(model, "random_state", 0) is None:
            model.set_params(random_state=int(run.rng.integers(2**31)))
        return model if self.device == "auto" else model.set_params(device=self.device)

    def _pilot_size(self, n: int) -> int:
        """Read a row count, or a fraction of n. None means the slides' 30%."""
        if self.pilot is None:
            return round(_PILOT_SHARE * n)
        with suppress(InputError):
            if (size := row_count(self.pilot, n)) < n:
                return size
        raise InputError(
            f"pilot must be a row count or a fraction of n, and n={n} must exceed it, since n "
            f"includes the pilot. It was {self.pilot!r}."
        )

    def _uniform_order(self, run: Run, sample: Table) -> np.ndarray:
        """Draw rows in turn: for the pilot, or up to n if labels on demand may need more of them.

        The draw ignores the included rows, and a larger one begins with the smaller. So a selection
        that is resumed or grown with the same seed finds its pilot again.
        """
        size = self._pilot_size(run.n) if run.labeller is None else run.n
        stream, drawn = np.random.default_rng(run.rng.integers(2**63)), np.zeros(0, np.int64)
        while len(drawn) < size:
            drawn = np.append(drawn, stream.integers(len(sample), size=max(size, 1000)))
            drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return drawn[:size]

    def _draw_pilot(
        self, run: Run, table: Table, included: np.ndarray, order: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to start from, and those of them that were drawn uniformly."""
        size, earlier = self._pilot_size(run.n), table.rows_at(run.included_at_random)
        # Costly labels can be tested only against a pilot, so rows of unknown origin are none.
        have = len(included) if run.labeller is None else len(earlier)
        new = order[:size][~np.isin(order[:size], included)]
        taken = union_of(np, included, new[: max(0, min(size - have, run.n - len(included)))])
        return taken, union_of(np, earlier, uniform_part(order, taken))

    def _with_every_class(self, run: Run, table: Table, taken: np.ndarray) -> np.ndarray:
        """Add a few rows of each class that the pilot missed, as a twentieth of n allows."""
        if not isinstance(table.target, Labels):
            return taken
        seen = np.bincount(table.on_host(table.y, taken), minlength=len(table.target.classes))
        missed = np.flatnonzero(seen == 0)
        room = max(0, min(run.n - len(taken) - 1, max(run.n // 20, 5)))
        each = np.clip(room // max(1, len(missed)), 1, _ROWS_OF_A_MISSED_CLASS)
        for code in missed[np.argsort(-table.target.counts[missed], kind="stable")][:room].tolist():
            members = table.kernels.xp.flatnonzero(table.y == code)
            some = draw_rows(len(members), min(each, len(members)), run.rng)
            taken = union_of(np, taken, table.on_host(members, some))
        return taken

    def _first_labels(self, run: Run, table: Table, taken: np.ndarray) -> tuple[np.ndarray, Table]:
        """Label the pilot on demand, and draw on uniformly while it shows one class only."""
        assert run.labeller is not None
        while True:
            task = "auto" if self.model is None else self.model.task
            labelled = run.labeller.labelled(table.take(taken), task) if len(taken) else table
            target = labelled.target
            if len(taken) == run.n or (
                target and not (isinstance(target, Labels) and len(target.classes) < 2)
            ):
                break
            count = min(run.n - len(taken), max(1, run.n // 10))
            taken = union_of(np, taken, draw_other_rows(len(table), count, taken, run.rng))
        if task == "auto":
            self._refuse_unclear_target(labelled, labelled)
        return taken, labelled

    def _final_model(
        self,
        run: Run,
        model: Model,
        everything: ColumnReader,
        table: Table,
        n_uniform: int,
        taken: np.ndarray,
        pilot: np.ndarray,
        start: np.ndarray | None,
        checks: bool,
    ) -> tuple[dict[str, Any], list[str]]:
        """Return the details and notes of a prepared model's fit on the rows `taken` of the table.

        The first `n_uniform` rows of the table are a uniform sample of `everything`.
        """
        name, model = type(model).__name__, copy(model)
        redundant = model.specification_.layout.basis.redundant_names
        notes = [f"Redundant given the earlier columns: {listed(redundant)}."] * bool(redundant)
        if run.labeller is None and run.rows.target is None:
            return {"model": partial(_refuse_model)}, notes

        def chosen_on_host() -> Table:
            chosen = table.take(taken, kernels_for("cpu"))
            return chosen if run.labeller is None else run.labeller.labelled(chosen, model.task)

        if not checks:
            picklable = replace(chosen_on_host(), kernels=None)  # type: ignore[arg-type]
            fit = partial(_fit_later, model, everything.sources, everything.codes, picklable, start)
            return {"model": fit}, [*notes, f"The fit of the {name} was not tested."]
        labelled = None if run.labeller is None else everything.on(chosen_on_host())
        with run.stages.run("check fit"):
            if labelled is None:
                sample = draw_rows(n_uniform, min(n_uniform, check_size(run.rows, run.n)), run.rng)
                check = fit_against_sample(model, everything, table, taken, sample, start)
            else:
                check = fit_against_pilot(model, labelled, np.isin(taken, pilot), start)
        record(model, check)
        details = {"model": partial(warn_of_faults, model), "fit_check": check}
        return details, [*notes, check.describe(name)]


def uniform_part(order: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Past its first gap, a row of the uniform order was taken only because it was designed."""
    return order[np.logical_and.accumulate(np.isin(order, taken))]


class _Named(str):
    """A model as the command names it, whose repr is how Python makes it."""

    def __new__(cls, word: str, call: str = "") -> "_Named":
        named = super().__new__(cls, word)
        vars(named)["call"] = call
        return named

    def __repr__(self) -> str:
        return vars(self)["call"]


@serial_blas()
def _fit_later(
    model: Model, sources: np.ndarray, codes: np.ndarray, chosen: Table, start: Any
) -> Model:
    on_host = replace(chosen, kernels=kernels_for("cpu"))
    with (kernels := kernels_for(model.device)).working():
        fit_rows(
            model,
            ColumnReader(on_host.take(np.arange(len(on_host)), kernels), sources, codes),
            None,
            start,
        )
    return warn_of_faults(model)


def _refuse_model() -> None:
    raise InputError("There is no model, since no y was given to fit it to.")
