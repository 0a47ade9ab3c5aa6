"""Small samples kept from a selection, and their plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gpusub.data.draws import spread_rows
from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.kernels import Array
from gpusub.printing import short_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 5000
_MOST_LEGEND_ENTRIES = 10


class Picture(Protocol):
    def draw(self) -> "Figure": ...


@dataclass(frozen=True)
class RowsPicture:
    """Two features of some rows, coloured by stratum, and of the chosen ones, by their target."""

    names: list[str]
    background: np.ndarray
    strata: np.ndarray | None
    chosen: np.ndarray
    y: np.ndarray
    class_names: list[str]

    @classmethod
    def of(
        cls,
        table: Table,
        indices: np.ndarray,
        strata: Array | None = None,
        main_features: Sequence[int] = (),
    ) -> "RowsPicture":
        names, levels = table.features.names, table.features.levels
        numeric_first = sorted(
            range(len(names)), key=lambda c: (c in table.features.keys, c in levels)
        )
        ranked = [column for column in main_features if column not in levels]
        columns = sorted(list(dict.fromkeys(ranked + numeric_first))[:2])

        def plane(rows: np.ndarray) -> np.ndarray:
            axes = [table.on_host(table.values[:, column], rows) for column in columns]
            return np.column_stack([*axes, rows][:2])

        some = spread_rows(len(table), _MOST_POINTS)
        chosen = indices[spread_rows(len(indices), _MOST_POINTS)]
        labels = table.target if isinstance(table.target, Labels) else None
        return cls(
            names=[*(short_name(names[column]) for column in columns), "row"][:2],
            background=plane(some),
            strata=None if strata is None else table.on_host(strata, some),
            chosen=plane(chosen),
            y=np.zeros(len(chosen), int) if table.y is None else table.on_host(table.y, chosen),
            class_names=[short_name(name) for name in labels.classes] if labels else ["chosen"],
        )

    def draw(self) -> "Figure":
        from matplotlib import colormaps

        figure = new_figure(11, 5)
        left, right = figure.subplots(1, 2, sharex=True, sharey=True)
        shades = "0.6" if self.strata is None else colormaps["tab20"](self.strata % 20)
        left.scatter(*self.background.T, c=shades, s=6, linewidths=0)
        left.set_title("A sample of the rows" + ("" if self.strata is None else ", by stratum"))
        right.scatter(*self.background.T, c="0.88", s=6, linewidths=0)
        right.set_title("The chosen rows")
        if self.y.dtype.kind == "f":
            low, high = np.quantile(self.y, [0.02, 0.98])  # a heavy tail must not take all colours
            dots = right.scatter(*self.chosen.T, c=self.y, s=9, linewidths=0, vmin=low, vmax=high)
            figure.colorbar(dots, label="y", extend="both")
        present = np.unique(self.y if self.y.dtype.kind != "f" else self.y[:0])
        marks = [right.scatter(*self.chosen[self.y == k].T, s=9, linewidths=0) for k in present]
        if 0 < len(present) <= _MOST_LEGEND_ENTRIES:
            legend = right.legend(marks, [self.class_names[k] for k in present], markerscale=2)
            for text in legend.get_texts():
                text.set_parse_math(False)
        for axes in (left, right):
            axes.set_xlabel(self.names[0], parse_math=False)
        left.set_ylabel(self.names[1], parse_math=False)
        return figure


def new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


@dataclass(frozen=True)
class ScoresPicture:
    """Information scores of some rows left out and some chosen, with the count each stands for."""

    left_out: np.ndarray
    n_left_out: int
    chosen: np.ndarray
    n_chosen: int
    threshold: float

    def draw(self) -> "Figure":
        figure = new_figure(8, 5)
        axes = figure.subplots()
        everything = np.concatenate([self.left_out, self.chosen, [self.threshold]])
        high = max(everything.max(), 1e-300)
        bins = np.geomspace(
            max(everything.min(), self.threshold / 1e3, high / 1e9) / 1.1, high * 1.1, 80
        )
        for scores, count, name, colour in (
            (self.left_out, self.n_left_out, "left out", "0.7"),
            (self.chosen, self.n_chosen, "chosen in the last round", "C0"),
        ):
            weights = np.full(len(scores), count / max(1, len(scores)))
            axes.hist(np.maximum(scores, bins[0]), bins, weights=weights, color=colour, label=name)
        axes.axvline(self.threshold, color="C3", label="threshold")
        axes.set(xscale="log", yscale="log", xlabel="information score", ylabel="rows")
        axes.legend()
        return figure
