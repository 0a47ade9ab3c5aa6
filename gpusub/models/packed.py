"""Per-row vectors and symmetric matrices. Rows are the last axis, and matrices are packed."""

from types import ModuleType

import numpy as np

from gpusub.kernels import Array


def outer(xp: ModuleType, left: Array, right: Array | None = None) -> Array:
    """Return the entries of left right' on and above the diagonal, in `np.triu_indices` order."""
    right = left if right is None else right
    *leading, size, rows = left.shape
    packed = xp.empty((*leading, size * (size + 1) // 2, rows), left.dtype)
    for a, start in enumerate(diagonal(size)):
        line = packed[..., start : start + size - a, :]
        xp.multiply(left[..., a : a + 1, :], right[..., a:, :], out=line)
    return packed


def diagonal(size: int) -> list[int]:
    return [a * size - a * (a - 1) // 2 for a in range(size)]


def softmax(xp: ModuleType, predictors: Array) -> tuple[Array, Array]:
    """Return probabilities and their logarithms, with a first category whose predictor is zero."""
    *leading, size, rows = predictors.shape
    logs = xp.empty((*leading, size + 1, rows), predictors.dtype)
    logs[..., 0, :] = 0
    logs[..., 1:, :] = predictors
    logs -= logs.max(axis=-2, keepdims=True)
    shares = xp.exp(logs)
    total = shares.sum(axis=-2, keepdims=True)
    shares /= total
    logs -= xp.log(total)
    return shares, logs


def softmax_information(xp: ModuleType, shares: Array) -> Array:
    """Return diag(p) - p p', packed, without the first category."""
    rest = shares[..., 1:, :]
    packed = outer(xp, -rest, rest)
    for a, at in enumerate(diagonal(rest.shape[-2])):
        packed[..., at, :] += rest[..., a, :]
    return packed


def softmax_ridge(categories: int) -> np.ndarray:
    """Penalise coefficients centred over all categories, so that none is special."""
    return np.eye(categories - 1) - 1 / categories
