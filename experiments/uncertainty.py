"""Uncertainty sampling, the usual peer from active learning."""

from typing import Any

import numpy as np
from sklearn.base import clone

from experiments.learners import PaperForest
from experiments.metrics import votes_of
from gpusub import InputError, Run, Selector
from gpusub.parameters import number_within, whole_number


class Uncertainty(Selector):
    """Refit the learner in rounds, and add the rows where its two likeliest classes are closest.

    The start is a uniform sample with a row of every class. Each round looks at a fresh random
    pool, which spreads its picks along the boundary: from all rows they would lie in clumps.

    Parameters
    ----------
    n, random_state, device
        As for `gpusub.Selector`.
    estimator : scikit-learn classifier, optional
        None is the paper's forest.
    rounds : int
        How often the learner is fitted.
    start : float
        The share of n that is drawn uniformly.
    pool : int
        The rows that a round looks at, for each one that it picks.
    task : {"auto", "classification"}
        It needs classes.
    """

    needs_target = True

    def __init__(
        self,
        n: int | float,
        estimator: Any = None,
        *,
        rounds: int = 20,
        start: float = 0.1,
        pool: int = 50,
        task: str = "classification",
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.estimator = estimator
        self.rounds = rounds
        self.start = start
        self.pool = pool
        self.task = task

    def choose(self, run: Run) -> np.ndarray:
        n_classes, X, y = len(run.table.labels.classes), run.X, run.table.y
        order = run.rng.permutation(len(X))
        firsts = order[np.unique(y[order], return_index=True)[1]]
        order = np.concatenate([firsts, order[~np.isin(order, firsts)]])
        size = min(run.n, max(n_classes, round(self.start * run.n))) if n_classes > 1 else run.n
        is_chosen = np.zeros(len(X), bool)
        is_chosen[order[:size]] = True

        learner = PaperForest() if self.estimator is None else clone(self.estimator)
        counts = np.diff(np.linspace(size, run.n, self.rounds + 1).round().astype(int))
        for count in counts[counts > 0]:
            learner.fit(X[is_chosen], y[is_chosen])
            pool = run.rng.permutation(np.flatnonzero(~is_chosen))[: self.pool * count]
            votes = np.sort(votes_of(learner, X[pool]), axis=1)
            is_chosen[pool[np.argsort(votes[:, -1] - votes[:, -2], kind="stable")[:count]]] = True
        return np.flatnonzero(is_chosen)

    def check_parameters(self) -> None:
        super().check_parameters()
        whole_number("rounds", self.rounds)
        whole_number("pool", self.pool)
        number_within("start", self.start, 0, 1)
        if self.task == "regression":
            raise InputError("Uncertainty sampling needs classes, not a numeric target.")
