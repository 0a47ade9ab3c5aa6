"""What a data frame, the command and Hydra add to a selection."""

import os
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

import gpusub
from experiments.benchmark.harness import Bench, header, row
from experiments.benchmark.shapes import SELECTORS, Shape


def through_each_interface(bench: Bench) -> None:
    """The frame's last 3 of 20 columns are categories of 5 levels, and the array has the codes."""
    header("selector, n = 1%", "rows", "array", "float frame", "with categories", "as dummies")
    for size in dict.fromkeys([bench.rows(1e4), bench.rows(1e6)]):
        X, y, frame = _table(bench, size)
        floats = pd.DataFrame(X)
        dummies = pd.get_dummies(frame, drop_first=True).to_numpy(np.float32)
        for name in SELECTORS[:2] if bench.toy else SELECTORS:
            selector = getattr(gpusub, name)(0.01, random_state=0, device=bench.device)
            calls = (partial(selector.select, data, y) for data in (X, floats, frame, dummies))
            row(name, f"{size:,}", *(bench.timed(call)[0] for call in calls))


def start_up(bench: Bench) -> None:
    header("PED, n = 1%", "reading and selecting", "the command", "it adds")
    with TemporaryDirectory() as folder:
        for size in dict.fromkeys([bench.rows(1e4), bench.rows(1e6)]):
            _, y, frame = _table(bench, size)
            frame.assign(label=y).to_parquet(Path(folder, "in.parquet"))
            frame.assign(label=y).to_csv(Path(folder, "in.csv"), index=False)
            for source in (Path(folder, "in.parquet"), Path(folder, "in.csv")):
                options = f"--target label -n 1% -q --device {bench.device}".split()
                words = ["gpusub", "select", source, *options, "-o", Path(folder, "out.parquet")]
                inside, _ = bench.timed(partial(_read_and_select, bench, source))
                whole = float(np.median([_run(words) for _ in range(1 if bench.toy else 5)]))
                row(f"{size:,} x 20, {source.suffix[1:]}", inside, whole, whole - inside)

        print()
        header("once", "seconds")
        row("gpusub --help", bench.timed(partial(_run, ["gpusub", "--help"]))[0])
        if not bench.toy:
            cold = _run(words, NUMBA_CACHE_DIR=folder, CUPY_CACHE_DIR=folder)
            row("what compiling adds to a first run", cold - whole)
        if find_spec("hydra"):
            options = f"data=waveform toy={bench.toy} device={bench.device} n=[0.01,0.05]".split()
            options += ["selectors=[uniform,ped]", "repeats=50", f"output_dir='{folder}'"]
            whole = _run(["experiments", *options])
            results = pd.read_parquet(Path(folder, "results.parquet"))
            own = (results.seconds + results.predict_seconds).sum()
            row(f"the selectors and learners of {len(results)} Hydra cells", own)
            row("what the runner adds to them, with its start-up and report", whole - own)


def _table(bench: Bench, size: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    X, y = Shape(size, 20, 3).draw(bench)
    X[:, -3:] = np.random.default_rng(0).integers(5, size=(len(X), 3))
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[-3:]:
        frame[name] = pd.Categorical.from_codes(frame[name].astype(int), list("abcde"))
    return X, y, frame


def _read_and_select(bench: Bench, source: Path) -> None:
    file = gpusub.read_file(source, "label")
    gpusub.PED(0.01, random_state=0, device=bench.device).select(file.features, file.target)


def _run(words: list, **variables: str) -> float:
    started = perf_counter()
    subprocess.run(
        [sys.executable, "-m", *words], check=True, capture_output=True, env=os.environ | variables
    )
    return perf_counter() - started
