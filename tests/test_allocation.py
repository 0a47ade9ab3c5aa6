from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpusub.selectors import ped


def allocate(counts, *options):
    sizes = counts.sum(axis=1)
    return ped.allocate(sizes, (counts * (1 - counts / sizes[:, None])).sum(axis=1), *options)


@st.composite
def problems(draw, most_strata, most_rows):
    row = st.lists(st.integers(0, most_rows), min_size=3, max_size=3).filter(any)
    counts = np.array(draw(st.lists(row, min_size=1, max_size=most_strata)))
    return counts, draw(st.integers(len(counts), int(counts.sum())))


def objective(counts, picks):
    sizes = counts.sum(axis=1)
    return (sizes * (1 - ((counts / sizes[:, None]) ** 2).sum(axis=1)) / picks).sum()


@settings(max_examples=150)
@given(problems(4, 4), st.integers(1, 3), st.sampled_from([0, 0.25, 1]))
def test_equals_the_brute_force_optimum(problem, min_rows, min_share):
    counts, n = problem
    sizes = counts.sum(axis=1)
    floor = np.maximum(1, np.ceil(min_share * n * sizes / sizes.sum() - 1e-9))
    full = np.maximum(floor, np.minimum(min_rows, sizes))
    lower, upper = (
        (full, sizes)
        if full.sum() <= n
        else (floor, full)
        if floor.sum() <= n
        else (sizes**0, floor)
    )
    ranges = [range(int(low), int(high) + 1) for low, high in zip(lower, upper, strict=True)]
    best = min(objective(counts, np.array(k)) for k in product(*ranges) if sum(k) == n)
    picks = allocate(counts, n, min_rows, min_share)
    assert picks.sum() == n and (lower <= picks).all() and (picks <= upper).all()
    assert objective(counts, picks) == pytest.approx(best)


@given(problems(40, 10**9), st.integers(1, 9))
def test_large_counts_sum_to_n(problem, min_rows):
    counts, n = problem
    picks = allocate(counts, n, min_rows, 0.25)
    assert picks.sum() == n and (picks >= 1).all() and (picks <= counts.sum(axis=1)).all()


def test_follows_the_square_root_rule():
    counts = np.array([[5000, 5000], [20_000, 20_000], [45_000, 45_000]])
    np.testing.assert_array_equal(allocate(counts, 600, 5, 0), [100, 200, 300])


def test_pure_strata_share_by_size():
    np.testing.assert_array_equal(allocate(np.array([[900, 0], [0, 100]]), 100, 5, 0), [90, 10])
