"""Draw results: a panel for each data set and metric."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from experiments.report import METRICS, labelled, measured
from experiments.typesetting import readable

_MOST_COLUMNS = 4


@rc_context({"text.parse_math": False})
def draw(results: pd.DataFrame, metrics: list[str], kind: str) -> Figure:
    """Plot each set's first metric, or a single set's first two: "curves", "boxes" or "time"."""
    results = labelled(results)
    sets, methods = list(results.set.unique()), list(results.method.unique())
    count = 2 if len(sets) == 1 and kind != "time" else 1
    panels = [
        (name, metric)
        for name, own in results.groupby("set", sort=False)
        for metric in (measured(own, metrics) or measured(own, ["accuracy", "r2", "rmse"]))[:count]
    ]
    columns = min(len(panels), _MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(max(8, 3.8 * columns), 3.2 * rows + 0.8), layout="constrained")
    for place, (name, metric) in enumerate(panels, 1):
        axes, own = figure.add_subplot(rows, columns, place), results[results.set == name]
        own = own.assign(value=own[metric] * METRICS[metric].factor).dropna(subset="value")
        {"curves": _curves, "boxes": _boxes, "time": _against_time}[kind](axes, own, methods)
        if own.value.max() > 30 * own.value.min() > 0:
            axes.set_yscale("log")
        axes.set(title=name, ylabel=METRICS[metric].title)
    marks = [Line2D([], [], color=f"C{index}", linewidth=4) for index in range(len(methods))]
    names = list(map(readable, methods))
    figure.legend(marks, names, loc="outside lower center", ncols=max(3, columns + 1))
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
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=45 * (len(sizes) > 4))
    axes.xaxis.set_minor_locator(NullLocator())


def _against_time(axes: Any, results: pd.DataFrame, methods: list[str]) -> None:
    for method, own in results.groupby("method"):
        sizes, colour = own.groupby("n"), f"C{methods.index(method)}"
        seconds, means = sizes.seconds.median(), sizes.value.mean()
        axes.errorbar(seconds, means, sizes.value.sem().fillna(0), color=colour, marker="o")
        for n, point in zip(means.index, zip(seconds, means, strict=True), strict=True):
            axes.annotate(f"{n:,}", point, (5, -9), textcoords="offset points", fontsize=7)
    axes.set(xscale="log", xlabel="seconds to select and fit (n at each point)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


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
