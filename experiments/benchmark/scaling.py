"""Selection through Dask: time and memory from Parquet, and quality by partitioning."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import psutil

from experiments.benchmark.harness import Bench, header, needed_file, row
from experiments.learners import PaperForest
from gpusub import PED, GroupExchange, Guided, LinearModel, Uniform, simulators

_FILES = 100


def from_parquet(bench: Bench) -> None:
    """This writes 8 GB to the temporary folder."""
    import dask.dataframe as dd
    from distributed import Client

    n_files, n = (10, 100) if bench.toy else (_FILES, 100_000)
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        TemporaryDirectory() as folder,
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback) as client,
    ):
        paths = [str(Path(folder, f"part.{index}.parquet")) for index in range(n_files)]
        client.gather(client.map(partial(_write, bench.rows(1e6)), paths, range(n_files)))
        first = dd.read_parquet(paths[:2])
        for make in (PED, GroupExchange):
            make(100, device=bench.device).select(first.drop(columns="label"), first["label"])
        print(f"twonorm x 20 float32, n = {n:,}, on 2 worker processes:\n")
        header("rows", "work", "seconds", "over one read", "peak GB, all processes", "notes")
        for count in (n_files // 10, n_files):
            frame = dd.read_parquet(paths[:count])
            X, y, size = frame.drop(columns="label"), frame["label"], f"{len(frame):,}"
            read, _ = bench.timed(partial(_read, frame))
            row(size, "one plain read", read, "", "", "")
            for make in (PED, GroupExchange):
                selector = make(n, random_state=0, device=bench.device)
                seconds, peak, subdata = _watched(partial(selector.select, X, y))
                certified = f" Efficiency {subdata.efficiency:.5f}." if subdata.efficiency else ""
                notes = subdata.notes[-1] + certified
                row(size, make.__name__, seconds, f"{seconds / read:.1f}x", peak / 1e9, notes)


def quality_by_partitioning(bench: Bench) -> None:
    import dask.array as da

    if not (path := needed_file("covertype")):
        return
    frame, repeats = pd.read_parquet(path), 2 if bench.toy else 5
    labels, features = frame.pop("label").to_numpy(), frame.to_numpy(np.float32)
    scores: dict[str, list[list[float]]] = {}
    for seed in range(repeats):
        order = np.random.default_rng(seed).permutation(len(labels))
        train, test = np.split(order, [round(0.7 * len(order))])
        by_class = train[np.argsort(labels[train], kind="stable")]
        for name, rows, parts in (
            ("in memory", train, 0),
            ("4", train, 4),
            ("100, sorted by class", by_class, 100),
        ):
            X, y = features[rows], labels[rows]
            data = da.from_array(X, (-(-len(X) // parts), -1), name=False) if parts else X
            settings: dict[str, Any] = {"random_state": seed, "device": bench.device}
            own = []
            for make in (Uniform, PED, Guided):
                chosen = make(0.01, **settings).select(data, y).indices
                forest = PaperForest(5 if bench.toy else 100, seed).fit(X[chosen], y[chosen])
                own.append(100 * forest.score(features[test], labels[test]))
            design = GroupExchange(0.01, model=LinearModel(), **settings).select(data)
            scores.setdefault(name, []).append([*own, design.efficiency or 0])
    print(f"Covertype, n = 1%: accuracy (%) over {repeats} splits, and the least certificate:\n")
    header("partitions", "Uniform", "PED", "Guided", "GroupExchange, linear")
    for name, runs in scores.items():
        table = pd.DataFrame(runs)
        means = (f"{table[k].mean():.2f} ± {table[k].sem():.2f}" for k in range(3))
        row(name, *means, f"{table[3].min():.5f}")


def _write(n_rows: int, path: str, seed: int) -> None:
    X, y = simulators.twonorm(n_rows, 20, dtype=np.float32, random_state=seed)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(path, use_dictionary=["label"])


def _read(frame: Any) -> None:
    # Dask would answer a bare len from the footers, and a repeated call from the last one.
    frame.map_partitions(lambda part, _: len(part), perf_counter(), meta=(None, int)).compute()


def _watched(work: Callable[[], Any]) -> tuple[float, int, Any]:
    """Return the time, the peak resident memory with all child processes, and the result."""
    processes, peak = [psutil.Process(), *psutil.Process().children(recursive=True)], 0
    with ThreadPoolExecutor(1) as pool:
        started, running = perf_counter(), pool.submit(work)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(process.memory_info().rss for process in processes))
            if wait([running], 0.05).done:
                return perf_counter() - started, peak, running.result()
