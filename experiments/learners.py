"""The learners that subdata is judged by."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gpusub.kernels import kernels_for
from gpusub.kernels.rapids import can_use
from gpusub.trees.growers import cuml_forest, tried_features

_LARGEST = 1e30  # so that the sum of a column is finite in float32


class PaperForest(ClassifierMixin, BaseEstimator):
    """Singh's final forest, whose splits try p / 3 features, or all when p < 5.

    It is cuML's on a GPU that has it, and scikit-learn's otherwise.
    """

    def __init__(self, n_trees: int = 100, random_state: int = 0, device: str = "cpu") -> None:
        self.n_trees = n_trees
        self.random_state = random_state
        self.device = device

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> "PaperForest":
        self.classes_, codes = np.unique(y, return_inverse=True)
        tried = tried_features(X.shape[1])
        options = {"n_estimators": self.n_trees, "random_state": self.random_state}
        if can_use("cuml", kernels_for(self.device)):
            self.filler_ = (
                SimpleImputer(keep_empty_features=True).fit(X).transform
            )  # cuML refuses NaN
            self.forest_ = cuml_forest(len(self.classes_), X.shape[1], len(X), tried, **options)
        else:
            self.filler_ = np.asarray
            self.forest_ = RandomForestClassifier(max_features=tried, n_jobs=-1, **options)
        self.forest_.fit(self.filler_(X), codes, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(self.filler_(X))[:, : len(self.classes_)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def rbf_svm(C: float = 1.0, gamma: str | float = "scale") -> Pipeline:
    return make_pipeline(SimpleImputer(), StandardScaler(), SVC(C=C, gamma=gamma))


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
