"""Score a learner's predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Prediction:
    """`votes` is rows by the learner's `classes`: probabilities, or else decision values."""

    y: np.ndarray
    predicted: np.ndarray
    classes: np.ndarray
    votes: np.ndarray
    are_probabilities: bool
    truth: np.ndarray | None

    @classmethod
    def of(cls, learner: Any, X: Any, y: np.ndarray, truth: np.ndarray | None) -> "Prediction":
        classes = learner.classes_
        if hasattr(learner, "predict_proba"):
            votes = learner.predict_proba(X)
            return cls(y, classes[votes.argmax(axis=1)], classes, votes, True, truth)
        if hasattr(learner, "decision_function"):
            votes = learner.decision_function(X)
        else:
            votes = (np.asarray(learner.predict(X))[:, None] == classes).astype(float)
        votes = np.column_stack([-votes, votes]) if votes.ndim == 1 else votes
        return cls(y, classes[votes.argmax(axis=1)], classes, votes, False, truth)


def scores(parts: list[Prediction]) -> dict[str, Any]:
    """Pool the parts. A class that a learner never saw has probability zero."""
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


def _for_all_classes(part: Prediction, classes: np.ndarray) -> np.ndarray:
    votes = np.full((len(part.y), len(classes)), 0.0 if part.are_probabilities else -np.inf)
    votes[:, np.searchsorted(classes, part.classes)] = part.votes
    return votes


def _auc(votes: np.ndarray, is_class: np.ndarray) -> float:
    """Return one class's AUC against the rest. scikit-learn's would outlast a small fit."""
    own, rest = np.sort(votes[is_class]), np.sort(votes[~is_class])
    below = sum(np.searchsorted(rest, own, side).sum() for side in ("left", "right"))  # type: ignore[call-overload]
    return float(below / (2 * len(own) * len(rest)))
