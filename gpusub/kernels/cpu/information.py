"""Whitening, information scores and sums, four columns by four at a time, on vectors of rows."""

import threading

import numpy as np

from gpusub.kernels.cpu.threads import compiled, flat_view
from gpusub.kernels.interface import LANES

# Rows worked on together, few enough to stay in cache across all the forms.
_TILE = 512
# In Dask's workers, fresh memory for each block costs several times the work done on it.
_reused = threading.local()


def whiten(x: np.ndarray, mean: np.ndarray, whitening: np.ndarray, is_passing: bool) -> np.ndarray:
    cells = len(whitening) * len(x)
    if is_passing and len(getattr(_reused, "memory", ())) <= cells:
        _reused.memory = np.empty(cells + 1)
    z = (_reused.memory[:cells] if is_passing else np.empty(cells)).reshape(len(whitening), len(x))
    if x.size:
        _whiten(*flat_view(x), mean, whitening, z)
    else:
        z[:] = 0
    return z


def score_rows(z: np.ndarray, w: np.ndarray, forms: np.ndarray) -> np.ndarray:
    scores = np.zeros(z.shape[1])
    _score(z, w, np.ascontiguousarray(forms), scores)
    return scores


def sum_information(z: np.ndarray, w: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(w), len(z), len(z)))
    _sum(z, w, weights, sums)
    return sums


@compiled
def _whiten(
    flat: np.ndarray,
    row_step: np.uint64,
    column_step: np.uint64,
    mean: np.ndarray,
    whitening: np.ndarray,
    z: np.ndarray,
) -> None:
    width, tile = -(-len(mean) // LANES) * LANES, _TILE // 2
    centred, matrix = np.zeros((width, tile)), np.zeros((len(z), width))
    # The matrix is triangular, so each group of its rows stops at its last entry.
    ends = np.zeros(len(z) // LANES, np.int64)
    for j in range(len(z)):
        for k in range(len(mean)):
            matrix[j, k] = whitening[j, k]
            if whitening[j, k] != 0:
                ends[j // LANES] = max(ends[j // LANES], k + 1)
    for first in range(0, z.shape[1], tile):
        last = min(first + tile, z.shape[1])
        for k in range(len(mean)):
            column, center = centred[k], mean[k]
            start = np.uint64(first) * row_step + np.uint64(k) * column_step
            for i in range(last - first):
                column[i] = flat[start + np.uint64(i) * row_step] - center
        for j in range(0, len(z), LANES):
            z0, z1, z2, z3 = _four(z, j, first, last)
            for i in range(len(z0)):
                z0[i] = z1[i] = z2[i] = z3[i] = 0.0
            for k in range(0, ends[j // LANES], LANES):
                y0, y1, y2, y3 = _four(centred, k, 0, last - first)
                a0, a1, a2, a3 = _line(matrix, j, k)
                b0, b1, b2, b3 = _line(matrix, j + 1, k)
                c0, c1, c2, c3 = _line(matrix, j + 2, k)
                d0, d1, d2, d3 = _line(matrix, j + 3, k)
                for i in range(len(z0)):
                    p, q, r, t = y0[i], y1[i], y2[i], y3[i]
                    z0[i] += a0 * p + a1 * q + a2 * r + a3 * t
                    z1[i] += b0 * p + b1 * q + b2 * r + b3 * t
                    z2[i] += c0 * p + c1 * q + c2 * r + c3 * t
                    z3[i] += d0 * p + d1 * q + d2 * r + d3 * t


@compiled
def _score(z: np.ndarray, w: np.ndarray, forms: np.ndarray, scores: np.ndarray) -> None:
    for first in range(0, len(scores), _TILE):
        last = min(first + _TILE, len(scores))
        out = scores[first:last]
        for j in range(0, len(z), LANES):
            x0, x1, x2, x3 = _four(z, j, first, last)
            for k in range(j, len(z), LANES):
                y0, y1, y2, y3 = _four(z, k, first, last)
                copies = 1.0 if j == k else 2.0
                for s in range(len(w)):
                    factor, form = w[s, first:last], forms[s]
                    a0, a1, a2, a3 = _line(form, j, k)
                    b0, b1, b2, b3 = _line(form, j + 1, k)
                    c0, c1, c2, c3 = _line(form, j + 2, k)
                    d0, d1, d2, d3 = _line(form, j + 3, k)
                    for i in range(len(out)):
                        p, q, r, t = y0[i], y1[i], y2[i], y3[i]
                        out[i] += (copies * factor[i]) * (
                            x0[i] * (a0 * p + a1 * q + a2 * r + a3 * t)
                            + x1[i] * (b0 * p + b1 * q + b2 * r + b3 * t)
                            + x2[i] * (c0 * p + c1 * q + c2 * r + c3 * t)
                            + x3[i] * (d0 * p + d1 * q + d2 * r + d3 * t)
                        )


@compiled
def _sum(z: np.ndarray, w: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for first in range(0, len(weights), 2 * _TILE):
        last = min(first + 2 * _TILE, len(weights))
        weight = weights[first:last]
        for j in range(0, len(z), 2):
            x0, x1 = z[j, first:last], z[j + 1, first:last]
            for k in range(j - j % LANES, len(z), LANES):
                y0, y1, y2, y3 = _four(z, k, first, last)
                for s in range(len(w)):
                    factor = w[s, first:last]
                    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
                    for i in range(len(weight)):
                        both = weight[i] * factor[i]
                        a, b = both * x0[i], both * x1[i]
                        a0, a1, a2, a3 = (
                            a0 + a * y0[i],
                            a1 + a * y1[i],
                            a2 + a * y2[i],
                            a3 + a * y3[i],
                        )
                        b0, b1, b2, b3 = (
                            b0 + b * y0[i],
                            b1 + b * y1[i],
                            b2 + b * y2[i],
                            b3 + b * y3[i],
                        )
                    for lane, total in enumerate((a0, a1, a2, a3)):
                        sums[s, j, k + lane] += total
                    for lane, total in enumerate((b0, b1, b2, b3)):
                        sums[s, j + 1, k + lane] += total
    for s in range(len(w)):
        for j in range(len(z)):
            for k in range(j):
                sums[s, j, k] = sums[s, k, j]


@compiled
def _four(z: np.ndarray, j: int, first: int, last: int) -> tuple[np.ndarray, ...]:
    return z[j, first:last], z[j + 1, first:last], z[j + 2, first:last], z[j + 3, first:last]


@compiled
def _line(form: np.ndarray, j: int, k: int) -> tuple[float, ...]:
    return form[j, k], form[j, k + 1], form[j, k + 2], form[j, k + 3]
