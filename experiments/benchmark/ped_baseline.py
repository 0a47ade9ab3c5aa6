"""PED as one would write it with scikit-learn's trees and the `twinning` package.

Both release the GIL, so the trees and the strata are spread over all cores.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.tree import DecisionTreeClassifier

_TREES_PER_DEPTH = 10
_FEWEST_ROWS = 5


def baseline_ped(X: np.ndarray, y: np.ndarray, n: int, seed: int = 0) -> np.ndarray:
    import twinning

    classes, labels = np.unique(y, return_inverse=True)
    size, features = math.isqrt(len(X)), np.ascontiguousarray(X, np.float32)

    def score(task: tuple[int, int]) -> tuple[float, DecisionTreeClassifier, np.ndarray]:
        sample = np.random.default_rng([seed, *task]).choice(len(X), size, replace=False)
        tree = DecisionTreeClassifier(max_depth=task[0], random_state=seed)
        leaves = tree.fit(features[sample], labels[sample]).apply(features, check_input=False)
        cells = np.bincount(
            leaves * len(classes) + labels, minlength=tree.tree_.node_count * len(classes)
        )
        counts = cells.reshape(-1, len(classes))
        gini = counts.sum(axis=1) - (counts**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
        too_large = tree.get_n_leaves() > n / _FEWEST_ROWS
        return gini.sum() + too_large * len(X), tree, gini

    def twin(rows: np.ndarray, picks: int) -> np.ndarray:
        points = np.column_stack([X[rows], np.eye(len(classes))[labels[rows]]])
        # The package is several times quicker without a stratum's constant columns.
        points, ratio = (
            np.ascontiguousarray(points[:, (points != points[0]).any(axis=0)]),
            len(rows) // max(picks, 1),
        )
        if 2 <= ratio <= len(rows) // 2 and points.size:
            rows = rows[twinning.twin(points, ratio, u1=0)]
        return np.random.default_rng(seed).choice(rows, picks, replace=False)

    depths = range(3, max(3, int(math.log2(size))) + 1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tasks = [(depth, index) for depth in depths for index in range(_TREES_PER_DEPTH)]
        _, tree, gini = min(pool.map(score, tasks), key=lambda scored: scored[0])
        leaves = tree.apply(features, check_input=False)
        used, sizes = np.unique(leaves, return_counts=True)
        strata = np.split(np.argsort(leaves, kind="stable"), np.cumsum(sizes)[:-1])
        return np.concatenate(list(pool.map(twin, strata, _shares(gini[used], sizes, n))))


def _shares(gini: np.ndarray, sizes: np.ndarray, n: int) -> np.ndarray:
    low, high = 0.0, 1e12
    for _ in range(100):
        factor = (low + high) / 2
        picks = np.clip(factor * np.sqrt(gini + 1e-12), np.minimum(_FEWEST_ROWS, sizes), sizes)
        low, high = (factor, high) if picks.sum() < n else (low, factor)
    return np.rint(picks).astype(int)
