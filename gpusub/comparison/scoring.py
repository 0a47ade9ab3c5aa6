"""Score a fitted learner by a scikit-learn metric, although a small sample may lack a class."""

from inspect import isfunction, signature
from typing import Any

import numpy as np
from sklearn import metrics

from gpusub.errors import InputError
from gpusub.printing import did_you_mean

_FOR_NUMBERS = ("r2", "explained_variance", "d2_absolute_error_score", "_error", "_deviance")
_OF_ONE_CLASS = {
    "f1": metrics.f1_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "jaccard": metrics.jaccard_score,
}


def task_of_scoring(scoring: Any) -> str:
    """Refuse an unknown metric. A function may be for either task."""
    if isfunction(scoring) and list(signature(scoring).parameters)[:1] == ["y_true"]:
        raise InputError(
            f"scoring got the metric {scoring.__name__}, but takes a name or a scorer. Wrap it in "
            "sklearn.metrics.make_scorer, with greater_is_better=False for a loss."
        )
    if scoring is None or callable(scoring):
        return "auto"
    if not isinstance(scoring, str) or scoring not in metrics.get_scorer_names():
        raise InputError(
            f"scoring must be one of scikit-learn's names, such as 'roc_auc' or 'r2', or a "
            f"scorer, not {scoring!r}.{did_you_mean(str(scoring), metrics.get_scorer_names())}"
        )
    return "regression" if scoring.endswith(_FOR_NUMBERS) else "classification"


def score(scoring: Any, fitted: Any, X: Any, y: np.ndarray, classes: np.ndarray | None) -> float:
    """Of two `classes`, the second is the positive one, unless the first is 1."""
    if classes is None or callable(scoring):
        return float(metrics.get_scorer(scoring)(fitted, X, y))
    positive = int(classes.tolist()[0] != 1) if len(classes) == 2 else None
    if scoring in _OF_ONE_CLASS and positive is not None:
        options = {"pos_label": classes[positive], "zero_division": 0}
        return float(_OF_ONE_CLASS[scoring](y, fitted.predict(X), **options))
    by_probabilities = ["neg_log_loss", "neg_brier_score", "roc_auc", "roc_auc_ovr"]
    by_probabilities += ["average_precision"] * (positive is not None)
    if scoring not in by_probabilities or not hasattr(fitted, "predict_proba"):
        return float(metrics.get_scorer(scoring)(fitted, X, y))

    shares, is_class = np.zeros((len(y), len(classes))), y[:, None] == classes
    shares[:, np.searchsorted(classes, fitted.classes_)] = fitted.predict_proba(X)
    if scoring == "neg_log_loss":
        return float(np.log(np.maximum(shares[is_class], np.finfo(float).eps)).mean())
    if scoring == "neg_brier_score":
        return -float(((shares - is_class) ** 2).sum(axis=1).mean()) / (1 + (len(classes) == 2))
    if scoring == "average_precision":
        return float(metrics.average_precision_score(is_class[:, positive], shares[:, positive]))
    present = is_class.any(axis=0)
    return float(metrics.roc_auc_score(is_class[:, present], shares[:, present]))
