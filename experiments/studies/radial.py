"""Figures 1 and 2 of Singh (2024): PED's rows and strata on the radial example."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.outputs import Outcome
from experiments.report import table, with_error
from experiments.schema import Config
from experiments.typesetting import readable
from gpusub import PED, Uniform, simulators

_CLASSES = {"inner": ("gold", "s"), "middle": ("seagreen", "o"), "outer": ("saddlebrown", "^")}
_VARIANTS: dict[str, Any] = {"ped_paper": PED.paper, "ped": PED}


def chosen_rows(config: Config, n_rows: int, n: int, shares: list[float]) -> Outcome:
    figure = Figure(figsize=(14, 3.8), layout="constrained")
    panels, records = figure.subplots(1, 4, sharex=True, sharey=True), []
    for repeat in range(config.repeats):
        rng = np.random.default_rng([config.seed, repeat])
        X, y = simulators.radial(n_rows, random_state=rng)
        choices = {"full": np.arange(n_rows)}
        for name, make in ({"uniform": Uniform} | _VARIANTS).items():
            choices[name] = make(n, random_state=rng, device=config.device).select(X, y).indices
        for axes, (name, rows) in zip(panels, choices.items(), strict=True):
            found = 100 * np.bincount(y[rows], minlength=3) / len(rows)
            records.append(
                {"selector": name, "repeat": repeat, **dict(zip(_CLASSES, found, strict=True))}
            )
            for code, (colour, marker) in enumerate(_CLASSES.values() if repeat == 0 else []):
                axes.scatter(*X[rows[y[rows] == code]].T, c=colour, marker=marker, s=9)
                axes.set_title(f"{readable(name)}, {len(rows):,} rows")
    results = pd.DataFrame(records)
    lines = [
        [name, *(with_error(own[part], 1) for part in _CLASSES)]
        for name, own in results.groupby("selector", sort=False)
    ]
    lines.append(["the paper's one run of PED", *shares])
    return Outcome(results, table(["class shares (%)", *_CLASSES], lines), figure)


def strata_by_depth(
    config: Config, n_rows: int, n: int, sample_size: int, depths: list[int]
) -> Outcome:
    X, y = simulators.radial(n_rows, random_state=config.seed)
    figure = Figure(figsize=(3.4 * len(depths), 6.6), layout="constrained")
    grid = figure.subplots(2, len(depths), sharex=True, sharey=True, squeeze=False)
    records = []
    for panels, (name, make) in zip(grid, _VARIANTS.items(), strict=True):
        for axes, depth in zip(panels, depths, strict=True):
            selector = make(
                n,
                sample_size=sample_size,
                max_depth=depth,
                random_state=config.seed,
                device=config.device,
            )
            strata = selector.partition(X, y)
            counts = pd.crosstab(strata, y).to_numpy()
            gini = 1 - ((counts**2).sum(axis=1) / counts.sum(axis=1)).sum() / n_rows
            records.append({"selector": name, "depth": depth, "strata": len(counts), "gini": gini})
            axes.scatter(*X.T, c=strata % 20, cmap="tab20", vmin=0, vmax=19, s=6)
            axes.set_title(f"{readable(name)}, depth cap {depth}")
    results = pd.DataFrame(records)
    return Outcome(results, table(list(results), results.round(4).to_numpy().tolist()), figure)
