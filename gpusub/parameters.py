"""Check parameters, with errors that name them."""

from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpusub.data.containers import on_host
from gpusub.errors import InputError


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if not is_whole(value) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number_within(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def row_count(n: Any, n_rows: int, name: str = "n") -> int:
    """Read an integer as a number of rows, and a float as a fraction of `n_rows`."""
    if is_whole(n):
        count = int(n)
    elif isinstance(n, float | np.floating) and 0 < n <= 1:
        count = round(float(n) * n_rows)
    else:
        raise InputError(
            f"{name} must be a row count (an integer such as 5000) or a fraction of the rows "
            f"(a float above 0 and at most 1, such as 0.01), not {n!r}."
        )
    if not 1 <= count <= n_rows:
        raise InputError(
            f"{name}={n} asks for {count:,} rows. Ask for at least 1 and at most the "
            f"{n_rows:,} that the data has."
        )
    return count


def size_from_text(text: Any, name: str = "n") -> int | float:
    """Read a count (5000), a fraction (0.01) or a share (1%), given as a number or as text."""
    for parse in (
        int,
        lambda word: float(word.removesuffix("%")) / (100 if word.endswith("%") else 1),
    ):
        with suppress(ValueError):
            if (size := parse(str(text))) > 0 and (isinstance(size, int) or size <= 1):
                return size
    raise InputError(
        f"{name} must be a count (5000), a share (1%) or a fraction (0.01), not {text!r}."
    )


def generator_from(random_state: Any) -> np.random.Generator:
    """Accept what scikit-learn does, and NumPy's generators."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        whole_number("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def checked_rows(rows: Any, n_rows: int, name: str = "rows") -> np.ndarray:
    positions = np.asarray(on_host(getattr(rows, "indices", rows)))
    if positions.ndim != 1 or positions.dtype.kind not in "iu" or not len(positions):
        raise InputError(f"{name} must be a non-empty list of whole row positions.")
    if positions.min() < 0 or positions.max() >= n_rows:
        raise InputError(f"{name} must lie between 0 and {n_rows - 1:,}.")
    return positions.astype(np.int64)
