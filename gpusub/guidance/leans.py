"""Guided's settings for each metric that `scoring` may name."""

from dataclasses import dataclass, replace

_MOST_ESTIMATOR_ROUNDS = 16


@dataclass(frozen=True)
class Lean:
    """How the draws serve a metric.

    A row is drawn in proportion to its gain to the power `focus`, from a pool of `pool` rows per
    pick. `honesty` is how far the drawn labels must keep their noise, and the student may predict
    a class `calibration` times as often as it occurs, where zero sets no limit. The teacher's
    probabilities are divided by the class shares to the power `balance`, and raised to a power of
    at most `sharpness`. The share `start` of n is drawn before the first round. The teacher's trees
    may be grown on `effort` rows in all. `nearness` favours rows near the student's boundary, and
    `keeps_confidence` guards the student's probabilities against being flattened.
    """

    focus: float = 2
    pool: int = 100
    honesty: float = 0
    calibration: float = 0
    balance: float = 0
    sharpness: float = 1
    start: float = 0.15
    rounds: int = 16
    effort: int = 1_200_000
    student_trees: int = 30
    cost: str = ""
    nearness: float = 0
    keeps_confidence: bool = False

    def for_estimator(self, has_probabilities: bool) -> "Lean":
        """A user's learner is slower than our forest, and may be unable to fit its hardest rows."""
        own = replace(
            self,
            rounds=min(self.rounds, _MOST_ESTIMATOR_ROUNDS),
            calibration=self.calibration * has_probabilities,
            keeps_confidence=self.honesty > 0,
        )
        return replace(own, focus=4, nearness=10) if self.sharpness > 1 else own


_PROBABILITIES, _NUMBERS = Lean(honesty=0.9, calibration=1.05), Lean(focus=0.7)
_RANKS = replace(
    _PROBABILITIES,
    calibration=0,
    cost="A model of these rows ranks a rare class well, but overstates how often it occurs.",
)
_LABELS = Lean(
    focus=8,
    pool=500,
    start=0.03,
    rounds=80,
    sharpness=3,
    effort=2_100_000,
    student_trees=21,
    cost="That costs the probabilities: a model of these rows is too sure of itself, and its "
    "log-loss and AUC may be worse than a uniform sample's.",
)
LEANS: dict[str, dict[str | None, Lean]] = {
    "classification": {
        **dict.fromkeys([None, "neg_log_loss", "neg_brier_score"], _PROBABILITIES),
        **dict.fromkeys(["roc_auc", "roc_auc_ovr", "average_precision"], _RANKS),
        "accuracy": _LABELS,
        **dict.fromkeys(["f1", "f1_macro"], replace(_LABELS, balance=0.3)),
        "balanced_accuracy": replace(_LABELS, balance=1),
    },
    "regression": dict.fromkeys(
        [
            None,
            "r2",
            "neg_mean_squared_error",
            "neg_root_mean_squared_error",
            "neg_mean_absolute_error",
        ],
        _NUMBERS,
    ),
}
