"""Plain NumPy versions of the kernels."""

import numpy as np
from scipy.spatial.distance import cdist

from gpusub.kernels.interface import SIGN_SWEEPS


def route(values, forest):
    leaves = np.tile(forest.roots, (len(values), 1))
    for _ in range(forest.depths.max()):
        cells = np.take_along_axis(values, forest.feature[leaves], axis=1).astype(np.float64)
        leaves = forest.left[leaves] + (cells > forest.threshold[leaves])
    return leaves


def walk(points, start, picks, span):
    left, anchor, picked = np.arange(len(points)), start, []

    def by_distance_from(row):
        return left[np.argsort(((points[left] - points[row]) ** 2).sum(axis=1), kind="stable")]

    for k in range(picks):
        picked.append(by_distance_from(anchor)[0])
        group = by_distance_from(picked[-1])[: (k + 1) * span // picks - k * span // picks]
        anchor, left = group[-1], np.setdiff1d(left, group)
    return np.array(picked)


def thin(points, n_kept, start, offset, coin):
    """Pair by the walk with r = 2, and give each pair the sign that lowers s' K s."""
    distances, path = cdist(points, points), [start]
    # The walk ignores as many of a distance's last bits as a position takes.
    coarse = distances.astype(np.float32).view(np.int32) >> len(points).bit_length()
    while len(path) < len(points):
        path.append(
            np.where(np.isin(np.arange(len(points)), path), np.inf, coarse[path[-1]]).argmin()
        )
    pairs, n_dropped = np.reshape(path[len(path) % 2 :], (-1, 2)).astype(int), len(points) - n_kept
    count = min(n_dropped, len(pairs))
    a, b = pairs[(np.arange(count) * len(pairs) + offset) // max(count, 1)].T
    K = (
        distances[np.ix_(a, b)]
        + distances[np.ix_(b, a)]
        - distances[np.ix_(a, a)]
        - distances[np.ix_(b, b)]
    )
    np.fill_diagonal(K, 0)
    signs = np.zeros(count)
    for k in list(range(count)) * SIGN_SWEEPS:
        signs[k] = -1 if K[k] @ signs > 0 else 1
    dropped = [*np.where((signs > 0) == coin, b, a), *[start] * (n_dropped - count)]
    return np.delete(np.arange(len(points)), dropped)
