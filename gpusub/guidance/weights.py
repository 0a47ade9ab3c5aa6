"""The weights by which a round draws from its pool.

The outcomes e, the teacher's predictions t and the student's s are each rows by outputs.
"""

from typing import Any

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.guidance.draws import Draws
from gpusub.guidance.leans import Lean
from gpusub.kernels import Array

_TILTS = np.array([0, 0.3, 0.6, 1, 1.5, 2, 3, 4, 6, 8, 11, 15], np.float32)
_PRIOR_ROWS = 5


def draw_weights(
    draws: Draws, e: Array, t: Array, s: Array, count: int, lean: Lean, corrections: Array
) -> Array:
    """Weigh a pool for a draw of `count` rows. `corrections` are the teacher's `level_errors`."""
    table, xp = draws.table, draws.xp
    t = _sharpened(xp, t, s, lean.sharpness)
    weights = xp.maximum(_gains(table, e, t, s), 0) ** lean.focus
    if lean.nearness:
        weights = _near_the_boundary(xp, weights, s, lean.nearness)
    if lean.honesty:
        weights = _with_true_noise(xp, weights, e, t, lean.honesty)
    if lean.keeps_confidence:
        weights = _with_true_confidence(xp, weights, e, t, s)
    if lean.calibration:
        held = xp.bincount(table.y[draws.rows], minlength=t.shape[1])
        ceilings = lean.calibration * corrections
        weights = _with_true_shares(xp, weights, e, t, s, ceilings, held, count)
    return weights


def _sharpened(xp: Any, t: Array, s: Array, most: float) -> Array:
    """Raise t to a power, so that noisy labels are passed over once they are what holds s back.

    The power is the teacher's expected error rate over the student's rate of disagreement with it.
    While that is below one, the student has more to learn from the boundaries than noise can spoil.
    """
    if most == 1:
        return t
    labels = t.argmax(axis=1)
    noise = 1 - t[xp.arange(len(t)), labels].mean()
    disagreement = (s.argmax(axis=1) != labels).mean()
    power = xp.clip(noise / (disagreement + 1e-9), 1, most).astype(np.float32)
    raised = t**power
    return raised / (raised @ xp.ones(t.shape[1], np.float32))[:, None]


def _gains(table: Table, e: Array, t: Array, s: Array) -> Array:
    """Say how much adding each row would bring the student's s nearer to the teacher's t.

    A row moves s towards its one-hot label e, which gains (t - s) . (e - s). A numeric response y
    takes the place of s, which gains (s - t)^2 - (y - t)^2.
    """
    if isinstance(table.target, Labels):
        return ((t - s) * (e - s)) @ table.kernels.xp.ones(t.shape[1], np.float32)
    return ((s - t) ** 2 - (e - t) ** 2)[:, 0]


def _with_true_noise(xp: Any, weights: Array, e: Array, t: Array, honesty: float) -> Array:
    """Tilt the weights, so that the drawn labels contradict the teacher as often as they should.

    An unsure student asks for labels that agree with the teacher, and from such clean rows another
    learner would grow too sure. The agreement a = (e - t) . t has mean zero if the teacher is
    calibrated. The weights are multiplied by exp(-c a), with the c that removes the share `honesty`
    of the drawn rows' mean agreement.
    """
    agreement = ((e - t) * t) @ xp.ones(t.shape[1], np.float32)
    tilted, means = _tilted(xp, weights, -agreement)
    return tilted[xp.abs(means - (1 - honesty) * means[0]).argmin()]


def _with_true_confidence(xp: Any, weights: Array, e: Array, t: Array, s: Array) -> Array:
    """Stop the drawn rows from making a student that is too unsure more so.

    A student that cannot fit its hard rows answers them by flattening all its probabilities. A
    row's pull towards sharper ones is b = (e - s) . log s. If the teacher pulls that way, the
    weights are multiplied by exp(c b), with the least c at which the drawn rows do not pull back.
    """
    ones, logs = xp.ones(t.shape[1], np.float32), xp.log(xp.maximum(s, np.float32(1e-3)))
    tilted, means = _tilted(xp, weights, (((e - s) * logs) @ ones).clip(-4, 4))
    is_too_unsure = ((t - s) * logs).sum() > 0
    return tilted[is_too_unsure * (means[:-1] < 0).sum()]


def _tilted(xp: Any, weights: Array, values: Array) -> tuple[Array, Array]:
    """Return the weights times exp(c values) for each c, and the values' mean under each."""
    tilted = (weights + np.float32(1e-30)) * xp.exp(xp.asarray(_TILTS)[:, None] * values)
    return tilted, (tilted @ values) / (tilted @ xp.ones_like(values))


def _near_the_boundary(xp: Any, weights: Array, s: Array, nearness: float) -> Array:
    """Prefer rows where the student's two likeliest classes are close, since those it can mend."""
    ordered = xp.sort(s, axis=1)
    return weights * xp.exp(np.float32(nearness) * (ordered[:, -2] - ordered[:, -1]))


def level_errors(table: Table, t: Array) -> Array:
    """Return each class's rows over the teacher's expected number, which can be a tenth off."""
    xp = table.kernels.xp
    counts = xp.bincount(table.y, minlength=t.shape[1])
    return ((counts + 1) / (xp.ones(len(t), np.float32) @ t + 1)).astype(np.float32)


def _with_true_shares(
    xp: Any, weights: Array, e: Array, t: Array, s: Array, ceilings: Array, held: Array, count: int
) -> Array:
    """Draw less of a class, so that the student's mean prediction stays under `ceilings` times t's.

    A gain counts only what a row does where it lies. But it also raises its class everywhere, and
    for a rare class no other row gains enough from undoing that. In a logit that has `held` rows of
    a class, new rows raise the log of its mean prediction by about sum(e - s) / held. That limits
    the mean of e - s over the `count` rows to be drawn. Each class's weights are multiplied by the
    factor, of at most one, at which its limit is just met.
    """
    ones = xp.ones(len(e), np.float32)
    room = xp.log((ceilings * (ones @ t) + 1) / (ones @ s + 1))
    excess = e - s - (room * (held + _PRIOR_ROWS) / count).astype(np.float32)
    own = xp.maximum(weights @ (excess * e), np.float32(1e-30))
    others = weights @ (excess * (e - 1))
    return weights * (e @ (xp.minimum(xp.maximum(others, 0), own) / own))
