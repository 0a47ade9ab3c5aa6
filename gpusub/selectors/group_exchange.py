"""Group Exchange (Yang): the rows that a model's optimal design asks for."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from gpusub.data.table import spread_rows
from gpusub.data.targets import Labels, TargetKind
from gpusub.design.candidates import Candidates
from gpusub.design.criteria import power_of
from gpusub.design.problem import TOLERANCE, check_model, criterion_for
from gpusub.design.rounding import round_to_rows
from gpusub.design.task import Solution, Task
from gpusub.kernels import kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model
from gpusub.models.linear import LinearModel
from gpusub.models.logit import MultinomialLogit
from gpusub.parameters import number_within, whole_number
from gpusub.results.pictures import ScoresPicture
from gpusub.results.rounds import Rounds
from gpusub.results.subdata import Choice
from gpusub.selectors.base import Run, Selector
from gpusub.selectors.pilot import draw_pilot, fit_on_rows, pilot_size

_PLOTTED_SCORES = 20_000


class GroupExchange(Selector):
    """Choose the rows that tell the most about a model's parameters, with a certificate.

    A uniform pilot is fitted. Each round then solves the bounded design at the fitted parameters,
    given the rows so far, and rounds it to whole rows. The choice assumes that the model is right,
    and defines no weights.

    Parameters
    ----------
    n : a row count, or a fraction of the rows. It includes the pilot.
    model : a `LinearModel` (which needs no pilot and no y), `MultinomialLogit` or
        `MixtureOfExperts`. None means the logit for class labels, and otherwise the linear model.
    pilot : the pilot's rows, as a count or a fraction of n. None means 30%.
    criterion : "D", "A", "I" (prediction), or the power p >= 0 of Phi_p.
    combinations : the linear combinations of `model.parameters_` that matter. None means all.
    rounds : how many times to choose rows, with a new fit before each.
    tolerance : the solver stops at this equivalence-theorem gap.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        *,
        model: Model | None = None,
        pilot: int | float | None = None,
        criterion: str | float = "D",
        combinations: Any = None,
        rounds: int = 2,
        tolerance: float = TOLERANCE,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.model = model
        self.pilot = pilot
        self.criterion = criterion
        self.combinations = combinations
        self.rounds = rounds
        self.tolerance = tolerance
        self.random_state = random_state
        self.device = device

    def check_parameters(self) -> None:
        if self.model is not None:
            check_model(self.model)
        power_of(self.criterion)
        whole_number("rounds", self.rounds)
        number_within("tolerance", self.tolerance, 1e-12, 1)

    def target_kind(self) -> TargetKind:
        return "either" if self.model is None else self.model.target_kind()

    def needs_target(self) -> bool:
        return self.model is not None and not isinstance(self.model, LinearModel)

    def scales_out(self) -> bool:
        return True

    @serial_blas()
    def _choose(self, run: Run) -> Choice:
        with run.stages.run("encode"):
            model = self._own_model(run)
            candidates = Candidates(model.table_prepare(run.table), run.n, run.rng)
        prepared = copy(model)
        has_pilot = not isinstance(model, LinearModel)
        pilot = np.zeros(0, np.int64)
        if has_pilot:
            on_sample = replace(run, table=candidates.reader.table)
            pilot = draw_pilot(on_sample, pilot_size(self.pilot, run.n), every_class=True)
        rounds, taken = [pilot], pilot
        sizes = np.diff(
            np.linspace(len(pilot), run.n, 1 + (self.rounds if has_pilot else 1)).round()
        )

        for size in sizes[sizes > 0]:
            if has_pilot:
                with run.stages.run("fit"):
                    start = model.internal_ if len(rounds) > 1 else None
                    fit_on_rows(model, candidates.reader, taken, start)
            with run.stages.run("design") as report:
                criterion = criterion_for(
                    model, candidates.everything, self.criterion, self.combinations
                )
                task, solution = candidates.solve(
                    model, criterion, taken, int(size), self.tolerance, run.rng, report
                )
                rounded = round_to_rows(task, solution, self.tolerance, run.rng)
            rounds.append(rounded.rows)
            taken = np.union1d(taken, rounded.rows)

        notes = self._notes(model, rounds, rounded.efficiency)
        if has_pilot:
            last = task.information.of_rows(rounded.rows).total(np.ones(len(rounded.rows)))
            if _ridge_dominates(model, task.prior + last):
                notes.append(_RIDGE_NOTE)
        table = candidates.reader.table
        on_host = table.subset(taken, kernels_for("cpu"))
        positions = [np.sort(table.positions_of(rows)) for rows in rounds]
        return Choice(
            taken,
            None,
            notes,
            table,
            picture=_picture(task, solution, candidates, taken, rounded.rows),
            efficiency=rounded.efficiency,
            rounds=Rounds(positions, model, prepared, on_host.features, on_host.target),
        )

    def _own_model(self, run: Run) -> Model:
        if self.model is not None:
            model = clone(self.model)
        else:
            model = MultinomialLogit() if isinstance(run.table.target, Labels) else LinearModel()
        if getattr(model, "random_state", 0) is None:
            model.set_params(random_state=int(run.rng.integers(2**31)))
        return model if self.device == "auto" else model.set_params(device=self.device)

    def _notes(self, model: Model, rounds: list[np.ndarray], efficiency: float) -> list[str]:
        sizes = " + ".join(f"{len(rows):,}" for rows in rounds[1:])
        notes = [
            f"A pilot of {len(rounds[0]):,} rows, then {sizes} by design."
            if len(rounds[0])
            else "No pilot was needed.",
            f"Certified efficiency of the last round (criterion {self.criterion}): at least "
            f"{np.floor(efficiency * 1e5) / 1e5:.5f}.",
            f"The choice assumes that the {type(model).__name__} is right. If it is not, a uniform "
            "sample may fit better.",
        ]
        if efficiency == 0:
            notes.append(
                f"These rows cannot estimate all {model.layout_.size} parameters. Raise n."
            )
        if not getattr(model, "converged_", True):
            notes.append("The fit that guided the last round did not converge.")
        return notes


_RIDGE_NOTE = (
    "Some parameters are fixed more by the ridge than by these rows (classes are separated or "
    "rare, or an expert is idle), so the certificate says little about them."
)


def _ridge_dominates(model: Model, information: np.ndarray) -> bool:
    shares = np.linalg.eigvals(np.linalg.lstsq(information, model.prior_)[0])
    return bool(shares.real.max() > 0.5)


def _picture(
    task: Task, solution: Solution, candidates: Candidates, taken: np.ndarray, last: np.ndarray
) -> ScoresPicture:
    n_rows = len(candidates.everything.table)
    left_out = np.setdiff1d(spread_rows(candidates.n_uniform, _PLOTTED_SCORES), taken)
    chosen = last[spread_rows(len(last), _PLOTTED_SCORES)]
    scores = [task.at_rows(solution.scores, rows) for rows in (left_out, chosen)]
    return ScoresPicture(scores[0], n_rows - len(taken), scores[1], len(last), solution.threshold)
