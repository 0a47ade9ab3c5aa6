"""The result of a selection."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpusub.data.containers import take_rows
from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.kernels import Array
from gpusub.results.pictures import Picture, RowsPicture
from gpusub.results.text import ClassCounts, class_lines
from gpusub.stages import Stage, Stages

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpusub.results.rounds import Rounds


@dataclass(frozen=True)
class Choice:
    """What a method decided: rows in any order, their weights, and what explains them.

    The rows are those of `source`, where the method chose from a part of the table.
    """

    rows: np.ndarray
    weights: np.ndarray | None
    notes: Sequence[str] = ()
    source: Table | None = None
    strata: Array | None = None
    main_features: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    picture: Picture | None = None
    efficiency: float | None = None
    teacher_accuracy: float | None = None
    rounds: "Rounds | None" = None


@dataclass(frozen=True, repr=False, eq=False)
class Subdata:
    """The chosen rows. It keeps small summaries of the data, never the data itself.

    Attributes
    ----------
    indices : sorted, distinct int64 row positions.
    weights : how many rows of the data each one stands for, or None if the method defines none.
    n_rows : the number of rows that they were chosen from.
    device : "cuda" or "cpu".
    stages : by name, each stage's `seconds` and the library that it `ran_on`.
    efficiency : for Group Exchange, a certified lower bound on the efficiency of the last round's
        rows, given the rows taken before, at that round's parameters.
    teacher_accuracy : for Guided, its teacher's accuracy, with no tree judging its own rows.
    rounds : for Group Exchange, the `rows` of the pilot and of each round, and the `design_model`
        and `ridge_information` that the last round assumed.
    """

    indices: np.ndarray
    weights: np.ndarray | None
    n_rows: int
    method: str
    device: str
    hardware: str
    stages: dict[str, Stage]
    notes: Sequence[str]
    efficiency: float | None
    teacher_accuracy: float | None
    rounds: "Rounds | None"
    _classes: ClassCounts | None
    _picture: Picture
    _partition_rows: np.ndarray | None

    @classmethod
    def of(cls, method: str, table: Table, choice: Choice, stages: Stages) -> "Subdata":
        source = table if choice.source is None else choice.source
        order = np.argsort(source.positions_of(choice.rows))
        rows = choice.rows[order].astype(np.int64)
        classes = None
        if isinstance(labels := table.target, Labels):
            chosen = np.bincount(
                source.on_host(source.labels.values, rows), minlength=len(labels.counts)
            )
            classes = ClassCounts(labels.classes, labels.counts, chosen)
        return cls(
            indices=source.positions_of(rows),
            weights=None if choice.weights is None else choice.weights[order],
            n_rows=len(table),
            method=method,
            device=table.kernels.device,
            hardware=table.kernels.describe(),
            stages=stages.finished,
            notes=[*choice.notes, *table.notes],
            efficiency=choice.efficiency,
            teacher_accuracy=choice.teacher_accuracy,
            rounds=choice.rounds,
            _classes=classes,
            _picture=choice.picture
            or RowsPicture.of(source, rows, choice.strata, choice.main_features),
            _partition_rows=table.lengths,
        )

    @cached_property
    def model(self) -> Any:
        """A copy of the selector's model, fitted on the chosen rows on first use."""
        if self.rounds is None:
            raise AttributeError(f"{self.method} has no model. Fit one on `take(X)` and `take(y)`.")
        return self.rounds.fit()

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"<Subdata: {self._headline()}>"

    def take(self, data: Any) -> Any:
        """Return the chosen rows of a table or column, with its container, index and types."""
        return take_rows(data, self.indices, self.n_rows, self._partition_rows)

    def summary(self) -> str:
        """Say what was chosen and why, and what ran where."""
        seconds = sum(stage.seconds for stage in self.stages.values())
        lines = [f"{self._headline()} in {seconds:.2f} s on {self.device} ({self.hardware})."]
        lines += self.notes
        if self._classes is not None:
            lines += ["", *class_lines(self._classes)]
        lines.append("")
        lines += [f"{name:<13}{s.seconds:8.3f} s  {s.ran_on}" for name, s in self.stages.items()]
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Draw the choice. The figure belongs to no window: save it, or show it in a notebook."""
        figure = self._picture.draw()
        figure.suptitle(self._headline())
        return figure

    def _headline(self) -> str:
        share = 100 * len(self) / self.n_rows
        return f"{self.method} chose {len(self):,} of {self.n_rows:,} rows ({share:.3g}%)"
