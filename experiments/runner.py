"""Run cells: select, fit, predict and score. Each is saved as soon as it ends."""

import json
from collections import Counter
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from sklearn.dummy import DummyClassifier

import gpusub
from experiments.learners import PaperForest, PaperRegressionForest
from experiments.metrics import Prediction, scores
from experiments.outputs import read_cells, write_whole
from experiments.plan import Cell
from experiments.sources import Split
from gpusub.models.base import Model

_FORESTS = PaperForest, PaperRegressionForest
# One repeat's selections that do not depend on the learner, with their seconds, for the next one.
_Selections = dict[tuple[int, str, Any], tuple[gpusub.Subdata, float]]


def run_cells(cells: list[Cell], folder: Path) -> pd.DataFrame:
    """Run the cells that `folder` does not hold yet, and return all of them."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{cell.key}.json" for cell in cells]
    pending = [(cell, path) for cell, path in zip(cells, paths, strict=True) if not path.exists()]
    saved = len(cells) - len(pending)
    print(f"{len(cells)} cells on device {cells[0].device}, of which {saved} were saved before.")
    console, started, done = Console(stderr=True), perf_counter(), 0
    label = TextColumn("{task.description}", markup=False)
    parts = label, *Progress.get_default_columns()[1:2], MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *parts, console=console, speed_estimate_period=np.inf, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=len(pending))
        if pending:
            _load_kernels(cells[0].device)
        for _, same in groupby(pending, lambda pair: (pair[0].data.name, pair[0].repeat)):
            splits: list[Split] = []
            known: _Selections = {}
            for cell, path in same:
                splits = splits or list(
                    cell.data.options.splits(np.random.default_rng(cell.seeds[0]))
                )
                bar.update(task, description=f"{cell.data.name}, {cell.selector.name}")
                write_whole(path, json.dumps(cell.record | _run(cell, splits, known)).encode())
                bar.advance(task)
                done += 1
            if not console.is_terminal:
                left = (perf_counter() - started) * (len(pending) / done - 1)
                console.print(f"{done}/{len(pending)} cells, about {left:.0f} s left")
    return read_cells(paths)


def _load_kernels(device: str) -> None:
    """Keep compilation out of the first cell's time."""
    X, y = gpusub.simulators.twonorm(2000, 2, random_state=0)
    for dtype in (np.float32, np.float64):
        gpusub.PED(400, n_trees=1, max_depth=1, device=device).select(X.astype(dtype), y)


def _run(cell: Cell, splits: list[Split], known: _Selections) -> dict[str, Any]:
    """Pool the predictions of a repeat's splits, and average what else they measure."""
    predictions, totals = [], Counter[str]()
    for split in splits:
        prediction, measured = _run_split(cell, split, known)
        predictions.append(prediction)
        totals.update(measured)
    means = {name: total / len(splits) for name, total in totals.items()}
    return means | {"n": round(means["n"])} | scores(predictions)


def _selector(cell: Cell, learner: Any, settings: dict[str, Any]) -> Any:
    """Make the cell's selector, and tell it the learner if it has an option for that."""
    if cell.size is None:
        return None
    told: dict[str, Any] = {}
    if settings["task"] == "regression":
        told["model"] = gpusub.LinearModel()  # counts could pass for classes
    if cell.selector.options["sees_learner"]:
        told |= {"estimator": learner} | ({"model": learner} if isinstance(learner, Model) else {})
    selector = cell.selector.build(n=cell.size, **told, **settings)
    if isinstance(selector, gpusub.Guided) and type(selector.estimator) in _FORESTS:
        selector.set_params(estimator=None)  # its built-in student is a faster form of this forest
    return selector


def _run_split(cell: Cell, split: Split, known: _Selections) -> tuple[Prediction, dict[str, Any]]:
    settings = {
        "random_state": cell.seeds[1],
        "device": cell.device,
        "task": cell.data.options.task,
    }
    learner, train, subdata = cell.learner.build(**settings), split.train, None
    is_model = isinstance(learner, Model)
    selector = _selector(cell, learner, settings)
    sees_learner = selector is not None and cell.selector.options["sees_learner"]

    started, selecting = perf_counter(), 0.0
    if selector is not None:
        sees_labels = cell.selector.options["sees_labels"]
        # A student must see the features that the learner will.
        has_student = getattr(selector, "estimator", None) is not None
        X = train.numbers if has_student and not is_model else train.X
        key = id(split), repr(cell.selector.options), cell.size
        subdata, selecting = known.get(key) or (
            selector.select(X, train.y if sees_labels else None),
            perf_counter() - started,
        )
        is_told = {"model", "estimator"} & selector.get_params().keys()
        if not (is_told and sees_learner):
            known[key] = subdata, selecting
    selected = perf_counter()
    if subdata is not None:
        train = train.at(subdata.indices)
    if settings["task"] == "classification" and (train.y == train.y[0]).all():
        learner = DummyClassifier().fit(train.numbers, train.y)  # most learners refuse one class
    elif subdata is not None and subdata.rounds is not None and is_model and sees_learner:
        learner = subdata.model
    elif subdata is not None and cell.selector.options["use_weights"]:
        if subdata.weights is None:
            raise gpusub.InputError(f"{cell.selector.label} defines no weights for use_weights.")
        last_step = f"{learner.steps[-1][0]}__" if hasattr(learner, "steps") else ""
        weights = {f"{last_step}sample_weight": subdata.weights}
        learner.fit(train.X if is_model else train.numbers, train.y, **weights)
    else:
        learner.fit(train.X if is_model else train.numbers, train.y)
    fitted = perf_counter()
    test, truth = split.test, split.truth
    if cell.most_test_rows:
        some = np.random.default_rng(cell.seeds[0]).permutation(len(test.y))[: cell.most_test_rows]
        test, truth = test.at(some), None if truth is None else truth[some]
    prediction = Prediction.of(learner, test.X if is_model else test.numbers, test.y, truth)

    measured = {
        "n": len(train.y),
        "n_rows": len(split.train.y),
        "select_seconds": selecting,
        "fit_seconds": fitted - selected,
        "seconds": selecting + fitted - selected,
        "predict_seconds": perf_counter() - fitted,
    }
    extras = {name: getattr(subdata, name, None) for name in ("efficiency", "teacher_accuracy")}
    return prediction, measured | {k: v for k, v in extras.items() if v is not None}
