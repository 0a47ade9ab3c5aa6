"""The design solver and Group Exchange, beside their peers."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from experiments import metrics
from experiments.benchmark.design_cases import FOUR_MODELS, design_case
from experiments.benchmark.harness import Bench, header, peak_extra_bytes, row
from gpusub import GroupExchange, MixtureOfExperts, Uniform, design, simulators


def against_one_row_exchange(bench: Bench) -> None:
    N, n = bench.rows(1e5), bench.rows(1e5) // 100
    print(f"Criterion D to a gap of 1e-4, N = {N:,}, n = {n:,}, from the same random rows:\n")
    header(
        "model",
        "gpusub",
        "passes",
        "one-row exchange",
        "passes",
        "ratio",
        "with set-up and rounding",
    )
    for name in FOUR_MODELS:
        model, X = design_case(name, N, bench.device)
        problem = design.Problem(model, X)
        ours, fast = bench.timed(partial(problem.solve, n))
        theirs, slow = bench.timed(partial(problem.solve, n, method="one_row"), warm_up=False)
        whole, _ = bench.timed(partial(_best_rows, model, X, n))
        row(name, ours, fast.passes, theirs, slow.passes, f"{theirs / ours:.0f}x", whole)


def against_cvxpy(bench: Bench) -> None:
    import cvxpy

    name, N = ("logit, 3 classes", 100) if bench.toy else ("mixture", 2000)
    model, X = design_case(name, N, bench.device)
    n, rows = len(X) // 10, model.row_information(X)
    # Whitened, or cvxpy's solvers stall on this model's uneven information.
    root = np.linalg.cholesky(rows.sum(axis=0))
    rows = np.linalg.inv(root) @ rows @ np.linalg.inv(root).T

    def with_cvxpy() -> np.ndarray:
        u = cvxpy.Variable(len(X))
        matrix = cvxpy.reshape(rows.reshape(len(X), -1).T @ u, root.shape, order="C")
        limits = [u >= 0, u <= 1, cvxpy.sum(u) == n]
        cvxpy.Problem(cvxpy.Maximize(cvxpy.log_det(matrix)), limits).solve("SCS", eps=1e-7)
        return np.asarray(u.value).clip(0, 1)

    ours, solved = bench.timed(lambda: design.Problem(model, X).solve(n, tolerance=1e-6))
    theirs, weights = bench.timed(with_cvxpy, warm_up=False)
    difference = abs(design.Problem(model, X).objective(weights) - solved.objective)
    header("criterion D, to 1e-6", "gpusub", "cvxpy (SCS)", "ratio", "objectives differ by")
    row(f"N = {len(X):,}, n = {n}", ours, theirs, f"{theirs / ours:.0f}x", difference)


def large_designs(bench: Bench) -> None:
    N = bench.rows(1e6 if bench.device == "cpu" else 1e7)
    n = min(10_000, N // 10)
    print(f"From rows on the device to n = {n:,} certified rows, N = {N:,}, criterion D:\n")
    header("model", "time", "passes", "extra host memory, MB", "certified efficiency")
    for name in FOUR_MODELS:
        model, X = design_case(name, N, bench.device)
        (X,) = bench.placed(X)
        seconds, (_, certified) = bench.timed(partial(_best_rows, model, X, n))
        # Reading the rows makes one pass for missing values, and for a linear model one to whiten.
        passes = design.Problem(model, X).solve(n).passes + 1 + (name == "linear")
        row(
            name,
            seconds,
            passes,
            peak_extra_bytes(partial(_best_rows, model, X, n)) // 10**6,
            f"{certified:.5f}",
        )


def rounding_with_duplicates(bench: Bench) -> None:
    N = bench.rows(1e5)
    print(f"Certified efficiency of n = 1,000 whole rows out of {N:,}, criterion D:\n")
    header("model", "distinct rows", "100 rows, repeated", "the same with noise of 1e-6")
    for name in list(FOUR_MODELS)[: 2 if bench.toy else None]:
        model, X = design_case(name, N, bench.device)
        copies = np.tile(X[:100], (N // 100, 1))
        row(
            name,
            *(f"{_best_rows(model, data, 1000)[1]:.5f}" for data in (X, copies, copies + 1e-6 * X)),
        )


def slides_pipeline(bench: Bench) -> None:
    N = bench.rows(1e5)
    X, y = simulators.slides_mixture(N, random_state=0)
    X_test, _ = simulators.slides_mixture(N, random_state=1)
    header(f"N = {N:,}", "time", "RMSEP")
    seconds, model = bench.timed(partial(_opt, bench, X, y, 0), warm_up=not bench.toy)
    row(
        "gpusub: pilot, two rounds and the final fit",
        seconds,
        rmsep(model.predict_proba(X_test), X_test),
    )
    plain = MixtureOfExperts(3, solver="em", n_starts=1, random_state=0, device=bench.device)
    seconds, _ = bench.timed(partial(plain.fit, X, y), warm_up=False)
    row("our plain EM on all rows, one start", seconds, rmsep(plain.predict_proba(X_test), X_test))
    if shutil.which("Rscript") and not bench.toy:
        seconds, fitted = _flexmix(X, y, X_test)
        row("R's flexmix on all rows, one start", seconds, rmsep(fitted, X_test))


def slides_accuracy(bench: Bench) -> None:
    N, repeats = bench.rows(1e5), 2 if bench.toy else 20
    errors = []
    for seed in range(repeats):
        X, y = simulators.slides_mixture(N, random_state=seed + 100)
        X_test, _ = simulators.slides_mixture(N, random_state=seed + 200)
        model = MixtureOfExperts(
            3, n_starts=1 if bench.toy else 4, random_state=seed, device=bench.device
        )
        fits = [_opt(bench, X, y, seed).predict_proba(X_test)]
        for share in (0.1, 0.2, 1.0):
            sample = Uniform(share, random_state=seed).fit_resample(X, y)
            fits.append(model.fit(*sample).predict_proba(X_test))
        errors.append([rmsep(fitted, X_test) for fitted in fits])
    header(
        f"RMSEP, {repeats} replications",
        "Group Exchange, 10%",
        "uniform, 10%",
        "uniform, 20%",
        "all rows",
    )
    row("mean", *np.mean(errors, axis=0))
    row("standard error", *np.std(errors, axis=0, ddof=1) / np.sqrt(repeats))


def rmsep(fitted: np.ndarray, X: np.ndarray) -> float:
    return metrics.rmsep(fitted, simulators.slides_probabilities(X))


def _opt(bench: Bench, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    model = MixtureOfExperts(3, n_starts=1 if bench.toy else 4, random_state=seed)
    return (
        GroupExchange(0.1, model=model, random_state=seed, device=bench.device).select(X, y).model
    )


def _best_rows(model: Any, X: Any, n: int) -> tuple[np.ndarray, float]:
    return design.Problem(model, X).best_rows(n)


def _flexmix(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> tuple[float, np.ndarray]:
    with TemporaryDirectory() as folder:
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(Path(folder, "train.csv"), index=False)
        pd.DataFrame(X_test).to_csv(Path(folder, "test.csv"), index=False)
        script = Path(__file__).with_name("flexmix.R")
        seconds = float(subprocess.check_output(["Rscript", script, folder]))
        return seconds, pd.read_csv(Path(folder, "fitted.csv")).to_numpy()
