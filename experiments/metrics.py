"""Score a learner's predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Prediction:
    """`votes` is rows by the learner's `classes`: probabilities, or else decision values.

    A regressor has neither.
    """

    y: np.ndarray
    predicted: np.ndarray
    classes: np.ndarray
    votes: np.ndarray
    are_probabilities: bool
    truth: np.ndarray | None

    @classmethod
    def of(cls, learner: Any, X: Any, y: np.ndarray, truth: np.ndarray | None) -> "Prediction":
        if (classes := getattr(learner, "classes_", None)) is None:
            return cls(y, np.ravel(learner.predict(X)), np.zeros(0), np.zeros(0), False, truth)
        votes, are_probabilities = votes_of(learner, X), hasattr(learner, "predict_proba")
        return cls(y, classes[votes.argmax(axis=1)], classes, votes, are_probabilities, truth)


def votes_of(learner: Any, X: Any) -> np.ndarray:
    if hasattr(learner, "predict_proba"):
        return learner.predict_proba(X)
    if not hasattr(learner, "decision_function"):
        return (np.asarray(learner.predict(X))[:, None] == learner.classes_).astype(float)
    votes = learner.decision_function(X)
    return np.column_stack([-votes, votes]) if votes.ndim == 1 else votes


def scores(parts: list[Prediction]) -> dict[str, Any]:
    """Pool the parts. A class that a learner never saw has probability zero."""
    if not len(parts[0].classes):
        return _regression_scores(parts)
    classes = np.unique(np.concatenate([c for p in parts for c in (np.unique(p.y), p.classes)]))
    y = np.searchsorted(classes, np.concatenate([part.y for part in parts]))
    predicted = np.searchsorted(classes, np.concatenate([part.predicted for part in parts]))
    votes = np.concatenate([_for_all_classes(part, classes) for part in parts])

    sizes, hits, calls = (
        np.bincount(codes, minlength=len(classes)) for codes in (y, y[y == predicted], predicted)
    )
    (present,) = np.nonzero(sizes)
    sizes, hits, calls = sizes[present], hits[present], calls[present]
    f1 = 2 * hits / (sizes + calls)
    aucs = [_auc(votes[:, k], y == k) for k in present] if len(present) > 1 else [np.nan]
    result = {
        "accuracy": hits.sum() / len(y),
        "error": 1 - hits.sum() / len(y),
        "balanced_accuracy": (hits / sizes).mean(),
        "mean_f1": f1.mean(),
        "positive_f1": f1[1] if len(present) == 2 else np.nan,
        "auc": np.mean(aucs),
        "log_loss": np.nan,
        "brier": np.nan,
        "rmsep": np.nan,
        "classes": [str(name) for name in classes[present]],
        "precision": (hits / np.maximum(calls, 1)).tolist(),
        "recall": (hits / sizes).tolist(),
        "f1": f1.tolist(),
    }
    if parts[0].are_probabilities:
        of_label = votes[np.arange(len(y)), y]
        result["log_loss"] = -np.log(np.maximum(of_label, _LEAST_PROBABILITY)).mean()
        result["brier"] = ((votes**2).sum(axis=1) - 2 * of_label + 1).mean()
        if (truth := parts[0].truth) is not None:
            fitted = np.zeros_like(truth)
            fitted[:, classes] = votes
            result["rmsep"] = rmsep(fitted, truth)
    return result


def rmsep(fitted: np.ndarray, truth: np.ndarray) -> float:
    """Return the root of the mean over rows of the squared errors summed over classes."""
    return float(np.sqrt(((fitted - truth) ** 2).sum(axis=1).mean()))


def _regression_scores(parts: list[Prediction]) -> dict[str, Any]:
    y = np.concatenate([part.y for part in parts]).astype(np.float64)
    errors = np.concatenate([part.predicted for part in parts]) - y
    square = (errors**2).mean()
    r2 = 1 - square / y.var() if y.var() else np.nan
    return {"r2": r2, "rmse": np.sqrt(square), "mae": np.abs(errors).mean()}


def _for_all_classes(part: Prediction, classes: np.ndarray) -> np.ndarray:
    votes = np.full((len(part.y), len(classes)), 0.0 if part.are_probabilities else -np.inf)
    votes[:, np.searchsorted(classes, part.classes)] = part.votes
    return votes


def _auc(votes: np.ndarray, is_class: np.ndarray) -> float:
    """Return one class's AUC against the rest. scikit-learn's would outlast a small fit."""
    own, rest = np.sort(votes[is_class]), np.sort(votes[~is_class])
    below = sum(np.searchsorted(rest, own, side).sum() for side in ("left", "right"))  # type: ignore[call-overload]
    return float(below / (2 * len(own) * len(rest)))
