"""Sandwich covariances, which hold for sampling weights and for a model that is wrong."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gpusub.kernels import Array, Kernels
from gpusub.kernels.interface import bounds_of
from gpusub.models.objective import Objective
from gpusub.models.packed import outer

_MOST_LEVERAGE = 0.95


def sandwich(
    objective: Objective,
    parameters: np.ndarray,
    bread: np.ndarray,
    are_sampled: bool,
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """Return H^-1 J H^-1, given the `bread` H^-1. With weights w and scores s, J = sum w^2 s s'.

    Each score is divided by one less its leverage w tr(H^-1 H_i), as in HC3. A weight that is not
    sampled counts w rows, and enters J once. In a stratum of n_l > 1 rows, the part w (w - 1) of
    w^2 is the subsampling's own, and for it the scores are centred and scaled by n_l / (n_l - 1).
    """
    family, layout = objective.family, objective.layout
    grid, pairs = layout.grid(parameters), family.pairs("exact")
    forms = layout.forms(bread, pairs)

    def scores(kernels: Kernels, z: Array, y: Array, weights: Array) -> Array:
        xp = kernels.xp
        _, score, hessian = family.derivatives(xp, xp.asarray(grid) @ z, y, "exact")
        leverage = kernels.score_rows(z, hessian, forms) * (weights if are_sampled else 1)
        return score / (1 - xp.clip(leverage, 0, _MOST_LEVERAGE))

    def of_block(kernels: Kernels, z: Array, y: Array, weights: Array) -> Sequence[Array]:
        products = outer(kernels.xp, scores(kernels, z, y, weights))
        return [kernels.sum_information(z, products, weights**2 if are_sampled else weights)]

    if strata is None:
        return bread @ layout.assemble(objective.sum(of_block)[0], pairs) @ bread

    kernels, sizes = objective.kernels, np.bincount(strata)
    share = (sizes > 1) / np.maximum(sizes - 1, 1)
    packed, totals = 0, np.zeros((len(sizes), layout.size))
    cuts = bounds_of(np.array([len(weights) for *_, weights in objective.blocks]))[1:-1]
    for (z, y, weights), own in zip(objective.blocks, np.split(strata, cuts), strict=True):
        score, w = scores(kernels, z, y, weights), kernels.to_host(weights)
        subsampling = w * np.maximum(w - 1, 0)
        factors = kernels.xp.asarray(w**2 + subsampling * share[own])
        packed += kernels.to_host(kernels.sum_information(z, outer(kernels.xp, score), factors))
        adder = csr_array(
            (np.sqrt(subsampling), (own, np.arange(len(own)))), (len(sizes), len(own))
        )
        totals += np.stack([adder @ kernels.to_host(z * s).T for s in score], axis=1)[
            :, layout.free
        ]
    return (
        bread @ (layout.assemble(np.asarray(packed), pairs) - (totals.T * share) @ totals) @ bread
    )
