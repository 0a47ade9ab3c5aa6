"""Sandwich covariances, which hold for sampling weights and for a model that is wrong."""

import numpy as np
from scipy.sparse import csr_array

from gpusub.kernels import Array
from gpusub.kernels.interface import bounds_of
from gpusub.models.objective import Objective
from gpusub.models.packed import outer
from gpusub.models.passes import sum_blocks

_MOST_LEVERAGE = 0.95


def sandwich(
    objective: Objective,
    parameters: np.ndarray,
    bread: np.ndarray,
    are_frequencies: bool = False,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Return H^-1 J H^-1, given the `bread` H^-1. With weights w and scores s, J = sum w^2 s s'.

    Each score is divided by one less its leverage w tr(H^-1 H_i), as in HC3. A frequency counts
    w rows, and enters J once. In a stratum of n_l > 1 rows, the part w (w - 1) of w^2 is the
    subsampling's own, and for it the scores are centred and scaled by n_l / (n_l - 1).
    """
    kernels, xp, family, layout = objective.kernels, objective.kernels.xp, objective.family, objective.layout
    grid, pairs = xp.asarray(layout.grid(parameters)), family.pairs("exact")
    forms, blocks = layout.forms(bread, pairs), objective.blocks
    starts = bounds_of(np.array([len(weights) for *_, weights in blocks]))
    sizes = np.ones(1) if strata is None else np.bincount(strata)

    def sums(number: int) -> tuple[Array, ...]:
        z, y, weights = blocks[number]
        _, score, hessian = family.derivatives(xp, grid @ z, y, "exact")
        once = 1 if are_frequencies else weights
        score /= 1 - xp.clip(once * kernels.score_rows(z, hessian, forms), 0, _MOST_LEVERAGE)
        if strata is None:
            return (kernels.sum_information(z, outer(xp, score), once * weights),)
        own = strata[starts[number] : starts[number + 1]]
        subsampling = weights * xp.maximum(weights - 1, 0) * xp.asarray((sizes > 1)[own])
        factors = weights**2 + subsampling / xp.asarray(np.maximum(sizes - 1, 1)[own])
        rooted = kernels.to_host(xp.sqrt(subsampling))
        by_stratum = csr_array((rooted, (own, np.arange(len(own)))), (len(sizes), len(own)))
        totals = np.stack([by_stratum @ kernels.to_host(z * each).T for each in score], axis=1)
        return kernels.sum_information(z, outer(xp, score), factors), xp.asarray(totals)

    packed, *totals = sum_blocks(kernels, sums, range(len(blocks)))
    meat = layout.assemble(packed, pairs)
    if totals:
        by_stratum = totals[0][:, layout.free]
        meat -= (by_stratum.T / np.maximum(sizes - 1, 1)) @ by_stratum
    return bread @ meat @ bread


def pearson(objective: Objective, parameters: np.ndarray) -> float:
    """Return Pearson's statistic, sum w (y - mu)^2 / V(mu), for a family of one predictor."""
    xp, family = objective.kernels.xp, objective.family
    grid = xp.asarray(objective.layout.grid(parameters))

    def of_block(block: tuple[Array, Array, Array]) -> tuple[Array]:
        (z, y, weights), at = block, family.fitted(xp, grid @ block[0])
        return ((family.score(xp, at, y) ** 2 / xp.maximum(family.fisher(xp, at), 1e-300))[0] @ weights,)

    return float(sum_blocks(objective.kernels, of_block, objective.blocks)[0])
