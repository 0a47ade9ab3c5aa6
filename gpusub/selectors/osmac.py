"""Optimal subsampling for softmax regression (Yao and Wang, 2019)."""

from typing import Any

import numpy as np

from gpusub.data.targets import TargetKind
from gpusub.kernels import Array
from gpusub.kernels.blas import serial_blas
from gpusub.models.columns import ColumnReader
from gpusub.models.information import TableInformation
from gpusub.models.logit import MultinomialLogit
from gpusub.models.optimisers import solve_positive
from gpusub.models.packed import outer
from gpusub.parameters import one_of
from gpusub.results.subdata import Choice
from gpusub.sampling.proportional import draw_systematically, inclusion_probabilities
from gpusub.selectors.base import Run, Selector
from gpusub.selectors.pilot import draw_pilot, fit_on_rows, pilot_size


class OSMAC(Selector):
    """Draw rows with probabilities that grow with their residuals under a pilot logit.

    With s the one-hot label less the fitted probabilities, "optA" scores a row by
    |M^-1 (s (x) x)| and "optL" by |s| |x|. The weights are inverse inclusion probabilities, scaled
    to sum to N. Fit with them: the rows alone are biased.

    Parameters
    ----------
    n : a row count, or a fraction of the rows. It includes the pilot.
    criterion : "optA" or "optL".
    pilot : the pilot's rows, as a count or a fraction of n. None means 30%.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        *,
        criterion: str = "optA",
        pilot: int | float | None = None,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.criterion = criterion
        self.pilot = pilot
        self.random_state = random_state
        self.device = device

    def check_parameters(self) -> None:
        one_of("criterion", self.criterion, ("optA", "optL"))

    def target_kind(self) -> TargetKind:
        return "classes"

    @serial_blas()
    def _choose(self, run: Run) -> Choice:
        table, xp = run.table, run.table.kernels.xp
        with run.stages.run("fit"):
            model = MultinomialLogit()
            reader = model.table_prepare(table)
            pilot = draw_pilot(run, pilot_size(self.pilot, run.n), every_class=False)
            fit_on_rows(model, reader, pilot)
        with run.stages.run("sample"):
            scores = self._scores(model, reader, pilot)
            scores += float(scores.max()) * 1e-12 + 1e-300  # so that any n can be reached
            others = scores.copy()
            others[xp.asarray(pilot)] = 0
            chances, factor = inclusion_probabilities(xp, others, run.n - len(pilot))
            drawn = draw_systematically(table.kernels, chances, run.n - len(pilot), run.rng)
        rows, in_pilot = np.concatenate([pilot, drawn]), len(pilot) / len(table)
        weights = 1 / (
            in_pilot + (1 - in_pilot) * np.minimum(1, factor * table.on_host(scores, rows))
        )
        notes = [f"A pilot of {len(pilot):,} rows, then {self.criterion}. Fit with the weights."]
        return Choice(rows, weights * (len(table) / weights.sum()), notes)

    def _scores(self, model: MultinomialLogit, reader: ColumnReader, pilot: np.ndarray) -> Array:
        xp, layout, labels = reader.table.kernels.xp, model.layout_, reader.table.labels
        grid = xp.asarray(layout.grid(model.internal_))

        def residual_products(z: Array, rows: slice | Array) -> Array:
            one_hot = labels.values[rows] == xp.arange(1, len(labels.classes))[:, None]
            return outer(xp, one_hot - model.family_.mean(xp, grid @ z)[1:])

        if self.criterion == "optA":
            information = model.table_information(reader).of_rows(pilot).total(np.ones(len(pilot)))
            to_norm = solve_positive(information + model.prior_, layout.to_public.T)
        else:
            to_norm = layout.from_public
        products = TableInformation(layout, reader, model.family_.pairs("exact"), residual_products)
        return xp.sqrt(xp.maximum(products.scores(to_norm @ to_norm.T, keep=False), 0))
