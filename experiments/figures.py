"""Draw results: a panel for each data set and metric."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from experiments.report import BY_CLASS, METRICS, labelled

_MOST_COLUMNS = 4


@rc_context({"text.parse_math": False})
def draw(results: pd.DataFrame, metrics: list[str], kind: str) -> Figure:
    """Plot the first metric, or the first two of a single data set, as "curves" or "boxes"."""
    results = labelled(results)
    sets, methods = list(results.set.unique()), list(results.method.unique())
    usable = [m for m in metrics if m in results and m not in BY_CLASS] or ["accuracy"]
    panels = list(product(sets, usable[: 2 if len(sets) == 1 else 1]))
    columns = min(len(panels), _MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(max(8, 3.8 * columns), 3.2 * rows + 0.8), layout="constrained")
    for place, (name, metric) in enumerate(panels, 1):
        axes, own = figure.add_subplot(rows, columns, place), results[results.set == name]
        own = own.assign(value=own[metric] * METRICS[metric].factor).dropna(subset="value")
        (_curves if kind == "curves" else _boxes)(axes, own, methods)
        if own.value.max() > 30 * own.value.min() > 0:
            axes.set_yscale("log")
        axes.set(title=name, ylabel=METRICS[metric].title)
    marks = [Line2D([], [], color=f"C{index}", linewidth=4) for index in range(len(methods))]
    figure.legend(
        marks, methods, loc="outside lower center", ncols=min(len(methods), max(3, columns + 1))
    )
    return figure


def _curves(axes: Any, results: pd.DataFrame, methods: list[str]) -> None:
    for method, own in results.groupby("method"):
        colour, values = f"C{methods.index(method)}", own.groupby("n").value
        if (own["size"] == "all").all():
            axes.axhline(own.value.mean(), color=colour, linestyle="--")
        else:
            means = values.mean()
            axes.errorbar(means.index, means, values.sem().fillna(0), color=colour, marker="o")
    sizes = np.unique(results.n[results["size"] != "all"])
    axes.set(xscale="log", xlabel="rows chosen, n")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())


def _boxes(axes: Any, results: pd.DataFrame, methods: list[str]) -> None:
    place, ticks = 0, {}
    for size, of_size in results.sort_values("n", kind="stable").groupby("size", sort=False):
        first = place
        for method, own in of_size.groupby("method", sort=False):
            fill = {"facecolor": f"C{methods.index(method)}"}
            style = {"patch_artist": True, "boxprops": fill, "medianprops": {"color": "black"}}
            axes.boxplot(own.value, positions=[place], widths=0.7, **style)
            place += 1
        ticks[(first + place - 1) / 2] = size
        place += 1
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlabel("rows chosen")
