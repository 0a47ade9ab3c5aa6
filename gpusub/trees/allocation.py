"""Share out a whole number of rows among strata, within bounds."""

from collections.abc import Iterable

import numpy as np


def feasible_bounds(
    sizes: np.ndarray, total: int, floors: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Raise the lower bounds to each floor in turn. The first too large is the upper bound."""
    lower = np.zeros_like(sizes)
    for floor in floors:
        raised = np.clip(floor, lower, sizes).astype(np.int64)
        if raised.sum() > total:
            return lower, raised
        lower = raised
    return lower, sizes


def apportion(cost: np.ndarray, total: int, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Minimise sum(cost / k) over whole k within the bounds that sum to `total`.

    A stratum's k-th row gains cost / (k (k - 1)), which falls with k. So the optimum takes every
    row that gains more than some price, and bisection finds that price.
    """

    cost = cost / max(cost.max(), 1e-300)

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
