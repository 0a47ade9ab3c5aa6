"""Group Exchange (Yang): fit a pilot, solve the bounded design, round it, and fit again.

The slides' own algorithm is in `design/exchange.py` (solver="yang"), and the default solver is in
`design/projected_gradient.py`. The rounding is in `design/rounding.py`.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpusub.data.draws import spread_rows, union_of
from gpusub.data.table import Rows, Table
from gpusub.design.bounded import Solution
from gpusub.design.candidates import Candidates
from gpusub.design.criteria import power_of
from gpusub.design.problem import SOLVERS, TOLERANCE, criterion_for
from gpusub.design.rounding import Rounded, round_to_rows
from gpusub.errors import InputError
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model, fitted_as_guide, prepare
from gpusub.models.checking import LEVEL, check_for_omitted_terms
from gpusub.models.columns import ColumnReader
from gpusub.parameters import number_within, one_of, whole_number
from gpusub.results.inference import Designed
from gpusub.results.pictures import ScoresPicture
from gpusub.results.subdata import Choice
from gpusub.sampling.thinning import SPARE_ROWS, with_every_class
from gpusub.selectors.base import Run
from gpusub.selectors.model_based import ModelBased, uniform_part

FEWEST_CANDIDATES = 100_000
_PLOTTED_SCORES = 20_000


@dataclass(frozen=True)
class Rounds:
    """The rows of the pilot and of each round, and the model that guided the last."""

    rows: list[np.ndarray]
    design_model: Model

    @property
    def ridge_information(self) -> np.ndarray:
        """The ridge's part of the last round's prior, about `design_model.parameters_`."""
        own = self.design_model.specification_
        return own.layout.public_information(own.prior)


class GroupExchange(ModelBased):
    """Choose the rows that tell the most about a model's parameters, with a certificate.

    A uniform pilot is fitted. Each round then solves the bounded design at the fitted parameters,
    given the rows so far, and rounds it to whole rows. The choice defines no weights.

    The result's `model` is fitted on the chosen rows and tested on others, and `fit_check` has the
    outcome. Where the model does not fit, it is corrected to what all rows would give. `efficiency`
    is a certified lower bound for the last round's rows, given those before, at that round's
    parameters. `rounds` has each round's `rows`, and the last one's `design_model` and
    `ridge_information`. With labels on demand, a model that fails between rounds gets uniform rows
    from then on, and `efficiency` is None.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`. n includes the pilot.
    model : LinearModel, MultinomialLogit, GLM or MixtureOfExperts, optional
        None means the logit for class labels, and otherwise the linear model, which needs no y.
    pilot : int or float, optional
        The pilot's rows, as a count or a fraction of n. None means 30%.
    criterion : {"D", "A", "I"} or float
        "I" is for prediction, and a number is the power p >= 0 of Phi_p.
    combinations : array, optional
        The linear combinations of `model.parameters_` that matter. None means all.
    rounds : int
        How many times to choose rows, with a new fit before each.
    solver : {"gradient", "yang"}
        Projected gradient, or Yang's exchange as on the slides, which needs about n passes.
    tolerance : float
        The solver stops at this equivalence-theorem gap.
    check_fit : bool
        False leaves `model` as the plain fit on the chosen rows, made on first use.
    keep_keys : bool
        Count a column that only identifies rows as a feature.

    References
    ----------
    Yang. Optimal Subdata Selection for Large-Scale Multi-Class Logistic Regression (slides).

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.twonorm(5000, 2, random_state=0)
    >>> sub = gpusub.GroupExchange(300, random_state=0).select(X, y)
    >>> sub.efficiency > 0.99, sub.model.coef_.shape
    (True, (1, 2))
    """

    on_dask = True

    def __init__(
        self,
        n: int | float,
        *,
        model: Model | None = None,
        pilot: int | float | None = None,
        criterion: str | float = "D",
        combinations: Any = None,
        rounds: int = 2,
        solver: str = "gradient",
        tolerance: float = TOLERANCE,
        check_fit: bool = True,
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.model = model
        self.pilot = pilot
        self.criterion = criterion
        self.combinations = combinations
        self.rounds = rounds
        self.solver = solver
        self.tolerance = tolerance
        self.check_fit = check_fit
        self.keep_keys = keep_keys

    @serial_blas()
    def choose(self, run: Run) -> Choice:
        with run.stages.run("encode"):
            wanted = with_every_class(run.rows, max(FEWEST_CANDIDATES, 3 * run.n), SPARE_ROWS)
            sample = run.rows.sample(wanted, run.rng)
            table, taken = run.with_included(sample)

        # The pilot, which a design needs if the information depends on the parameters.
        labelled: Rows = run.rows
        pilot = order = taken[:0]
        if run.labeller is not None:
            order = self._uniform_order(run, sample)
            taken, pilot = self._draw_pilot(run, table, taken, order)
            taken, labelled = self._first_labels(run, table, taken)
        model = guide = self._own_model(run, labelled)
        if run.labeller is None and model.needs_pilot:
            taken, pilot = self._draw_pilot(run, table, taken, self._uniform_order(run, sample))
            taken = self._with_every_class(run, table, taken)
        with run.stages.run("encode"):
            # A design scores all rows, and so finds any missing value that the sample lacks.
            part = sample if model.needs_pilot and len(taken) < run.n else run.rows
            candidates = Candidates(_prepared(model, part, run.rows, labelled), table)

        rounds, rounded, picture, start, remarks = [taken], None, None, None, []
        for size in self._round_sizes(run.n, len(taken), model):
            if self._should_stop_designing(run, model, candidates, taken):
                rounds.append(order[~np.isin(order, taken)][: run.n - len(taken)])
                taken, rounded, picture, start = union_of(np, taken, rounds[-1]), None, None, None
                pilot = union_of(np, pilot, uniform_part(order, taken))
                remarks = [f"After a failed test, the last {len(rounds[-1]):,} rows are uniform."]
                break
            if model.needs_pilot:
                with run.stages.run("fit"):
                    some, start = self._labelled(run, model, candidates, taken, start)
                    guide = fitted_as_guide(model, candidates.reader.on(some), start, shrinks=True)
                    start = guide.specification_.parameters
            with run.stages.run("design") as report:
                rounded, picture = self._design(
                    run, guide, candidates, taken, size, len(sample), report
                )
            rounds.append(rounded.rows)
            taken = union_of(np, taken, rounded.rows)

        if run.labeller is not None:
            _, start = self._labelled(run, model, candidates, taken, start)
        table = candidates.reader.table
        details, notes = self._final_model(
            run,
            model,
            candidates.everything,
            table,
            len(sample),
            taken,
            pilot,
            start,
            self.check_fit,
        )
        details["rounds"] = Rounds([np.sort(table.positions_of(rows)) for rows in rounds], guide)
        if rounded is not None:
            details["efficiency"], remarks = rounded.efficiency, self._notes(guide, rounds, rounded)
        inference = Designed(table.positions_of(pilot))
        return Choice(taken, None, remarks + notes, details, inference, table, picture)

    def _should_stop_designing(
        self, run: Run, model: Model, candidates: Candidates, taken: np.ndarray
    ) -> bool:
        """Costly labels of designed rows would go unused, once the model is seen to be wrong."""
        if run.labeller is None or not self.check_fit:
            return False
        some, _ = self._labelled(run, model, candidates, taken, None)
        # This is the share of the level that the test has in the final check.
        return check_for_omitted_terms(model, candidates.reader.on(some)) < LEVEL / 2

    def _round_sizes(self, n: int, taken: int, model: Model) -> list[int]:
        """Share the rows after the pilot among the rounds, leaving out those that are done."""
        ends = (
            np.linspace(self._pilot_size(n), n, self.rounds + 1)[1:].round()
            if model.needs_pilot
            else np.array([n])
        )
        return np.diff(np.unique(ends[ends > taken]), prepend=taken).astype(int).tolist()

    def _labelled(
        self,
        run: Run,
        model: Model,
        candidates: Candidates,
        taken: np.ndarray,
        start: np.ndarray | None,
    ) -> tuple[Table, np.ndarray | None]:
        """Return the rows taken with their labels, and the start unless a class is new."""
        some = candidates.reader.table.take(taken)
        if run.labeller is None:
            return some, start
        some = run.labeller.labelled(some, model.task)
        if model.task == "classification" and len(some.labels.classes) != len(model.classes_):
            prepare(model, run.rows, like=some)
            return some, None
        return some, start

    def _design(
        self,
        run: Run,
        guide: Model,
        candidates: Candidates,
        taken: np.ndarray,
        size: int,
        n_uniform: int,
        report: Any,
    ) -> tuple[Rounded, ScoresPicture]:
        """Solve the bounded approximate design for `size` more rows, and round it."""
        model = guide.specification_
        criterion = criterion_for(model, candidates.everything, self.criterion, self.combinations)
        solver = partial(SOLVERS[self.solver], rng=run.rng, report=report)
        is_last = len(taken) + size == run.n
        problem, solution = candidates.solve(
            model, criterion, taken, size, solver, self.tolerance, is_last
        )
        rounded = round_to_rows(problem, solution, self.tolerance, run.rng)
        return rounded, _picture(
            run, candidates.reader.table, solution, n_uniform, taken, rounded.rows
        )

    def _notes(self, guide: Model, rounds: list[np.ndarray], last: Rounded) -> list[str]:
        sizes, own = " + ".join(f"{len(rows):,}" for rows in rounds[1:]), guide.specification_
        notes = [
            f"{len(rounds[0]):,} rows to start from, then {sizes} by design."
            if len(rounds[0])
            else "No pilot was needed.",
            f"Certified efficiency of the last round (criterion {self.criterion}): at least "
            f"{np.floor(last.efficiency * 1e5) / 1e5:.5f}.",
        ]
        if last.efficiency == 0:
            notes.append(f"These rows cannot estimate all {own.layout.size} parameters. Raise n.")
        elif own.prior.any() and np.linalg.eigvalsh(last.matrix - 2 * own.prior)[0] < 0:
            notes.append(
                "Some parameters are fixed more by the ridge than by these rows (classes are "
                "separated or rare, or an expert is idle), so the certificate says little "
                "about them."
            )
        if not getattr(guide, "converged_", True):
            notes.append("The fit that guided the last round did not converge.")
        return notes

    def check_parameters(self) -> None:
        super().check_parameters()
        power_of(self.criterion)
        whole_number("rounds", self.rounds)
        one_of("solver", self.solver, SOLVERS)
        one_of("check_fit", self.check_fit, (True, False))
        number_within("tolerance", self.tolerance, 1e-12, 1)

    @property
    def needs_target(self) -> bool:
        return self.model is not None and self.model.needs_pilot


def _prepared(model: Model, part: Rows, everything: Rows, labelled: Rows) -> ColumnReader:
    """Scale the model's columns on a part of the rows, which saves two passes over Dask's.

    A column that is redundant there, such as a rare dummy, has to be measured on all rows.
    """
    if len(part) < len(everything):
        with suppress(InputError):  # all rows decide what is refused
            reader = prepare(model, part, like=labelled)
            if not model.specification_.layout.basis.redundant_names:
                return reader.on(everything)
    return prepare(model, everything, like=labelled)


def _picture(
    run: Run, table: Table, solution: Solution, n_uniform: int, before: np.ndarray, new: np.ndarray
) -> ScoresPicture:
    some = spread_rows(n_uniform, _PLOTTED_SCORES)
    left_out, chosen = (
        some[~np.isin(some, np.concatenate([before, new]))],
        new[spread_rows(len(new), _PLOTTED_SCORES)],
    )
    scores = np.split(
        table.on_host(solution.scan.scores, np.concatenate([left_out, chosen])), [len(left_out)]
    )
    return ScoresPicture(
        scores[0], len(run.rows) - run.n, scores[1], len(new), solution.scan.threshold
    )
