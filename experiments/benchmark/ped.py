"""PED and twinning: speed beside their peers, and accuracy beside uniform sampling."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from experiments.benchmark.harness import Bench, header, peak_extra_bytes, real_data_files, row
from experiments.benchmark.ped_baseline import baseline_ped
from experiments.learners import PaperForest, as_numbers
from gpusub import PED, Twinning, Uniform, energy_distance, simulators


def against_the_baseline(bench: Bench) -> None:
    header("data, n = 1%", "gpusub", "baseline", "ratio", "extra host memory / size of X")
    for name, X, y in _timing_cases(bench):
        select = partial(PED(0.01, device=bench.device, random_state=0).select, *bench.placed(X, y))
        ours, subdata = bench.timed(select)
        # The baseline's time depends on its largest stratum, and so on the seed.
        seeds = range(1 if bench.toy else 5 if X.size < 5e7 else 2)
        runs = [partial(baseline_ped, X, y, len(subdata), seed) for seed in seeds]
        theirs = float(np.mean([bench.timed(run, warm_up=False)[0] for run in runs]))
        row(name, ours, theirs, f"{theirs / ours:.0f}x", peak_extra_bytes(select) / X.nbytes)


def _timing_cases(bench: Bench) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if path := real_data_files().get("covertype"):
        frame = pd.read_parquet(path).sample(bench.rows(406_708), random_state=0)
        y = frame.pop("label").to_numpy()
        yield "Covertype, 70%", np.ascontiguousarray(frame, np.float32), y
    for p in (10, 100):
        X, y = simulators.twonorm(bench.rows(1e6), p, dtype=np.float32, random_state=0)
        yield f"twonorm {len(X):,} x {p}", X, y


def twinning_against_the_package(bench: Bench) -> None:
    import twinning

    X = np.random.default_rng(0).normal(size=(bench.rows(1e5), 100))
    ours, _ = bench.timed(partial(Twinning(0.01, device=bench.device).select, *bench.placed(X)))
    theirs, _ = bench.timed(partial(twinning.twin, X, 100), warm_up=False)
    header("data, n = 1%", "gpusub", "package", "ratio")
    row(f"normal {len(X):,} x 100", ours, theirs, f"{theirs / ours:.0f}x")

    X = np.random.default_rng(0).normal(size=(bench.rows(65_536), 10))
    print(f"\nEnergy distance of 256 out of {len(X):,} normal rows, p = 10:\n")
    header("method", "seconds", "energy distance, mean of 3 seeds")
    for name, choose in _thinning_methods(bench, X).items():
        seeds = range(1 if bench.toy else 3)
        timed = [bench.timed(partial(choose, seed), warm_up=not seed) for seed in seeds]
        distance = np.mean([energy_distance(X, rows, device=bench.device) for _, rows in timed])
        row(name, float(np.median([seconds for seconds, _ in timed])), distance)

    runs = 1 if bench.toy else 10
    print(f"\nEnergy distance, mean of {runs} runs on {bench.rows(2e4):,} normal rows, n = 1%:\n")
    header("p", "uniform", "gpusub", "package", "ours over the package's")
    for p in (2, 10, 50):
        distances = []
        for seed in range(runs):
            X = np.random.default_rng(seed).normal(size=(bench.rows(2e4), p))
            own = [
                make(0.01, device=bench.device, random_state=seed).select(X)
                for make in (Uniform, Twinning)
            ]
            choices = [*own, twinning.twin(X, 100, u1=seed)]
            distances.append([energy_distance(X, rows, device=bench.device) for rows in choices])
        uniform, blocked, package = np.mean(distances, axis=0)
        row(p, uniform, blocked, package, f"{blocked / package:.2f}")


def _thinning_methods(bench: Bench, X: np.ndarray) -> dict[str, Callable[[int], Any]]:
    """Compress++ joins if `goodpoints` is installed, which has to be built from source."""
    placed = bench.placed(X)

    def twin(block_size: int, seed: int) -> Any:
        selector = Twinning(256, block_size=block_size, device=bench.device, random_state=seed)
        return selector.select(*placed)

    methods: dict[str, Callable[[int], Any]] = {
        f"block_size={size}": partial(twin, size) for size in (64, 1024)
    }
    if find_spec("goodpoints") and not bench.toy:
        from goodpoints.compress import compresspp_kt

        # Twice the number of columns is the median squared distance between normal rows.
        bandwidth = np.array([2.0 * X.shape[1]])
        methods["Compress++"] = lambda seed: compresspp_kt(X, b"gaussian", bandwidth, 4, seed=seed)
    return methods


def ten_million_rows(bench: Bench) -> None:
    X, y = simulators.twonorm(bench.rows(1e7), 100, dtype=np.float32, random_state=0)
    print(f"twonorm {len(X):,} x 100 float32, already on the device, n = 1%:\n")
    stages = ["encode", "grow trees", "score trees", "twin"]
    header("device", "total", *stages)
    for device in dict.fromkeys([bench.device, "cpu"]):
        data = Bench(device, bench.toy).placed(X, y)
        total, subdata = bench.timed(
            partial(PED(0.01, device=device, random_state=0).select, *data)
        )
        row(subdata.hardware, total, *(subdata.stages[name].seconds for name in stages))


def accuracy_on_real_data(bench: Bench) -> None:
    splits = 2 if bench.toy else 10
    print(f"Accuracy (%) of the paper's forest, n = 1% (at least 400), {splits} 70/30 splits:\n")
    header("data", "n", "uniform", "PED", "gain", "its standard error")
    for name, path in real_data_files().items():
        frame = pd.read_parquet(path).drop(columns="subject", errors="ignore")
        frame = frame.sample(bench.rows(len(frame)), random_state=0)
        y = frame.pop("label").to_numpy()
        numbers, scores = as_numbers(frame), []
        for seed in range(splits):
            train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed)
            n = max(400, round(len(train) / 100))
            for make in (Uniform, PED):
                selector = make(n, device=bench.device, random_state=seed)
                rows = selector.select(frame.iloc[train], y[train]).take(train)
                forest = PaperForest(random_state=seed).fit(numbers[rows], y[rows])
                scores.append(100 * forest.score(numbers[test], y[test]))
        uniform, ped = np.reshape(scores, (-1, 2)).T
        error = np.std(ped - uniform, ddof=1) / np.sqrt(splits)
        row(
            name,
            n,
            *(f"{v:.2f}" for v in (uniform.mean(), ped.mean(), (ped - uniform).mean(), error)),
        )
