"""Yang's opening example: a picture's grey level as a mixture of linear experts in x and y."""

from time import perf_counter

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image

from experiments.outputs import Outcome
from experiments.report import table
from experiments.schema import Config
from gpusub import LinearModel, MixtureOfExperts


def fit_picture(
    config: Config, picture: str, pixels: int, n_experts: int, max_moves: int, max_iter: int
) -> Outcome:
    if config.toy:
        pixels, n_experts, max_moves = 200, 3, 1
    fine = load_sample_image(picture).mean(axis=2)
    side = round(np.sqrt(fine.size / pixels))
    height, width = np.array(fine.shape) // side
    grey = fine[: height * side, : width * side].reshape(height, side, width, side).mean((1, 3))
    X, y = np.indices(grey.shape).reshape(2, -1).T, grey.ravel()
    mixture = MixtureOfExperts(
        n_experts,
        experts="gaussian",
        n_starts=1,
        max_moves=max_moves,
        max_iter=max_iter,
        random_state=config.seed,
        device=config.device,
    )
    figure = Figure(figsize=(12, 3), layout="constrained")
    pictures, records = {f"original, {len(y):,} pixels": grey}, []
    for name, model in ((f"{n_experts} experts", mixture), ("one plane", LinearModel())):
        started = perf_counter()
        pictures[name] = model.fit(X, y).predict(X).reshape(grey.shape)
        error = np.sqrt(np.mean((pictures[name] - grey) ** 2))
        records.append([name, error, model.score(X, y), model.converged_, perf_counter() - started])
    for axes, (name, values) in zip(figure.subplots(1, 3), pictures.items(), strict=True):
        axes.imshow(values, cmap="gray", vmin=0, vmax=255)
        axes.set(title=name, xticks=[], yticks=[])
    results = pd.DataFrame(records, columns=["model", "rmse", "r2", "converged", "seconds"])
    return Outcome(results, table(list(results), results.round(2).to_numpy().tolist()), figure)
