"""Labels that cost something, and are asked for a round at a time."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpusub.data.containers import is_a, on_host
from gpusub.data.table import Table
from gpusub.data.target_reading import read_target
from gpusub.data.targets import Task
from gpusub.errors import InputError


class LabelsNeeded(Exception):
    """Ends a selection in steps at the first rows that have no label yet."""

    def __init__(self, positions: np.ndarray) -> None:
        self.positions = positions


class Labeller:
    """Asks a function for each row's label at most once. `known` holds them by position."""

    def __init__(self, function: Callable[[np.ndarray], Any], known: Mapping[int, Any]) -> None:
        self._function, self.known = function, dict(known)

    def labels_of(self, positions: np.ndarray) -> np.ndarray:
        new = np.array(sorted(set(positions.tolist()) - self.known.keys()), np.int64)
        if len(new):
            self._ask(new)
        return np.array([self.known[position] for position in positions.tolist()])

    def labelled(self, table: Table, task: Task) -> Table:
        """Give rows that were taken from the caller's data their labels."""
        labels = self.labels_of(table.positions_of(np.arange(len(table))))
        target, y = read_target(labels, len(table), task, table.kernels)
        return replace(table, target=target, y=y)

    def _ask(self, positions: np.ndarray) -> None:
        """Keep each label as it comes, since a generator may fail part of the way."""
        answer, count = _in_order(on_host(self._function(positions.copy())), positions), 0
        if not hasattr(answer, "__iter__") or (
            hasattr(answer, "__len__") and len(answer) != len(positions)
        ):
            error = InputError(
                f"y was asked for {len(positions):,} labels, and must return that many."
            )
            error.answer = answer  # type: ignore[attr-defined]
            raise error
        labels = (
            np.asarray(answer).reshape(len(positions)).tolist()
            if hasattr(answer, "shape")
            else answer
        )
        for position, label in zip(positions.tolist(), labels, strict=False):
            if not is_missing(label):
                self.known[position], count = label, count + 1
        if count < len(positions):
            raise InputError(
                f"y gave no label for {len(positions) - count:,} of the rows that it was asked for."
            )


def _in_order(answer: Any, positions: np.ndarray) -> Any:
    """A dict, or a Series whose index holds the positions, says itself which label is whose."""
    if isinstance(answer, Mapping):
        return [answer.get(position) for position in positions.tolist()]
    if is_a(answer, "pandas", "Series") and set(answer.index) == set(positions.tolist()):
        return answer.loc[positions]
    return answer.to_pylist() if hasattr(answer, "to_pylist") else answer


def is_missing(label: Any) -> bool:
    return label is None or str(label) in ("nan", "<NA>", "NaT")
