"""Decide how many rows each stratum gives."""

import numpy as np

from gpusub.trees.strata import total_gini


def allocate(counts: np.ndarray, n: int, min_rows: int, min_share: float) -> np.ndarray:
    """Return the whole n_l that sum to n and minimise sum_l N_l G_l / n_l.

    Unbounded, that is n_l proportional to sqrt(N_l G_l). Each stratum gets one row, then
    `min_share` of its proportional share, then `min_rows`; the later bounds give way where they
    exceed n. Rows left when all impure strata are full go to the pure ones by size.
    `counts` is strata by classes, with no more strata than n.
    """
    sizes = counts.sum(axis=1)
    lower = np.ones_like(sizes)
    upper = sizes
    for wanted in (np.ceil(min_share * n * (sizes / sizes.sum()) - 1e-9), min_rows):
        raised = np.clip(wanted, lower, sizes).astype(np.int64)
        if raised.sum() > n:
            upper = raised
            break
        lower = raised

    gini = total_gini(counts)
    impure_full = np.where(gini > 0, upper, lower)
    if impure_full.sum() >= n:
        return apportion(gini, n, lower, impure_full)
    return apportion(sizes.astype(np.float64) ** 2, n, impure_full, upper)


def apportion(cost: np.ndarray, total: int, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Minimise sum(cost / k) over whole k within the bounds that sum to `total`.

    A stratum's k-th row gains cost / (k (k - 1)), which falls with k. So the optimum takes every
    row that gains more than some price, and bisection finds that price.
    """

    def taken(log_price: float) -> np.ndarray:
        worth = np.floor(0.5 + np.sqrt(0.25 + cost * np.exp(-log_price)))
        return np.clip(worth, lower, upper).astype(np.int64)

    cheap, dear = -100.0, 100.0
    few, many = lower, upper
    while few.sum() < total < many.sum() and dear - cheap > 1e-12:
        price = (cheap + dear) / 2
        rows = taken(price)
        if rows.sum() <= total:
            dear, few = price, rows
        else:
            cheap, many = price, rows
    # The rows between the two all gain the same, so the first ones will do.
    extra = np.minimum(np.cumsum(many - few), total - few.sum())
    return few + np.diff(extra, prepend=0)
