"""Yang's Theorem 3: under IBOSS, a clusterwise regression's missing information vanishes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.outputs import Outcome
from experiments.report import table, with_error
from experiments.schema import Config
from gpusub import IBOSS, MixtureOfExperts, Uniform, simulators


def missing_information(
    config: Config, sizes: list[int], n: int, coefficients: list[list[float]]
) -> Outcome:
    """Measure tr(I_C^-1 I_M) / P, the share of the complete-data information that is missing."""
    lines = np.array(coefficients, float)
    # Equal gates, then each expert's line and its log standard deviation of zero.
    truth = np.concatenate([np.zeros(len(lines) - 1), np.pad(lines, ((0, 0), (0, 1))).ravel()])
    records = []
    for n_rows in [2 * n, 10 * n] if config.toy else sizes:
        for repeat in range(config.repeats):
            rng = np.random.default_rng([config.seed, repeat])
            X = simulators.equicorrelated(n_rows, lines.shape[1] - 1, random_state=rng)
            for selector in (IBOSS(n, check_fit=False), Uniform(n)):
                selector.set_params(random_state=rng, device=config.device)
                chosen = selector.select(X).take(X)
                exact, complete = (
                    MixtureOfExperts(
                        len(lines), gates="constant", experts="gaussian", fisher=kind, device="cpu"
                    )
                    .assume(chosen, truth)
                    .information(chosen)
                    for kind in ("exact", "complete")
                )
                missing = 1 - np.trace(np.linalg.solve(complete, exact)) / len(truth)
                records.append([type(selector).__name__, n_rows, repeat, missing])
    results = pd.DataFrame(records, columns=["selector", "n_rows", "repeat", "missing_share"])

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for name, own in results.groupby("selector"):
        axes.loglog(own.groupby("n_rows").missing_share.mean(), marker="o", label=name)
    axes.set(xlabel="rows of data, N", ylabel="share of the information that is missing")
    axes.legend()
    rows = [
        [f"{size:,}", *(with_error(s, 5) for _, s in own.groupby("selector").missing_share)]
        for size, own in results.groupby("n_rows")
    ]
    return Outcome(results, table(["N", "IBOSS", "uniform"], rows), figure)
