"""Optimal subsampling by the A- or L-criterion (Wang, Zhu and Ma, 2018; Yao and Wang, 2019)."""

from functools import partial
from typing import Any

import numpy as np

from gpusub.data.draws import draw_other_rows, union_of
from gpusub.data.table import Table
from gpusub.kernels import Array
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model, fitted_as_guide, prepare
from gpusub.models.columns import ColumnReader
from gpusub.models.information import TableInformation
from gpusub.models.optimisers import solve_positive
from gpusub.models.packed import outer
from gpusub.models.specification import Specification
from gpusub.parameters import one_of
from gpusub.results.subdata import Choice
from gpusub.sampling.proportional import draw_systematically, inclusion_probabilities
from gpusub.sampling.thinning import SPARE_ROWS
from gpusub.selectors.base import Run
from gpusub.selectors.model_based import ModelBased

_POOL_PER_PICK = 8


class OSMAC(ModelBased):
    """Draw rows with probabilities that grow with their residuals under a pilot fit.

    With s a row's score for its predictors, such as its one-hot label less its probabilities,
    "optA" draws in proportion to `|M^-1 (s (x) x)|` and "optL" to `|s| |x|`. The weights are
    inverse inclusion probabilities, scaled to sum to N. `Subdata.fit` uses them: the rows alone are
    biased.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`. n includes the pilot.
    model : LinearModel, MultinomialLogit, GLM or MixtureOfExperts, optional
        None means the logit for class labels, and otherwise the linear model.
    criterion : {"optA", "optL"}
        Whose variance to minimise: the coefficients', or the score's.
    pilot : int or float, optional
        The pilot's rows, as a count or a fraction of n. None means 30%.
    keep_keys : bool
        Count a column that only identifies rows as a feature.

    References
    ----------
    Yao and Wang (2019). Optimal subsampling for softmax regression. Statistical Papers 60.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.twonorm(5000, 2, random_state=0)
    >>> sub = gpusub.OSMAC(400, random_state=0).select(X, y)
    >>> sub.fit(gpusub.MultinomialLogit(), X, y).errors_
    'sandwich'
    """

    needs_target = on_dask = True

    def __init__(
        self,
        n: int | float,
        *,
        model: Model | None = None,
        criterion: str = "optA",
        pilot: int | float | None = None,
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.model = model
        self.criterion = criterion
        self.pilot = pilot
        self.keep_keys = keep_keys

    @serial_blas()
    def choose(self, run: Run) -> Choice:
        rows, included = run.rows, run.included
        with run.stages.run("fit"):
            model = self._own_model(run, rows)
            everything = prepare(model, rows)
            size = max(0, self._pilot_size(run.n) - len(included))
            taken = union_of(np, included, draw_other_rows(len(rows), size, included, run.rng))
            pilot = rows.take(taken)
            guide = fitted_as_guide(model, everything.on(pilot)).specification_
            norm = self._norm(guide, everything.on(pilot))
        count = run.n - len(taken)
        if not count:
            return Choice(taken)

        with run.stages.run("sample"):
            # Dask's rows are first thinned by their scores, and the draw makes up for that.
            scores_of = partial(_scores, guide, norm, everything.sources, everything.codes)
            mean = float(scores_of(pilot).mean()) if len(pilot) else np.inf
            wanted = (_POOL_PER_PICK * run.n + SPARE_ROWS) / len(rows)

            def thinning(scores: Array) -> Array:
                return (wanted * (1 + scores / (mean or np.inf))).clip(0, 1)

            pool = rows.sample(lambda part: thinning(scores_of(part)), run.rng)
            pool = pool if len(pool) == len(rows) else pool.extended(pilot)
            scores, in_pool = scores_of(pool), pool.rows_at(taken)
            scores += float(scores.max()) * 1e-12 + 1e-300  # so that any n can be reached
            others = scores.copy() if len(pool) == len(rows) else scores / thinning(scores)
            others[pool.kernels.xp.asarray(in_pool)] = 0
            probabilities, factor = inclusion_probabilities(pool.kernels.xp, others, count)
            chosen = np.concatenate(
                [in_pool, draw_systematically(pool.kernels, probabilities, count, run.rng)]
            )

        own, in_pilot = pool.on_host(scores, chosen), len(taken) / len(rows)
        most = 1 if len(pool) == len(rows) else thinning(own)
        weights = 1 / (in_pilot + (1 - in_pilot) * np.minimum(most, factor * own))
        notes = [f"A pilot of {len(taken):,} rows, then {self.criterion}."]
        return Choice(chosen, weights * (len(rows) / weights.sum()), notes, source=pool)

    def _norm(self, guide: Specification, pilot: ColumnReader) -> np.ndarray:
        """Return the A for which a row with the internal score g is drawn by sqrt(g' A g)."""
        to_norm = guide.layout.from_public
        if self.criterion == "optA" and len(pilot.rows):
            information = guide.information(pilot, "exact").total()
            to_norm = solve_positive(information + guide.prior, guide.layout.to_public.T)
        return to_norm @ to_norm.T

    def check_parameters(self) -> None:
        super().check_parameters()
        one_of("criterion", self.criterion, ("optA", "optL"))

    @property
    def needs_all_labels(self) -> bool:
        return True


def _scores(
    guide: Specification, norm: np.ndarray, sources: np.ndarray, codes: np.ndarray, table: Table
) -> Array:
    xp, family = table.kernels.xp, guide.family
    grid = xp.asarray(guide.layout.grid(guide.parameters))
    family.check(table.y)

    def score_products(z: Array, rows: slice | Array) -> Array:
        return outer(xp, family.row_scores(xp, grid @ z, family.encode(xp, table.y[rows])))

    products = TableInformation(
        guide.layout, ColumnReader(table, sources, codes), family.pairs("exact"), score_products
    )
    return xp.sqrt(xp.maximum(products.scores(norm, keep=False), 0))
