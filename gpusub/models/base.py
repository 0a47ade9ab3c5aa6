"""What all models share: validation, parameters in the user's units, and information."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpusub.data.containers import is_a
from gpusub.data.features import as_array, on_device
from gpusub.data.table import Table
from gpusub.data.targets import Labels, TargetKind
from gpusub.errors import InputError
from gpusub.kernels import Array, explaining_gpu_memory, kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.basis import Basis
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.family import Kind, LinearFamily, MixtureFamily
from gpusub.models.information import TableInformation
from gpusub.models.layout import Layout
from gpusub.models.passes import row_blocks
from gpusub.parameters import one_of

_MOST_ROW_INFORMATION = 1 << 27


class Model(BaseEstimator, ABC):
    """A model whose predictors are linear in the features.

    Attributes
    ----------
    parameters_ : all parameters in one vector, predictor by predictor, each intercept first.
        A column that the earlier ones determine gets zero.
    parameter_names_, standard_errors_, covariance_ : in the same order. Sample weights count as
        frequencies. A redundant column's standard error is NaN.
    log_likelihood_, bic_ : on the rows fitted. Of two models, prefer the lower BIC.
    converged_ : whether the fit reached an optimum.

    Methods that begin with `table_` serve the selectors, on data that is already encoded.
    """

    fit_intercept: bool
    device: str
    family_: LinearFamily | MixtureFamily
    layout_: Layout
    internal_: np.ndarray
    prior_: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_parameters()
        if y is None:
            raise InputError(f"{type(self).__name__} needs a target. Pass it as y.")
        with self._reading(X, y) as table:
            weights = row_weights(sample_weight, table, "sample_weight")
            return self.table_fit(self.table_prepare(table, weights), weights)

    def assume(self, X: Any, parameters: Any, classes: Any = None) -> Self:
        """Take given parameters in place of a fit. X sets the columns, and `classes` the labels."""
        self.check_parameters()
        if (classes is None) == (self.target_kind() == "classes"):
            raise InputError("Pass classes for a model of class labels, and only for such a model.")
        with self._reading(X) as table:
            self.table_prepare(table, classes=None if classes is None else np.asarray(classes))
        given, expected = np.asarray(parameters, np.float64).ravel(), int(self.layout_.public.sum())
        if len(given) != expected or not np.isfinite(given).all():
            raise InputError(
                f"parameters must be {expected} finite numbers, ordered as parameters_."
            )
        self._publish(self.layout_.from_public @ given, np.full((self.layout_.size,) * 2, np.nan))
        return self

    def information(self, X: Any, weights: Any = None) -> np.ndarray:
        """Return the rows' total Fisher information about `parameters_`."""
        with self._reading(X) as table:
            information = self.table_information(self.table_reader(table))
            total = information.total(row_weights(weights, table, "weights"))
        return self.layout_.from_public.T @ total @ self.layout_.from_public

    def row_information(self, X: Any) -> np.ndarray:
        """Return each row's information: rows by parameters by parameters. For few rows."""
        with self._reading(X) as table:
            reader = self.table_reader(table)
            if len(table) * len(self.parameters_) ** 2 > _MOST_ROW_INFORMATION:
                raise InputError("That would take over 1 GB. Pass fewer rows, or use information.")
            matrices = self.table_information(reader).of_rows(np.arange(len(table))).matrices()
        return self.layout_.from_public.T @ matrices @ self.layout_.from_public

    def check_parameters(self) -> None:
        one_of("fit_intercept", self.fit_intercept, (True, False))

    @abstractmethod
    def target_kind(self) -> TargetKind: ...

    def table_prepare(
        self, table: Table, weights: Array | None = None, classes: np.ndarray | None = None
    ) -> ColumnReader:
        """Fix the columns, classes and scaling from a table, which may be more than is fitted."""
        if isinstance(table.target, Labels):
            classes = table.target.classes
        if classes is not None:
            if len(classes) < 2:
                raise InputError("The target has only one class, and this model needs two.")
            self.classes_ = classes
        self.family_ = self._family(None if classes is None else len(classes))
        columns = ModelColumns.of(table, int((~self.family_.constant).sum()))
        reader = columns.reader(table)
        basis = Basis.of(columns, reader, self.fit_intercept, weights)
        self.layout_ = Layout(basis, self.family_.constant, self.fit_intercept)
        if self.layout_.size == 0:
            raise InputError(
                "Every feature is zero and there is no intercept: nothing to estimate."
            )
        self.internal_ = np.zeros(self.layout_.size)
        self.prior_ = np.zeros((self.layout_.size,) * 2)
        self.n_features_in_ = len(columns.features)
        return reader

    @abstractmethod
    def table_fit(
        self, reader: ColumnReader, weights: Array | None = None, start: np.ndarray | None = None
    ) -> Self:
        """Fit a prepared model, trying the internal parameters `start` too."""

    def table_reader(self, table: Table) -> ColumnReader:
        check_is_fitted(self)
        return self.layout_.basis.columns.reader(table)

    def table_information(self, reader: ColumnReader, kind: Kind | None = None) -> TableInformation:
        kind = kind or self._information_kind()
        return TableInformation.at(self.family_, self.layout_, self.internal_, reader, kind)

    def table_map(self, reader: ColumnReader, function: Callable[[Array], Array]) -> Array:
        """Apply a function to the predictors of all rows, which lie along the last axis."""
        kernels, layout = reader.table.kernels, self.layout_
        grid = kernels.xp.asarray(layout.grid(self.internal_))
        parts = kernels.map_blocks(
            lambda rows: function(grid @ layout.basis.read(reader, rows)),
            row_blocks(reader.table, sum(layout.free.shape)),
        )
        return kernels.xp.concatenate(parts, axis=1)

    @abstractmethod
    def _family(self, n_classes: int | None) -> LinearFamily | MixtureFamily: ...

    @abstractmethod
    def _predictor_names(self) -> list[str]: ...

    @abstractmethod
    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        """Set `coef_` and its like from predictors by (1, columns), with `suffix` before the _."""

    def _information_kind(self) -> Kind:
        return "complete"

    def _publish(self, internal: np.ndarray, covariance: np.ndarray) -> None:
        layout, to_public = self.layout_, self.layout_.to_public
        self.internal_, self.parameters_ = internal, to_public @ internal
        self.covariance_ = to_public @ covariance @ to_public.T
        variances = np.diag(self.covariance_)
        self.standard_errors_ = np.sqrt(
            np.where(to_public.any(axis=1) & (variances >= 0), variances, np.nan)
        )
        predictors, columns = self._predictor_names(), ["intercept", *layout.basis.columns.names]
        self.parameter_names_ = [predictors[a] + columns[j] for a, j in np.argwhere(layout.public)]
        for values, suffix in ((self.parameters_, ""), (self.standard_errors_, "_se")):
            grid = np.zeros(layout.public.shape)
            grid[layout.public] = values
            self._name_parts(grid, suffix)

    def _record_fit(
        self, log_likelihood: float, n_parameters: int, rows: float, converged: bool
    ) -> None:
        self.log_likelihood_, self.converged_ = float(log_likelihood), converged
        self.bic_ = float(n_parameters * np.log(rows) - 2 * log_likelihood)

    def _mean(self, X: Any) -> np.ndarray:
        """Return class probabilities or the mean response, outputs by rows."""
        with self._reading(X) as table:
            reader, mean = self.table_reader(table), partial(self.family_.mean, table.kernels.xp)
            return table.kernels.to_host(self.table_map(reader, mean))

    @contextmanager
    def _reading(self, X: Any, y: Any = None) -> Iterator[Table]:
        kernels = kernels_for(self.device)
        with explaining_gpu_memory(kernels), serial_blas():
            yield Table.read(X, y, kernels, self.target_kind())


def row_weights(weights: Any, table: Table, name: str) -> Array | None:
    if weights is None:
        return None
    array = weights.to_cupy() if is_a(weights, "cudf", "Series") else as_array(weights)
    if array.shape != (len(table),) or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be one number for each of the {len(table):,} rows.")
    array = on_device(array, table.kernels).astype(np.float64)
    if not (float(array.min()) >= 0 and 0 < float(array.sum()) < np.inf):
        raise InputError(f"{name} must be finite, not negative, and not all zero.")
    return array
