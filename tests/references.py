"""Plain NumPy versions of the kernels."""

import numpy as np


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
