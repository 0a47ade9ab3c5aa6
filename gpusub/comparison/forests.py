"""The default learner, which is Singh's final forest, and the numbers that it is given."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer

from gpusub.kernels import kernels_for
from gpusub.kernels.rapids import can_use
from gpusub.trees.growers import cuml_forest, tried_features

_LARGEST = 1e30  # so that the sum of a column is finite in float32


class _Forest(BaseEstimator):
    def __init__(self, n_trees: int = 100, random_state: int = 0, device: str = "cpu") -> None:
        self.n_trees = n_trees
        self.random_state = random_state
        self.device = device

    def _grow(self, X: np.ndarray, y: np.ndarray, weights: Any, n_classes: int | None) -> Self:
        tried = tried_features(X.shape[1])
        options = {"n_estimators": self.n_trees, "random_state": self.random_state}
        if can_use("cuml", kernels_for(self.device)):
            # cuML refuses NaN.
            self.filler_ = SimpleImputer(keep_empty_features=True).fit(X).transform
            self.forest_ = cuml_forest(n_classes, X.shape[1], len(X), tried, **options)
        else:
            kind = RandomForestClassifier if n_classes else RandomForestRegressor
            self.filler_ = np.asarray
            self.forest_ = kind(max_features=tried, n_jobs=-1, **options)
        self.forest_.fit(self.filler_(X), y, sample_weight=weights)
        return self


class PaperForest(ClassifierMixin, _Forest):
    """Singh's final forest, whose splits try p / 3 features, or all when p < 5.

    It is cuML's on a GPU that has it, and scikit-learn's otherwise.
    """

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._grow(X, codes, sample_weight, len(self.classes_))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(self.filler_(X))[:, : len(self.classes_)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class PaperRegressionForest(RegressorMixin, _Forest):
    """The same forest, for a numeric target."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        # Trees stop splitting at a tiny variance, and cuML's work in float32.
        y = np.asarray(y, np.float64)
        self.mean_, self.sd_ = y.mean(), y.std() or 1.0
        return self._grow(X, ((y - self.mean_) / self.sd_).astype(np.float32), sample_weight, None)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.mean_ + self.sd_ * np.asarray(self.forest_.predict(self.filler_(X)), np.float64)


def as_numbers(frame: Any) -> np.ndarray:
    """Give a frame's columns as numbers, with each category as the codes of its sorted levels."""
    columns = []
    for _, column in frame.items():
        if column.dtype.kind not in "biuf":
            column = column.factorize(sort=True)[0]
        columns.append(_in_float32(np.asarray(column, np.float64)))
    return np.column_stack(columns)


def _in_float32(values: np.ndarray) -> np.ndarray:
    """Keep a column's values apart in float32, which forests work in.

    A column is moved or rescaled only where that helps, and only by medians of its distinct
    values, so that a sentinel such as -999999999 decides nothing however often it occurs.
    """
    values = np.where(np.isfinite(values), values, np.nan)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return (values * 0).astype(np.float32)
    middle = distinct[len(distinct) // 2]
    spread = np.sort(np.abs(distinct - middle))[max(1, (len(distinct) - 1) // 2)]
    # scikit-learn's trees take values within 1e-7 as equal.
    unit = 1.0 if 1e-3 < spread < 1e15 else spread

    def cast(numbers: np.ndarray, origin: float) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.clip((numbers - origin) / unit, -_LARGEST, _LARGEST).astype(np.float32)

    return cast(
        values, max(0.0, middle, key=lambda o: np.count_nonzero(np.diff(cast(distinct, o))))
    )
