"""Rank distances or projections through integer keys that never tie."""

import numpy as np

from gpusub.kernels.cpu.threads import compiled


@compiled
def position_mask(size: int) -> int:
    """Return the low bits that a key needs for a position below `size`."""
    mask = 1
    while mask < size:
        mask = 2 * mask + 1
    return mask


@compiled
def key_of(value: float, position: int, mask: int) -> int:
    """Order by `value`, then by `position`, which takes the place of the value's last bits."""
    bits = np.float64(value).view(np.int64)
    ordered = bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)
    return (ordered & ~mask) | position  # type: ignore[return-value]


@compiled
def lowest_bound(keys: np.ndarray, size: int, count: int) -> int:
    """Return a number that exactly `count` of the first `size` keys do not exceed.

    Counting has no branches and runs on vectors, so bisection beats a quickselect.
    """
    low = high = keys[0]
    for i in range(size):
        low = min(low, keys[i])
        high = max(high, keys[i])
    while low < high:
        middle = (low & high) + ((low ^ high) >> 1)
        below = 0
        for i in range(size):
            below += keys[i] <= middle
        if below == count:
            return middle
        if below < count:
            low = middle + 1
        else:
            high = middle
    return high
