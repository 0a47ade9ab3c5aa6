"""Yang's toy example: three ways to weigh four objects four times, and the solver's own."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.outputs import Outcome
from experiments.report import table
from experiments.schema import Config
from gpusub import LinearModel, design


def compare_designs(config: Config, designs: dict[str, dict[str, list]]) -> Outcome:
    weighings = [row for row in product((-1, 0, 1), repeat=4) if any(row)]
    X = np.array(weighings, float)
    problem = design.Problem(LinearModel(fit_intercept=False, device=config.device), X)
    found: dict = {
        "rows": X[problem.best_rows(4, random_state=config.seed)[0]].tolist(),
        "variance": None,
    }
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    every, records = designs | {"our solver's": found}, []
    for axes, (name, given) in zip(figure.subplots(1, len(every)), every.items(), strict=True):
        rows = [weighings.index(tuple(row)) for row in given["rows"]]
        variance = np.linalg.inv(X[rows].T @ X[rows]).diagonal().mean()
        records.append([name, variance, given["variance"], *problem.efficiency(rows)])
        axes.imshow(X[rows], cmap="coolwarm", vmin=-1, vmax=1)
        axes.set(title=name, xlabel="object", ylabel="weighing", xticks=[], yticks=[])
    names = ["design", "variance", "published", "least_efficiency", "most_efficiency"]
    results = pd.DataFrame(records, columns=names)
    lines = results.round(4).astype(object).fillna("").to_numpy().tolist()
    return Outcome(results, table(names, lines), figure)
